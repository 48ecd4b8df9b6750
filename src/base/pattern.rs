//! Regular expressions that are written in our own source.

use regex::Regex;

/// Panics on an invalid one, so it is not for a pattern from the input.
///
/// Unicode's `\w` takes a millisecond to compile; `[[:word:]]` is its ASCII part, and is quick.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("our own patterns are valid")
}
