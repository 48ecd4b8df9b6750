//! `*.yaml.j2` templates.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use minijinja::{Environment, Error, ErrorKind, OutputSpan, OutputSpanKind, Value as Jinja};

use super::fill::{fill, token_value};
use super::scan::Scan;
use super::values::{Names, Off, to_jinja};
use super::{Body, Piece, Scope, State, Template, Uses, engine};
use crate::diagnostic::{Diagnostic, Diagnostics, Source, Span, limits, words};
use crate::yaml::{self, Budget, Node, hole};

/// A project's minijinja templates and partials, which can include each other.
pub struct Library {
    env: Environment<'static>,
    files: BTreeMap<String, File>,
}

struct File {
    source: Arc<Source>,
    scan: Scan,
    /// The dotted paths that it reads from outside itself.
    paths: BTreeSet<String>,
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
        if let Some(tag) = scan.overlong_tag() {
            let most = limits::EXPRESSION_BYTES;
            return Err(Diagnostic::over_limit(format!(
                "this tag is past the limit of {most} bytes"
            ))
            .at(&source.span(tag))
            .hint("close the tag, or move its data into the context"));
        }
        let paths = (self.env.add_template_owned(name.clone(), scan.marked.clone()))
            .and_then(|()| Ok(self.env.get_template(&name)?.undeclared_variables(true)))
            .map_err(|error| {
                engine::explain(&error).at(&source.span(error.range().unwrap_or(0..0)))
            })?;
        self.files.insert(name, File { source, scan, paths: paths.into_iter().collect() });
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
                inputs.insert(root.to_owned());
                if root == "context" {
                    context_paths.push(rest.to_owned());
                } else if hole::is_token_name(root) && !tokens.contains_key(root) {
                    tokens.insert(
                        root.to_owned(),
                        file.source.span(file.scan.find(root).unwrap_or(0..0)),
                    );
                }
            }
            for (range, name) in &file.scan.raw_tokens {
                inputs.insert(name.clone());
                tokens.entry(name.clone()).or_insert_with(|| file.source.span(range.clone()));
            }
        }
        let start = files.first()?.source.span(0..0);
        let inputs = Some(inputs).filter(|_| !files.iter().any(|file| file.scan.computes_include));
        let body = Body::Jinja(Entry { library: self.clone(), name: name.to_owned(), start });
        Some(Template { tokens, context_paths, pieces: vec![Piece { inputs, body }] })
    }

    /// Where in a template the rendered bytes at `range` came from.
    fn locate(&self, spans: &[OutputSpan], range: Range<usize>) -> Option<Span> {
        let after = spans.partition_point(|span| span.output_range().start <= range.start);
        let span = spans.get(after.saturating_sub(1))?;
        let mut place = span.source_range();
        if span.kind() == OutputSpanKind::Raw {
            let start = place.start + range.start.saturating_sub(span.output_range().start);
            place = start..place.end.min(start + range.len());
        }
        Some(self.files.get(span.name())?.source.span(place))
    }
}

/// One template of a library.
pub(super) struct Entry {
    library: Arc<Library>,
    name: String,
    start: Span,
}

/// What stands in for an off token. No one value is both an empty map and the number 0, so a
/// template that fails with one stand-in is tried with the next.
const STAND_INS: [fn(&str) -> Jinja; 3] =
    [|name| Jinja::from_object(Off(name.to_owned())), |_| Jinja::from(0), |_| Jinja::from("")];

impl Entry {
    pub fn render(
        &self,
        scope: &Scope,
        off: bool,
        budget: &mut Budget,
        faults: &mut Diagnostics,
    ) -> Vec<Node> {
        let mut result = self.run(scope, off.then_some(STAND_INS[0]));
        for stand_in in STAND_INS[1..].iter().filter(|_| off) {
            result = result.or_else(|first| self.run(scope, Some(*stand_in)).map_err(|_| first));
        }
        let Some((documents, printed)) = faults.take(result) else { return Vec::new() };
        let lookup = |name: &str, span: &Span| {
            let Some(value) = name.parse().ok().and_then(|index: usize| printed.get(index)) else {
                return token_value(&scope.tokens, name, span, off);
            };
            if !off && (value.is_null() || joins_none(value, span, scope)) {
                return Err(Diagnostic::error(
                    "this expression gives none, which a hole cannot take",
                )
                .at(span)
                .hint("test `is not none` first; to write null on purpose, add `| tojson`"));
            }
            Ok(Some(value.clone()))
        };
        documents.iter().map(|document| fill(document, &lookup, budget, faults)).collect()
    }

