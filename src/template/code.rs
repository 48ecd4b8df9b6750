//! What can be read off the text of one tag or expression.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::diagnostic::pattern;

/// `code` with the text of its string literals blanked, byte for byte.
fn without_strings(code: &str) -> String {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)"(\\.|[^"\\])*"|'(\\.|[^'\\])*'"#));
    let blank = |found: &Captures| format!("'{}'", " ".repeat(found[0].len() - 2));
    STRING.replace_all(code, blank).into_owned()
}

/// A dotted path in some code, with the code on either side of it.
pub struct Mention<'a> {
    pub before: &'a str,
    pub path: &'a str,
    pub after: &'a str,
}

impl<'a> Mention<'a> {
    pub fn name(&self) -> &'a str {
        self.path.split('.').next().unwrap_or(self.path)
    }
}

/// Every word of `code` that may be a variable. Keywords and local names are among them.
pub fn mentions(code: &str) -> Vec<Mention<'_>> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)[A-Za-z_]\w*(\.[A-Za-z_]\w*)*"));
    let blanked = without_strings(code);
    let all = PATH.find_iter(&blanked).map(|found| Mention {
        before: code[..found.start()].trim_end(),
        path: &code[found.range()],
        after: code[found.end()..].trim_start(),
    });
    all.filter(|mention| !mention.before.ends_with(['.', '|'])).collect()
}

/// `code` with `x[a:b]` as `x[a][b]`: minijinja's list of the names that it reads would lack `x`.
pub fn without_slices(code: &str) -> String {
    let (mut text, mut open) = (String::new(), Vec::new());
    for c in without_strings(code).chars() {
        let in_index = open.last() == Some(&'[');
        if matches!(c, ':' | ']') && text.trim_end().ends_with('[') {
            text.push('0');
        }
        match c {
            '[' | '(' | '{' => open.push(c),
            ']' | ')' | '}' => open.truncate(open.len().saturating_sub(1)),
            _ => {}
        }
        if c == ':' && in_index { text.push_str("][") } else { text.push(c) }
    }
    text
}
