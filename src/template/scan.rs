//! What can be read off a minijinja template's text without running it.

use std::ops::Range;

use crate::diagnostic::{Diagnostic, limits};
use crate::yaml::hole;

#[derive(Default)]
pub struct Scan {
    /// The text, with markers for the tokens in its raw blocks.
    pub marked: String,
    pub raw_tokens: Vec<(Range<usize>, String)>,
    /// The tags and expressions.
    pub code: Vec<Range<usize>>,
    /// The templates that it includes, imports or extends by name.
    pub includes: Vec<String>,
    /// Whether it computes the name of one.
    pub computes_include: bool,
}

impl Scan {
    pub fn of(text: &str) -> Self {
        let mut scan = Self { marked: text.to_owned(), ..Self::default() };
        let mut at = 0;
        while let Some(start) = text[at..].find('{').map(|found| at + found) {
            at = match text.as_bytes().get(start + 1) {
                Some(b'#') => text[start..].find("#}").map_or(text.len(), |end| start + end + 2),
                Some(kind @ (b'{' | b'%')) => {
                    let (end, strings) =
                        tag(text, start + 2, if *kind == b'{' { "}}" } else { "%}" });
                    scan.code.push(start..end);
                    if *kind == b'%' { scan.statement(text, start..end, &strings) } else { end }
                }
                _ => start + 1,
            };
        }
        scan
    }

    /// Notes what a `{% … %}` does, and returns where scanning goes on.
    fn statement(&mut self, text: &str, extent: Range<usize>, strings: &[&str]) -> usize {
        let (keyword, rest) = keyword(&text[extent.clone()]);
        if keyword == "raw" {
            let body = &text[extent.end..];
            let mut tags = body.match_indices("{%").map(|(at, _)| at);
            let length =
                tags.find(|at| self::keyword(&body[*at..]).0 == "endraw").unwrap_or(body.len());
            for (range, name) in hole::tokens(&body[..length]) {
                let range = extent.end + range.start..extent.end + range.end;
                self.marked.replace_range(range.clone(), &hole::marker(name));
                self.raw_tokens.push((range, name.to_owned()));
            }
            return extent.end + length;
        }
        if ["include", "import", "from", "extends"].contains(&keyword) {
            self.includes
                .extend(strings.iter().map(|name| super::engine::base_name(name).to_owned()));
            let after = strings.first().and_then(|name| rest.get(name.len() + 2..)).unwrap_or("~");
            let is_literal = rest.starts_with(['"', '\''])
                && ["%}", "-%}", "+%}", "as ", "import ", "ignore ", "with"]
                    .iter()
                    .any(|next| after.trim_start().starts_with(next));
            self.computes_include |= !is_literal;
        }
        extent.end
    }

    /// The marked text, with each tag that `change` has another for replaced.
    pub fn rewritten(&self, change: impl Fn(&str) -> Option<String>) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for tag in &self.code {
            if let Some(new) = change(&self.marked[tag.clone()]) {
                text.extend([&self.marked[done..tag.start], &new]);
                done = tag.end;
            }
        }
        text + &self.marked[done..]
    }

    /// The first tag that is more than the compiler can take, and why.
    pub fn excess(&self) -> Option<(Range<usize>, Diagnostic)> {
        let (mut bytes, mut branches) = (0, 0);
        self.code.iter().find_map(|tag| {
            bytes += tag.len();
            branches += usize::from(keyword(&self.marked[tag.clone()]).0 == "elif");
            let (limit, hint) = if tag.len() > limits::EXPRESSION_BYTES {
                let limit = format!("{} bytes", limits::EXPRESSION_BYTES);
                (limit, "close the tag, or move its data into the context")
            } else if bytes > limits::CODE_BYTES {
                let most = limits::CODE_BYTES / limits::MIB;
                (format!("{most} MiB of tags in one file"), "use a loop, or split the file")
            } else if branches > limits::BRANCHES {
                (format!("{} `elif` tags", limits::BRANCHES), "look the value up in a map")
            } else {
                return None;
            };
            let fault = Diagnostic::over_limit(format!("this tag is past the limit of {limit}"));
            Some((tag.clone(), fault.hint(hint)))
        })
    }

    /// Where the code first has `name` as a whole word.
    pub fn find(&self, name: &str) -> Option<Range<usize>> {
        let inside = |c: char| c.is_alphanumeric() || c == '_';
        self.code.iter().find_map(|code| {
            let text = &self.marked[code.clone()];
            let whole = |at: &usize| {
                !text[..*at].ends_with(inside) && !text[at + name.len()..].starts_with(inside)
            };
            let start = code.start + text.match_indices(name).map(|(at, _)| at).find(whole)?;
            Some(start..start + name.len())
        })
    }
}

/// The first word of the statement that `text` starts with, and what follows it.
fn keyword(text: &str) -> (&str, &str) {
    let body = text[2..].trim_start_matches(['-', '+']).trim_start();
    let rest = body.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    (&body[..body.len() - rest.len()], rest.trim_start())
}

/// The end of the tag whose body starts at `at`, and the string literals in it.
fn tag<'a>(text: &'a str, mut at: usize, close: &str) -> (usize, Vec<&'a str>) {
    let bytes = text.as_bytes();
    let mut strings = Vec::new();
    let mut braces = 0usize;
    while let Some(&byte) = bytes.get(at) {
        if braces == 0 && bytes[at..].starts_with(close.as_bytes()) {
            return (at + 2, strings);
        }
        at += 1;
        match byte {
            b'{' => braces += 1,
            b'}' => braces = braces.saturating_sub(1),
            b'"' | b'\'' => {
                let start = at;
                while bytes.get(at).is_some_and(|next| *next != byte) {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                strings.extend(text.get(start..at));
                at += 1;
            }
            _ => {}
        }
    }
    (text.len(), strings)
}
