//! Whether an AppProject's `sourceRepos` admit a repository: Argo CD's verdict, foreseen.

use regex::Regex;

use super::url::normalize;

/// What the patterns of `source_repos` say of one repository.
pub enum Admission {
    Admitted,
    /// By the `!` pattern at this position.
    Denied(usize),
    Unmatched,
}

pub fn verdict<S: AsRef<str>>(patterns: &[S], url: &str) -> Admission {
    let url = normalize(url);
    let mut verdict = Admission::Unmatched;
    for (position, pattern) in patterns.iter().enumerate() {
        match pattern.as_ref().strip_prefix('!') {
            Some(denied) if matches(&normalize(denied), &url) => {
                return Admission::Denied(position);
            }
            // A `!` pattern admits every repository that it does not match.
            Some(_) => verdict = Admission::Admitted,
            None if admits_all(pattern.as_ref()) || matches(&normalize(pattern.as_ref()), &url) => {
                verdict = Admission::Admitted;
            }
            None => {}
        }
    }
    verdict
}

pub fn admits_all(pattern: &str) -> bool {
    matches!(normalize(pattern).as_str(), "*" | "**")
}

/// Whether Argo CD's URL parser mangles `pattern`, so that it matches nothing.
pub fn is_dead(pattern: &str) -> bool {
    pattern.contains('{') || normalize(pattern.strip_prefix('!').unwrap_or(pattern)).is_empty()
}

/// `pattern` with a last `*` that crosses slashes, if that would admit `url`.
pub fn widened(pattern: &str, url: &str) -> Option<String> {
    let (before, after) = pattern.trim().rsplit_once('*').filter(|_| !pattern.starts_with('!'))?;
    let wider = format!("{before}**{after}");
    matches(&normalize(&wider), &normalize(url)).then_some(wider)
}

fn matches(pattern: &str, url: &str) -> bool {
    pattern == url && !pattern.contains('[')
        || compile(pattern).is_some_and(|glob| glob.is_match(url))
}

/// A malformed pattern matches nothing.
fn compile(pattern: &str) -> Option<Regex> {
    let literal = |c: char| regex::escape(&c.to_string());
    let mut regex = String::from("^");
    let mut chars = pattern.chars().peekable();
    while let Some(c) = chars.next() {
        regex += &match c {
            '*' if chars.next_if_eq(&'*').is_some() => ".*".to_owned(),
            '*' => "[^/]*".to_owned(),
            '?' => "[^/]".to_owned(),
            '\\' => literal(chars.next()?),
            '[' => {
                let negation = chars.next_if_eq(&'!').map_or("", |_| "^");
                let set: Vec<char> = std::iter::from_fn(|| chars.next_if(|c| *c != ']')).collect();
                chars.next()?;
                // A class is one range or a list of characters, never both.
                let set: String = match set[..] {
                    [low, '-', high] => format!("{}-{}", literal(low), literal(high)),
                    [_, '-', ..] => return None,
                    _ => set.into_iter().map(literal).collect(),
                };
                format!("[{negation}{set}]")
            }
            other => literal(other),
        };
    }
    Regex::new(&(regex + "$")).ok()
}
