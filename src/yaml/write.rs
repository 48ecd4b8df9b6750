//! Writes trees as YAML. The bytes are committed by users, so the style is fixed for good.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{Entry, Hole, HolePart, Node, Value, hole, scalar};
use crate::base::limits;

/// Readers look only this far for the colon that ends a key; a longer one needs `? `.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// Turns trees into block-style YAML that every reader takes for the same data.
#[derive(Default)]
pub struct Writer {
    /// The names of the deferred tokens. Data that reads `{{NAME}}` is escaped, so that it is not
    /// taken for a hole.
    reserved: BTreeSet<String>,
    /// Whether `1.10` and `NO` are written as they were typed, and not as `1.1` and `false`.
    keeps_spellings: bool,
}

impl Writer {
    pub fn reserving(reserved: BTreeSet<String>) -> Self {
        Self { reserved, keeps_spellings: false }
    }

    /// One document, with its final line break.
    pub fn document(&self, node: &Node) -> String {
        let mut out = String::new();
        self.node(&mut out, node, 0, false);
        out
    }

    /// YAML to stand inside other YAML, without a final line break.
    pub fn fragment(&self, node: &Node) -> String {
        let mut out = String::new();
        self.with_spellings().node(&mut out, node, 0, true);
        out.pop();
        out
    }

    fn with_spellings(&self) -> Self {
        Self { reserved: self.reserved.clone(), keeps_spellings: true }
    }

    /// Writes `node` from the current column, and any further lines at `indent`. `open_end` says
    /// that unknown text follows. A literal block would swallow that text, so none is written.
    fn node(&self, out: &mut String, node: &Node, indent: usize, open_end: bool) {
        match &node.value {
            Value::Map(entries) if !entries.is_empty() => {
                for (position, entry) in entries.iter().enumerate() {
                    pad(out, if position == 0 { 0 } else { indent });
                    self.entry(out, entry, indent, open_end && position + 1 == entries.len());
                }
                return;
            }
            Value::List(items) if !items.is_empty() => {
                for (position, item) in items.iter().enumerate() {
                    pad(out, if position == 0 { 0 } else { indent });
                    out.push_str("- ");
                    self.node(out, item, indent + 2, open_end && position + 1 == items.len());
                }
                return;
            }
            Value::Map(_) => out.push_str("{}"),
            Value::List(_) => out.push_str("[]"),
            Value::Null => out.push_str("null"),
            _ if self.keeps_spellings && node.spelling().is_some() => out.push_str(&node.text()),
            Value::Bool(value, _) => out.push_str(if *value { "true" } else { "false" }),
            Value::Number(number, _) => out.push_str(&scalar::write_number(number)),
            Value::Str(text) if !open_end && fits_block(text) && !self.spells_token(text) => {
                block(out, text, indent)
            }
            Value::Str(text) => self.string(out, text),
            Value::Hole(hole) => {
                let text = hole.to_string();
                let spells = |part: &HolePart| matches!(part, HolePart::Text(text) if self.spells_token(text));
                if hole.bare {
                    out.push_str(&text);
                } else if fits_block(&text) && !hole.parts.iter().any(spells) {
                    block(out, &text, indent);
                } else {
                    self.quoted_hole(out, hole);
                }
            }
        }
        out.push('\n');
    }

    fn entry(&self, out: &mut String, entry: &Entry, indent: usize, open_end: bool) {
        let start = out.len();
        match &entry.key_hole {
            Some(hole) => self.quoted_hole(out, hole),
            None => self.string(out, &entry.key),
        }
        if out.len() - start > LONGEST_SIMPLE_KEY {
            out.insert_str(start, "? ");
            out.push('\n');
            pad(out, indent);
        }
        if !entry.value.has_children() {
            out.push_str(": ");
        } else {
            out.push_str(":\n");
            pad(out, indent + 2);
        }
        self.node(out, &entry.value, indent + 2, open_end);
    }

    fn string(&self, out: &mut String, text: &str) {
        if scalar::is_plain(text) {
            out.push_str(text);
        } else {
            out.push('"');
            self.escaped(out, text);
            out.push('"');
        }
    }

    fn quoted_hole(&self, out: &mut String, hole: &Hole) {
        out.push('"');
        for part in &hole.parts {
            match part {
                HolePart::Text(text) => self.escaped(out, text),
                HolePart::Name(name) => out.extend(["{{", name, "}}"]),
            }
        }
        out.push('"');
    }

    fn spells_token(&self, text: &str) -> bool {
        !self.reserved.is_empty()
            && hole::tokens(text).any(|(_, name)| self.reserved.contains(name))
    }

    fn escaped(&self, out: &mut String, text: &str) {
        let hide_braces = self.spells_token(text);
        for c in text.chars() {
            match c {
                '"' | '\\' => out.extend(['\\', c]),
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                _ if scalar::is_printable(c) && !(hide_braces && c == '{') => out.push(c),
                _ => drop(write!(out, "\\u{:04X}", c as u32)),
            }
        }
    }
}

fn pad(out: &mut String, width: usize) {
    // Stop at the size limit: indentation can multiply a text by a hundred, and the file is refused
    // anyway.
    if out.len() <= limits::FILE_BYTES {
        const SPACES: &str = "                                ";
        (0..width / SPACES.len()).for_each(|_| out.push_str(SPACES));
        out.push_str(&SPACES[..width % SPACES.len()]);
    }
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.trim().is_empty()
        && text.chars().all(|c| c == '\n' || c == '\t' || scalar::is_printable(c))
}

/// A literal block, less its last line break.
fn block(out: &mut String, text: &str, indent: usize) {
    out.push('|');
    if text.starts_with([' ', '\t', '\n']) {
        out.push('2');
    }
    let body = text.strip_suffix('\n');
    match body {
        None => out.push('-'),
        Some(body) if body.ends_with('\n') => out.push('+'),
        Some(_) => {}
    }
    for line in body.unwrap_or(text).split('\n') {
        out.push('\n');
        if !line.is_empty() {
            pad(out, indent.max(2));
            out.push_str(line);
        }
    }
}
