//! JSON, read into the same tree as YAML so that its values have places too.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::de::IgnoredAny;

use super::{Budget, Entry, Node, Value, scalar};
use crate::base::{Diagnostic, Source, Span, limits};

/// A JSON file's tree, and the keys that it has twice.
pub struct JsonDocument {
    /// Of two keys with one name, this holds the later.
    pub root: Node,
    /// Whether a duplicate matters depends on who reads the key, so the caller decides.
    pub duplicates: Vec<Duplicate>,
}

/// A key that one object has twice, with the keys that lead to it.
pub struct Duplicate {
    pub path: Vec<Arc<str>>,
    first: Span,
    second: Span,
}

impl Duplicate {
    pub fn error(&self) -> Diagnostic {
        Diagnostic::error(format!("duplicate key `{}`", self.path.join(".")))
            .at(&self.second)
            .also(&self.first, "first set here")
            .hint("remove one of the two, or merge them")
    }
}

pub fn read(source: &Arc<Source>) -> Result<JsonDocument, Diagnostic> {
    if source.text.trim().is_empty() {
        let error = Diagnostic::error(format!("{} is empty", source.name));
        return Err(error.hint("it must hold a JSON object"));
    }
    // The parser that reports positions accepts invalid JSON, so run serde_json's strict one first.
    if let Err(error) = serde_json::from_str::<IgnoredAny>(&source.text) {
        return Err(source.merge_conflict().unwrap_or_else(|| syntax_error(source, &error)));
    }
    check_size(source)?;
    let parsed = jsonc_parser::parse_to_ast(&source.text, &Default::default(), &Default::default())
        .map_err(|error| {
            Diagnostic::error(format!("invalid JSON: {}", error.kind()))
                .at(&source.span(error.range().start..error.range().end))
        })?;
    let mut builder = JsonBuilder { source, path: Vec::new(), duplicates: Vec::new() };
    let root = parsed.value.map(|value| builder.node(&value)).transpose()?;
    Ok(JsonDocument { root: root.unwrap_or_default(), duplicates: builder.duplicates })
}

/// Holds JSON to the limits before it is parsed, since a tree is fifty times as large as its text.
pub fn check_size(source: &Arc<Source>) -> Result<(), Diagnostic> {
    let (mut budget, mut depth, mut in_string) = (Budget::default(), 0usize, false);
    let mut bytes = source.text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            (b'[' | b'{' | b',', false) => {
                depth += usize::from(byte != b',');
                budget.spend(depth, 0).map_err(|fault| fault.at(&source.span(at..at + 1)))?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Like [`read`], for a file that must hold an object.
pub fn read_object(source: &Arc<Source>) -> Result<JsonDocument, Diagnostic> {
    let document = read(source)?;
    if document.root.is_map() {
        return Ok(document);
    }
    let found = document.root.type_name();
    Err(Diagnostic::error(format!("{} must hold a JSON object, found {found}", source.name))
        .at(&document.root.span)
        .hint("write {\"key\": value}"))
}

/// The keys of a JSON pointer, unescaped.
pub fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// The step of a JSON pointer that leads to `key`.
pub fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// JSON that a YAML reader also takes for the same value.
pub fn yaml_safe(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c == '\n' || scalar::is_printable(c) {
            safe.push(c);
        } else {
            let _ = write!(safe, "\\u{:04x}", c as u32);
        }
    }
    safe
}

fn syntax_error(source: &Arc<Source>, error: &serde_json::Error) -> Diagnostic {
    let text = &source.text;
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let start: usize = lines.map(str::len).sum();
    let at = text.floor_char_boundary(start + error.column().saturating_sub(1));
    let (before, rest) = (text[..at].trim_end(), text[at..].trim_start());
    let (at, cause, hint) = if rest.starts_with([']', '}']) && before.ends_with(',') {
        (before.len() - 1, "trailing comma".to_owned(), "remove the comma")
    } else if rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#') {
        (at, "JSON has no comments".to_owned(), "remove the comment, or make it a \"_comment\" key")
    } else if rest.starts_with(['\'', '‘', '’', '“', '”']) {
        (at, "JSON strings take straight double quotes".to_owned(), "write \"text\"")
    } else if rest.starts_with("```") {
        (at, "this is a Markdown fence".to_owned(), "remove it, and the one at the other end")
    } else if ["True", "False", "None"].iter().any(|word| rest.starts_with(word)) {
        (at, "this is Python's spelling".to_owned(), "write true, false or null")
    } else if let Some(c) = rest.chars().next().filter(|c| !c.is_ascii()) {
        (at, format!("unexpected character U+{:04X}", c as u32), "retype it; it may be invisible")
    } else {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or(&message).to_owned();
        (at, cause, "check the commas, quotes and brackets here and just above")
    };
    Diagnostic::error(format!("invalid JSON: {cause}")).at(&source.span(at..at + 1)).hint(hint)
}

struct JsonBuilder<'a> {
    source: &'a Arc<Source>,
    path: Vec<Arc<str>>,
    duplicates: Vec<Duplicate>,
}

impl JsonBuilder<'_> {
    fn node(&mut self, json: &ast::Value) -> Result<Node, Diagnostic> {
        let span = self.source.span(json.start()..json.end());
        let value = match json {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(literal) => Value::from(literal.value),
            ast::Value::StringLit(literal) => Value::Str(literal.value.as_ref().into()),
            ast::Value::NumberLit(literal) => {
                Value::from(literal.value.parse::<serde_json::Number>().map_err(|_| {
                    Diagnostic::error("this number is out of range")
                        .at(&span)
                        .hint("put it in quotes")
                })?)
            }
            ast::Value::Array(array) => {
                let items = array.elements.iter().map(|item| self.node(item));
                Value::List(items.collect::<Result<_, _>>()?)
            }
            ast::Value::Object(object) => Value::Map(self.entries(object)?.into()),
        };
        Ok(Node { value, span })
    }

    fn entries(&mut self, object: &ast::Object) -> Result<Vec<Entry>, Diagnostic> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut seen = HashMap::new();
        for property in &object.properties {
            let key: Arc<str> = property.name.as_str().into();
            let key_span = self.source.span(property.name.start()..property.name.end());
            self.path.push(key.clone());
            let value = self.node(&property.value)?;
            let entry = Entry { key, key_span, key_hole: None, value, was_hole: false };
            match *seen.entry(entry.key.clone()).or_insert(entries.len()) {
                at if at == entries.len() => entries.push(entry),
                _ if self.duplicates.len() == limits::FAULTS => {
                    let most = limits::FAULTS;
                    let error = format!("this is past the limit of {most} duplicate keys");
                    return Err(Diagnostic::over_limit(error).at(&entry.key_span));
                }
                at => {
                    let (first, second) = (entries[at].key_span.clone(), entry.key_span.clone());
                    self.duplicates.push(Duplicate { path: self.path.clone(), first, second });
                    entries[at] = entry;
                }
            }
            self.path.pop();
        }
        Ok(entries)
    }
}
