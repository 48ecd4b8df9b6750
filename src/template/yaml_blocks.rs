//! Writes the YAML of each `toyaml` in the place of its placeholder, once a text is complete.

use std::ops::Range;

use minijinja::{Error, ErrorKind};

use crate::base::limits;
use crate::yaml::{Node, Writer, hole, json};

/// The marker on a placeholder's second line. The first line has the value's marker.
pub const END: &str = "\u{378}_\u{379}";

/// Where placeholders were, and where their YAML is.
#[derive(Default, PartialEq)]
pub struct Moves(Vec<(Range<usize>, Range<usize>)>);

impl Moves {
    /// The part of the text with placeholders that `range` of the written one came from.
    pub fn undo(&self, range: Range<usize>) -> Range<usize> {
        let undo = |at: usize| {
            let passed = self.0.partition_point(|(_, new)| new.start <= at);
            match self.0[..passed].last() {
                None => at,
                Some((old, new)) if at < new.end => old.start,
                Some((old, new)) => old.end + (at - new.end),
            }
        };
        undo(range.start)..undo(range.end)
    }
}

/// `text` with YAML for its placeholders; `None` if it has none.
pub fn write_out(text: &str, values: &[Option<Node>]) -> Result<Option<(String, Moves)>, Error> {
    let (mut out, mut moves, mut done) = (String::new(), Moves::default(), 0);
    for (end, _) in text.match_indices(END) {
        let before = &text[done..end];
        let (marker, value) = hole::markers(before)
            .last()
            .filter(|(marker, _)| before[marker.end..].trim_end_matches(' ') == "\n")
            .and_then(|(marker, name)| {
                Some((marker, values.get(name.parse::<usize>().ok()?)?.as_ref()?))
            })
            .ok_or_else(|| Error::new(ErrorKind::InvalidOperation, "`toyaml`'s text is cut up"))?;
        out += &before[..marker.start];
        let start = out.len();
        write(&mut out, value, before.len() - marker.end - 1)?;
        moves.0.push((done + marker.start..end + END.len(), start..out.len()));
        done = end + END.len();
    }
    Ok((done > 0).then(|| (out + &text[done..], moves)))
}

/// Appends `value`, which `indent` has moved by `moved` columns.
fn write(out: &mut String, value: &Node, moved: usize) -> Result<(), Error> {
    // `None` unless the line so far is only indentation and the dashes of list items.
    let lead = out.trim_end_matches([' ', '-']);
    let lead = (lead.is_empty() || lead.ends_with('\n')).then(|| &out[lead.len()..]);
    let lead = lead.filter(|lead| lead.replace("- ", "").trim().is_empty());
    let (written, column) = match lead {
        // Helm's `indent` moves the first line too, so its users put the tag at the margin.
        Some(lead) if !lead.contains('-') => (lead.len(), lead.len().max(moved)),
        Some(lead) => (lead.len(), lead.len()),
        // No block can start after `key: `, but JSON can, and is YAML.
        None => {
            *out += &json::yaml_safe(&value.json());
            return check_size(out);
        }
    };
    out.push_str(&" ".repeat(column - written));
    for (number, line) in Writer::default().fragment(value).split('\n').enumerate() {
        if number > 0 {
            out.push('\n');
            out.push_str(&" ".repeat(if line.is_empty() { 0 } else { column }));
        }
        out.push_str(line);
        check_size(out)?;
    }
    Ok(())
}

fn check_size(text: &str) -> Result<(), Error> {
    if text.len() > limits::FILE_BYTES { Err(ErrorKind::OutOfFuel.into()) } else { Ok(()) }
}
