//! Refuses scalars that YAML 1.1 and 1.2 read differently.

use granit_parser::ScalarStyle;

use crate::base::Diagnostic;

/// Refuses a plain scalar in brackets that YAML 1.1 and 1.2 read differently.
pub fn check_flow(text: &str, after: &str) -> Result<(), Diagnostic> {
    let (what, hint) = match after.trim_start_matches(' ').as_bytes() {
        _ if text.starts_with('?') => ("a leading `?`", "put the text in quotes"),
        [b':', b',' | b']' | b'}', ..] => {
            ("a colon with nothing after it", "put the text in quotes, or write `key: null`")
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::error(format!("YAML readers disagree on {what} inside brackets")).hint(hint))
}

/// Refuses the characters that break a line in YAML 1.1 only.
pub fn check_breaks(written: &str, style: &ScalarStyle) -> Result<(), Diagnostic> {
    if written.is_ascii() {
        return Ok(());
    }
    // Inside quotes, all YAML readers keep a separator character. They disagree only on the white
    // space around it.
    let quoted =
        matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. });
    let is_doubtful = |(at, c): &(usize, char)| match c {
        '\u{85}' => true,
        '\u{2028}' | '\u{2029}' => {
            !quoted
                || written[..*at].ends_with([' ', '\t', '\n', '\\'])
                || written[at + c.len_utf8()..].starts_with([' ', '\t', '\n'])
        }
        _ => false,
    };
    let Some((_, c)) = written.char_indices().find(is_doubtful) else { return Ok(()) };
    let code = c as u32;
    Err(Diagnostic::error(format!(
        "this holds U+{code:04X}, which only some YAML readers take for a line break"
    ))
    .hint(format!("remove it, or write \"\\u{code:04X}\" in double quotes")))
}
