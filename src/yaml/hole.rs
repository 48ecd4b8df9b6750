//! Holes: the places in a parsed tree that values fill.
//!
//! `a: {{T}}` would parse as a map, so before parsing each pair of braces becomes a marker. A
//! marker has the same length in bytes, which keeps every span true.

use std::fmt;
use std::ops::Range;

/// Unassigned code points of two bytes each.
pub const OPEN: char = '\u{378}';
pub const CLOSE: char = '\u{379}';

/// A scalar or key with at least one name to fill in.
#[derive(Clone, Debug, PartialEq)]
pub struct Hole {
    /// Whether the hole is a whole, unquoted scalar. Its value then keeps its own type.
    pub bare: bool,
    pub parts: Vec<HolePart>,
}

/// A piece of a scalar that has holes: fixed text, or the name of what is to be filled in.
#[derive(Clone, Debug, PartialEq)]
pub enum HolePart {
    Text(String),
    Name(String),
}

impl Hole {
    /// The hole in `text`, if it has markers.
    pub fn parse(text: &str) -> Option<Self> {
        Self::of(text, markers(text), false)
    }

    /// The hole in `text`, given the places of its `names`. `plain` says that the scalar has no
    /// quotes.
    pub fn of<'a>(
        text: &str,
        names: impl Iterator<Item = (Range<usize>, &'a str)>,
        plain: bool,
    ) -> Option<Self> {
        let mut parts = Vec::new();
        let mut done = 0;
        for (range, name) in names {
            if range.start > done {
                parts.push(HolePart::Text(text[done..range.start].to_owned()));
            }
            parts.push(HolePart::Name(name.to_owned()));
            done = range.end;
        }
        if done > 0 && done < text.len() {
            parts.push(HolePart::Text(text[done..].to_owned()));
        }
        (done > 0).then_some(Self { bare: plain && parts.len() == 1, parts })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            HolePart::Name(name) => Some(name.as_str()),
            HolePart::Text(_) => None,
        })
    }
}

impl fmt::Display for Hole {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            HolePart::Text(text) => f.write_str(text),
            HolePart::Name(name) => write!(f, "{{{{{name}}}}}"),
        })
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'
}

/// Whether `name` is `UPPER_SNAKE`.
pub fn is_token_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase()) && name.chars().all(is_name_char)
}

fn names<'a>(
    text: &'a str,
    open: &'a str,
    close: &'a str,
) -> impl Iterator<Item = (Range<usize>, &'a str)> {
    text.match_indices(close).filter_map(move |(end, _)| {
        let before = text[..end].trim_end_matches(is_name_char);
        let start = before.strip_suffix(open)?.len();
        (before.len() < end).then(|| (start..end + close.len(), &text[before.len()..end]))
    })
}

/// Each `{{TOKEN}}` in `text`, with its name.
pub fn tokens(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    names(text, "{{", "}}").filter(|(_, name)| is_token_name(name))
}

/// Each marker in `text`, with its name.
pub fn markers(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    // Markers are not ASCII, and testing for ASCII is much quicker than searching.
    (!text.is_ascii()).then(|| names(text, "\u{378}", "\u{379}")).into_iter().flatten()
}

pub fn marker(name: impl fmt::Display) -> String {
    format!("{OPEN}{name}{CLOSE}")
}

/// `text` with markers for the tokens that `wanted` picks.
pub fn mark(text: &str, wanted: impl Fn(&str) -> bool) -> String {
    let mut marked = text.to_owned();
    for (range, name) in tokens(text).filter(|(_, name)| wanted(name)) {
        marked.replace_range(range, &marker(name));
    }
    marked
}
