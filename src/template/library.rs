//! A project's minijinja files: compiled once, and searched for what they read and include.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use minijinja::{Environment, OutputSpan, OutputSpanKind};

use super::guard::{self, Shifts};
use super::jinja::Entry;
use super::off::{self, Off};
use super::scan::Scan;
use super::values::misjoined;
use super::{Body, Piece, Scope, State, Template, Uses, code, engine, errors};
use crate::diagnostic::{Diagnostic, Diagnostics, Source, Span};
use crate::yaml::{Node, Value, hole};

/// A project's minijinja templates and partials, which can include each other.
pub struct Library {
    pub(super) env: Environment<'static>,
    pub(super) files: BTreeMap<String, File>,
}

pub(super) struct File {
    name: String,
    pub(super) source: Arc<Source>,
    pub(super) scan: Scan,
    pub(super) shifts: Shifts,
    /// The dotted paths that it reads from outside itself.
    pub(super) paths: BTreeSet<String>,
}

impl Library {
    /// Compiles `sources`, by file name. One with a fault is reported and left out.
    pub fn new(sources: Vec<(String, Arc<Source>)>, faults: &mut Diagnostics) -> Arc<Self> {
        let mut library = Self { env: engine::for_templates(), files: BTreeMap::new() };
        for (name, source) in sources {
            faults.take(library.add(name, source));
        }
        Arc::new(library)
    }

    fn add(&mut self, name: String, source: Arc<Source>) -> Result<(), Diagnostic> {
        let scan = Scan::of(&source.text);
        if let Some(conflict) = source.merge_conflict() {
            return Err(conflict);
        }
        if let Some((tag, fault)) = scan.excess() {
            return Err(fault.at(&source.span(tag)));
        }
        let shifts = Shifts::of(&scan);
        let unsliced = scan.rewritten(|tag| Some(code::without_slices(tag)));
        let paths = (self.env.add_template_owned(name.clone(), scan.rewritten(guard::checked)))
            .and_then(|()| Ok(self.env.template_from_str(&unsliced)?.undeclared_variables(true)))
            .map_err(|error| {
                errors::explain(&error).at(&source.span(shifts.undo(error.range().unwrap_or(0..0))))
            })?;
        self.files.insert(
            name.clone(),
            File { name, source, scan, shifts, paths: paths.into_iter().collect() },
        );
        Ok(())
    }

    /// The file `name` and all that it includes by name.
    fn reach(&self, name: &str) -> Vec<&File> {
        let mut seen = BTreeSet::from([name]);
        let mut files: Vec<&File> = self.files.get(name).into_iter().collect();
        let mut next = 0;
        while let Some(&file) = files.get(next) {
            let new = file.scan.includes.iter().filter(|name| seen.insert(name.as_str()));
            files.extend(new.filter_map(|name| self.files.get(name)));
            next += 1;
        }
        files
    }

    /// The environment in which the template `name` leaves open what it computes from `off`.
    pub(super) fn with_holes_for(&self, name: &str, off: &[String]) -> Environment<'static> {
        let mut env = self.env.clone();
        for token in off {
            env.add_global(off::alias(token), Off::named(token));
        }
        for file in self.reach(name) {
            let text =
                file.scan.rewritten(|tag| off::as_hole(tag, off).or_else(|| guard::checked(tag)));
            env.add_template_owned(file.name.clone(), text).expect("a lone name is a valid tag");
        }
        env
    }

    /// Whether some template may include the file `name`.
    pub fn is_included(&self, name: &str) -> bool {
        let mut scans = self.files.values().map(|file| &file.scan);
        scans.any(|scan| {
            scan.computes_include || scan.includes.iter().any(|included| included == name)
        })
    }

    pub fn template(self: &Arc<Self>, name: &str) -> Option<Template> {
        let files = self.reach(name);
        let mut tokens = Uses::new();
        let mut inputs = BTreeSet::new();
        let mut context_paths = Vec::new();
        for file in &files {
            for path in &file.paths {
                let (root, rest) = path.split_once('.').unwrap_or((path, ""));
                if root == "context" {
                    context_paths.push(rest.to_owned());
                } else if hole::is_token_name(root) && !tokens.contains_key(root) {
                    tokens.insert(
                        root.to_owned(),
                        file.source.span(file.scan.find(root).unwrap_or(0..0)),
                    );
                }
            }
            // Not from `paths`, which misses a name such as that in `set region = region | upper`.
            let words = file
                .scan
                .code
                .iter()
                .flat_map(|tag| code::mentions(&file.source.text[tag.clone()]));
            inputs.extend(words.map(|word| word.name().to_owned()));
        }
        let variables = tokens.clone();
        for file in &files {
            for (range, name) in &file.scan.raw_tokens {
                inputs.insert(name.clone());
                tokens.entry(name.clone()).or_insert_with(|| file.source.span(range.clone()));
            }
        }
        let start = files.first()?.source.span(0..0);
        let inputs = Some(inputs).filter(|_| !files.iter().any(|file| file.scan.computes_include));
        let body = Body::Jinja(Entry::new(self.clone(), name, start, variables));
        Some(Template { tokens, context_paths, pieces: vec![Piece { inputs, body }] })
    }

    pub(super) fn check_joins(
        &self,
        text: &str,
        spans: &[OutputSpan],
        printed: &[Node],
        scope: &Scope,
    ) -> Result<(), Diagnostic> {
        let lookup = |name: &str| match scope.tokens.state(name) {
            Some(State::None) => Some(Value::Null.into()),
            Some(state) => state.value().cloned(),
            None => scope.variable(name).cloned(),
        };
        for span in spans.iter().filter(|span| span.kind() != OutputSpanKind::Raw) {
            let Some(File { source, shifts, .. }) = self.files.get(span.name()) else { continue };
            let place = shifts.undo(span.source_range());
            let code = source.text.get(place.clone()).filter(|code| code.contains('~'));
            let written = || engine::written_out(&text[span.output_range()], printed);
            if let Some(fault) = code.and_then(|code| misjoined(code, &written(), &lookup)) {
                return Err(fault.at(&source.span(place)));
            }
        }
        Ok(())
    }

    /// Where in a template the rendered bytes at `range` came from.
    pub(super) fn locate(&self, spans: &[OutputSpan], range: Range<usize>) -> Option<Span> {
        let after = spans.partition_point(|span| span.output_range().start <= range.start);
        let span = spans.get(after.saturating_sub(1))?;
        let file = self.files.get(span.name())?;
        let mut place = file.shifts.undo(span.source_range());
        if span.kind() == OutputSpanKind::Raw {
            let start = place.start + range.start.saturating_sub(span.output_range().start);
            place = start..place.end.min(start + range.len());
        }
        Some(file.source.span(place))
    }
}
