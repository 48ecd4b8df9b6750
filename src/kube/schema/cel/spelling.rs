//! Respells a rule so that the crate's parser reads it as the server's does.
//!
//! That parser keeps the backslash of `'\"'`, loses quotes inside `"""…"""`, and reads `!!a` as
//! `!a` and `--a` as `-a`.

/// The same rule with plain string literals and no `!!`. `None` if it cannot be rewritten safely.
pub fn plain(rule: &str) -> Option<String> {
    let (mut plain, mut rest) = (String::new(), rule);
    while let Some(next) = take(&mut rest) {
        match next {
            '/' if rest.starts_with('/') => rest = rest.trim_start_matches(|c| c != '\n'),
            '!' if plain.trim_end().ends_with('!') => plain.truncate(plain.trim_end().len() - 1),
            // The crate reads `a - -b` correctly but not `--b`, and only a parser can tell them
            // apart.
            '-' if plain.trim_end().ends_with('-') && !rest.starts_with(char::is_numeric) => {
                return None;
            }
            '\'' | '"' => {
                // No name can stand right before a quote, so this letter is a prefix.
                let is_raw = plain.ends_with(['r', 'R']);
                if is_raw {
                    plain.pop();
                }
                plain.push_str(&literal(&mut rest, next, is_raw)?);
            }
            _ => plain.push(next),
        }
    }
    Some(plain)
}

fn take(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let next = chars.next()?;
    *rest = chars.as_str();
    Some(next)
}

/// Takes from `rest` what follows a literal's first `quote`, and writes it with no quote inside.
fn literal(rest: &mut &str, quote: char, is_raw: bool) -> Option<String> {
    let mut end = quote.to_string();
    if let Some(inside) = rest.strip_prefix(&end.repeat(2)) {
        (*rest, end) = (inside, end.repeat(3));
    }
    let mut text = String::new();
    while !rest.starts_with(&end) {
        let next = take(rest)?;
        let is_escape = next == '\\' && !is_raw;
        match if is_escape { take(rest)? } else { next } {
            character @ ('\'' | '"' | '\\' | '\n' | '\r') => {
                text += &format!("\\x{:02x}", character as u8)
            }
            character if is_escape => text.extend(['\\', character]),
            character => text.push(character),
        }
    }
    *rest = &rest[end.len()..];
    Some(format!("\"{text}\""))
}