    /// The parsed output, and the values for its holes.
    fn run(
        &self,
        scope: &Scope,
        stand_in: Option<fn(&str) -> Jinja>,
    ) -> Result<(Vec<Node>, Vec<Node>), Diagnostics> {
        let seen = scope.clone();
        let root = Jinja::from_object(Names(move |name: &str| match seen.tokens.state(name) {
            Some(State::Set(value)) => Some(to_jinja(value)),
            Some(State::None) => Some(Jinja::from(())),
            Some(State::Off) => stand_in.map(|make| make(name)),
            Some(State::Deferred | State::Invalid) => None,
            None => seen.variable(name).map(to_jinja),
        }));
        let library = &self.library;
        let (rendered, printed) =
            engine::capture(|| library.env.get_template(&self.name)?.render_with_spans(root));
        let (text, spans) =
            rendered.map_err(|error| self.explain(engine::root_cause(&error), scope))?;
        let locate = |range| library.locate(&spans, range).unwrap_or_else(|| self.start.clone());
        Ok((yaml::read_marked(&text, &locate)?, printed))
    }

    fn explain(&self, error: &Error, scope: &Scope) -> Diagnostic {
        let Some(file) = error.name().and_then(|name| self.library.files.get(name)) else {
            return engine::explain(error).at(&self.start);
        };
        let range = error.range().unwrap_or(0..0);
        let span = file.source.span(range.clone());
        if error.kind() != ErrorKind::UndefinedError {
            return engine::explain(error).at(&span);
        }
        let tag = file.scan.code.iter().find(|code| code.contains(&range.start)).unwrap_or(&range);
        let code = file.source.text.get(tag.clone()).unwrap_or("");
        let mut suspects = file.paths.iter().filter(|path| code.contains(path.as_str()));
        let cause = suspects.find_map(|path| {
            let root = path.split('.').next().unwrap_or(path);
            let is_function = self.library.env.globals().any(|(name, _)| name == root);
            undefined(root, path, scope, &span).filter(|_| !is_function)
        });
        let unknown = || {
            Diagnostic::error(format!(
                "a value in `{}` is undefined or none",
                words::shorten(code, 80)
            ))
            .hint("check the spelling, or give a fallback with `| default(…)`")
        };
        cause.unwrap_or_else(unknown).at(&span)
    }
}

/// Why `path`, which starts at the name `root`, is undefined, if it is.
fn undefined(root: &str, path: &str, scope: &Scope, span: &Span) -> Option<Diagnostic> {
    match scope.tokens.state(root) {
        Some(State::Deferred) => Some(
            Diagnostic::error(format!("`{root}` is deferred, so it is not a variable"))
                .hint(format!("write {{% raw %}}{{{{{root}}}}}{{% endraw %}}")),
        ),
        Some(State::Off) => Some(
            Diagnostic::error(format!(
                "`{root}` is off, and this partial is included by a computed name"
            ))
            .hint("name the token in the including template too, so that it switches it off"),
        ),
        Some(State::Set(value)) => engine::missing_key(&Node::map([(root, value.clone())]), path),
        Some(_) => None,
        None if hole::is_token_name(root) => Some(scope.tokens.undeclared(root, span)),
        None => engine::missing_key(&scope.variables, path),
    }
}

/// `~` spells none as "None" and cannot be told otherwise, so that is caught after the fact.
fn joins_none(value: &Node, span: &Span, scope: &Scope) -> bool {
    let code = span.source().map_or("", |source| &source.text[span.range()]);
    let is_none = |path: &str| {
        matches!(scope.tokens.state(path), Some(State::None))
            || scope.variables.at(path).is_some_and(Node::is_null)
    };
    value.as_str().is_some_and(|text| text.contains("None"))
        && code.contains('~')
        && code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').any(is_none)
}
