//! A project's minijinja files, each compiled when it is first needed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use minijinja::{Environment, Error, OutputSpan, OutputSpanKind};

use super::outline::Outline;
use super::rewrite::{Rewritten, RunMode};
use super::{FileReader, engine, off};
use crate::base::{Diagnostics, Source, Span};
use crate::yaml::hole;

/// A project's minijinja templates and partials, which can include each other.
pub struct Library {
    files: Arc<BTreeMap<String, LibraryFile>>,
    plain: Environment<'static>,
    off: Environment<'static>,
    /// The names of the files that some file includes; `None` if one computes a name.
    included: Option<BTreeSet<String>>,
}

/// One template or partial, with its compiled forms once they are needed.
pub(super) struct LibraryFile {
    pub source: Arc<Source>,
    pub outline: Outline,
    plain: OnceLock<Rewritten>,
    off: OnceLock<Rewritten>,
}

impl LibraryFile {
    fn rewritten(&self, mode: RunMode) -> Result<&Rewritten, Error> {
        let slot = if mode == RunMode::Off { &self.off } else { &self.plain };
        if let Some(known) = slot.get() {
            return Ok(known);
        }
        let mut text = self.source.text.clone();
        for (name, range) in &self.outline.raw_tokens {
            text.replace_range(range.clone(), &hole::marker(name));
        }
        let rewritten = Rewritten::template(&text, mode)?;
        Ok(slot.get_or_init(|| rewritten))
    }

    /// The part of the file that `range` of the compiled text came from.
    pub fn in_source(&self, mode: RunMode, range: Range<usize>) -> Range<usize> {
        self.rewritten(mode).map_or(0..0, |rewritten| rewritten.in_source(range))
    }
}

impl Library {
    /// Parses `sources`, by file name. One with a fault is reported and left out. `readable`
    /// answers their calls of `file` and `files`.
    pub fn new(
        sources: Vec<(String, Arc<Source>)>,
        readable: &Arc<dyn FileReader>,
        faults: &mut Diagnostics,
    ) -> Arc<Self> {
        let mut files = BTreeMap::new();
        for (name, source) in sources {
            let outline = source.merge_conflict().map_or_else(|| Outline::of(&source, faults), Err);
            if let Some(outline) = faults.take(outline) {
                let (plain, off) = Default::default();
                files.insert(name, LibraryFile { source, outline, plain, off });
            }
        }
        let outlines = || files.values().map(|file| &file.outline);
        let included = (!outlines().any(|outline| outline.computes_include))
            .then(|| outlines().flat_map(|outline| outline.includes.clone()).collect());
        let files = Arc::new(files);
        let loading = |mut env: Environment<'static>, mode| {
            super::files::add_to(&mut env, readable);
            let files = files.clone();
            env.set_loader(move |name| {
                files.get(name).map(|file| Ok(file.rewritten(mode)?.text.clone())).transpose()
            });
            env
        };
        let plain = loading(engine::for_templates(), RunMode::Plain);
        let off = loading(off::environment(), RunMode::Off);
        Arc::new(Self { files, plain, off, included })
    }

    pub(super) fn environment(&self, mode: RunMode) -> &Environment<'static> {
        if mode == RunMode::Off { &self.off } else { &self.plain }
    }

    pub(super) fn file(&self, name: &str) -> Option<&LibraryFile> {
        self.files.get(name)
    }

    /// The file `name` and all that it includes by name.
    pub(super) fn reach(&self, name: &str) -> Vec<&LibraryFile> {
        let mut seen = BTreeSet::from([name]);
        let mut files: Vec<&LibraryFile> = self.files.get(name).into_iter().collect();
        let mut next = 0;
        while let Some(&file) = files.get(next) {
            let new = file.outline.includes.iter().filter(|name| seen.insert(name.as_str()));
            files.extend(new.filter_map(|name| self.files.get(name)));
            next += 1;
        }
        files
    }

    /// Whether some template may include the file `name`.
    pub fn is_included(&self, name: &str) -> bool {
        self.included.as_ref().is_none_or(|names| names.contains(name))
    }

    /// Where in a template the rendered bytes at `range` came from.
    pub(super) fn locate(
        &self,
        mode: RunMode,
        spans: &[OutputSpan],
        range: Range<usize>,
    ) -> Option<Span> {
        let after = spans.partition_point(|span| span.output_range().start <= range.start);
        let span = spans.get(after.saturating_sub(1))?;
        let file = self.files.get(span.name())?;
        let mut place = file.in_source(mode, span.source_range());
        if span.kind() == OutputSpanKind::Raw {
            let start = place.start + range.start.saturating_sub(span.output_range().start);
            place = start..place.end.min(start + range.len());
        }
        Some(file.source.span(place))
    }
}
