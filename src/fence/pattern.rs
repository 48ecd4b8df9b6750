//! The globs of Argo CD's settings, in which `*` crosses slashes and `{a,b}` is a choice.

use regex::Regex;

/// `None` if the pattern is malformed, or has a class that is more than letters and digits.
pub fn compile(pattern: &str) -> Option<Regex> {
    let literal = |c: char| regex::escape(&c.to_string());
    let (mut regex, mut depth) = (String::new(), 0);
    let mut chars = pattern.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '*' => regex += ".*",
            '?' => regex += ".",
            '\\' => regex += &literal(chars.next()?),
            '{' => {
                depth += 1;
                regex += "(?:";
            }
            ',' if depth > 0 => regex += "|",
            '}' if depth > 0 => {
                depth -= 1;
                regex += ")";
            }
            '[' => {
                let negation = chars.next_if_eq(&'!').map_or("", |_| "^");
                let set: Vec<char> = std::iter::from_fn(|| chars.next_if(|c| *c != ']')).collect();
                chars.next()?;
                let is_range = matches!(set[..], [low, '-', high] if low.is_alphanumeric() && high.is_alphanumeric());
                if !is_range && !set.iter().all(|c| c.is_alphanumeric()) {
                    return None;
                }
                regex += &format!("[{negation}{}]", String::from_iter(set));
            }
            other => regex += &literal(other),
        }
    }
    Regex::new(&format!("(?s)^{regex}$")).ok()
}
