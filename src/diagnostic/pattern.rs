//! Regular expressions that are written in our own source.

use regex::Regex;

/// Panics on an invalid one, so it is not for a pattern from the input.
pub fn pattern(text: &'static str) -> Regex {
    Regex::new(text).expect("our own patterns are valid")
}
