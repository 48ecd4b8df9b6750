//! Rewrites the syntax that kubectl and Helm accept but YAML 1.2 forbids, so that our parser
//! accepts it too. Only the parser knows whether a `#` or a `-` is syntax, so each rewrite starts
//! from a parse error.

use std::ops::Range;

use granit_parser::{ErrorKind, Parser, ScanError};

use crate::base::limits;

/// The rewritten text, and a map from its positions back to the original's.
pub struct Mended {
    pub text: String,
    /// The end of each rewrite: its offset in the new text, and in the original.
    ends: Vec<(usize, usize)>,
}

type SourceEdit = (Range<usize>, String);

impl Mended {
    /// `None` if the first syntax error of `text` cannot be mended, or it has none.
    pub fn of(text: &str) -> Option<Self> {
        let mut mended = Self { text: text.to_owned(), ends: Vec::new() };
        let mut work = 0;
        while work < limits::REREAD_BYTES
            && let Some(error) = first_error(&mended.text)
            && let Some(at) = error.marker().byte_offset()
            && let Some(edits) = edits(&mended.text, error.kind(), at)
            && edits.first()?.0.start >= mended.ends.last().map_or(0, |(end, _)| *end)
        {
            work += mended.text.len();
            mended.apply(edits);
        }
        (!mended.ends.is_empty()).then_some(mended)
    }

    fn apply(&mut self, edits: Vec<SourceEdit>) {
        let ends: Vec<usize> = edits.iter().map(|(range, _)| self.original(range.end)).collect();
        let (old, mut done) = (std::mem::take(&mut self.text), 0);
        for ((range, new), end) in edits.into_iter().zip(ends) {
            self.text.extend([&old[done..range.start], &new]);
            self.ends.push((self.text.len(), end));
            done = range.end;
        }
        self.text.push_str(&old[done..]);
    }

    pub fn original(&self, at: usize) -> usize {
        let next = self.ends.partition_point(|(end, _)| *end <= at);
        let (here, there) = self.ends[..next].last().copied().unwrap_or_default();
        (there + at - here).min(self.ends.get(next).map_or(usize::MAX, |(_, end)| *end))
    }
}

pub fn first_error(text: &str) -> Option<ScanError> {
    Parser::new_from_str(text).find_map(|event| event.err())
}

/// What would mend an error at the offset `at`: at least one edit, in order.
fn edits(text: &str, kind: &ErrorKind, at: usize) -> Option<Vec<SourceEdit>> {
    let rest = text.get(at..)?;
    let edits = match kind {
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => vec![(at..at, " ".to_owned())],
        ErrorKind::PlainScalarStartsWithDashFlowIndicator if rest.starts_with('-') => {
            vec![(at..at + 1, "'-'".to_owned())]
        }
        ErrorKind::UnknownQuotedScalarEscape => escaped_apostrophes(text, at),
        _ => vec![tabs_in_brackets(text, at)?],
    };
    (!edits.is_empty()).then_some(edits)
}

/// Drops the backslash of each `\'` in the double-quoted scalar that starts at `start`.
fn escaped_apostrophes(text: &str, start: usize) -> Vec<SourceEdit> {
    let mut edits = Vec::new();
    let mut bytes = text.bytes().enumerate().skip(start + 1);
    while let Some((at, byte)) = bytes.next().filter(|(_, byte)| *byte != b'"') {
        if byte == b'\\' && matches!(bytes.next(), Some((_, b'\''))) {
            edits.push((at..at + 1, String::new()));
        }
    }
    edits
}

/// Inside brackets or quotes, indentation means nothing, so there it may have tabs.
fn tabs_in_brackets(text: &str, at: usize) -> Option<SourceEdit> {
    let start = text[..at].rfind('\n')? + 1;
    let indent = start..text.len() - text[start..].trim_start_matches([' ', '\t']).len();
    if !text[indent.clone()].contains('\t') {
        return None;
    }
    let unclosed = first_error(&text[..start])?;
    let is_inside = matches!(
        unclosed.kind(),
        ErrorKind::UnclosedFlowCollection { .. } | ErrorKind::UnclosedQuotedScalar
    );
    // Indent as far as the opening bracket, which is deep enough for any block around it.
    is_inside.then(|| (indent, " ".repeat(unclosed.marker().col() + 1)))
}
