//! Finds the words of a text that are base64.

use std::ops::Range;

use crate::yaml;

/// Each word of `text` that is the base64 of some text, with that text.
pub fn base64_runs(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
    words.filter(|word| word.len() >= 2 * SHORTEST - 2).filter_map(move |word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let end = start + word.len().next_multiple_of(4);
        Some((start..end, decoded(text.get(start..end)?)?))
    })
}

pub fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(yaml::base64(base64)?).ok()
}

/// The shortest value to mask. Masking a shorter one would hit every `1` and `on` in a report, and
/// so reveal it.
pub const SHORTEST: usize = 4;
