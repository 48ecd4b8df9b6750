//! The text of input files, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// One input, decoded, with LF line ends.
pub struct Source {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
    /// The byte ranges of the YAML documents that declare a Secret, found on first use. An excerpt
    /// never shows their values.
    pub secret_documents: OnceLock<Vec<Range<usize>>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        let mut text = text.into();
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Arc::new(Self {
            name: name.into(),
            text,
            line_starts: OnceLock::new(),
            secret_documents: OnceLock::new(),
        })
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        // Files are far below 4 GiB, and narrow offsets keep every node small.
        let clamp = |offset: usize| self.text.floor_char_boundary(offset) as u32;
        Span {
            source: Some(self.clone()),
            start: clamp(range.start),
            end: clamp(range.end.max(range.start)),
        }
    }

    pub fn whole(self: &Arc<Self>) -> Span {
        self.span(0..self.text.len())
    }

    /// The number, from 1, and the extent of the line that holds `offset`.
    pub fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(0).chain(after_breaks.filter(|at| *at < self.text.len())).collect()
        });
        let number = starts.partition_point(|start| *start <= offset);
        let start = starts[number - 1];
        let length = self.text[start..].find('\n').unwrap_or(self.text.len() - start);
        (number, start..start + length)
    }
}

/// A place in a source. The default is no place, for values that we made up ourselves.
#[derive(Clone, Default)]
pub struct Span {
    source: Option<Arc<Source>>,
    start: u32,
    end: u32,
}

impl Span {
    pub fn is_known(&self) -> bool {
        self.source.is_some()
    }

    pub fn source(&self) -> Option<&Arc<Source>> {
        self.source.as_ref()
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn line(&self) -> Option<usize> {
        Some(self.source()?.line_at(self.range().start).0)
    }

    pub(super) fn key(&self) -> String {
        let name = self.source().map_or("", |source| &source.name);
        format!("{name}@{}", self.start)
    }
}

/// `file:line`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.source().zip(self.line()) {
            Some((source, line)) => write!(f, "{}:{line}", source.name),
            None => f.write_str("built in"),
        }
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A value and the place that it came from.
#[derive(Clone, Debug, Default)]
pub struct Located<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Located<T> {
    pub fn new(value: T, span: &Span) -> Self {
        Self { value, span: span.clone() }
    }
}
