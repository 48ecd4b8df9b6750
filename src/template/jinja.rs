//! `*.yaml.j2` templates.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::{Environment, Error, ErrorKind, OutputSpan, OutputSpanKind, Value as Jinja};

use super::fill::{fill, token_value};
use super::guard::{self, Shifts};
use super::off::{self, Off};
use super::scan::Scan;
use super::values::{Names, misjoined, to_jinja};
use super::{Body, Piece, Scope, State, Template, Uses, code, engine};
use crate::diagnostic::{Diagnostic, Diagnostics, Source, Span, limits, words};
use crate::yaml::{self, Budget, Node, Value, hole};

/// A project's minijinja templates and partials, which can include each other.
pub struct Library {
    env: Environment<'static>,
    files: BTreeMap<String, File>,
}

struct File {
    name: String,
    source: Arc<Source>,
    scan: Scan,
    shifts: Shifts,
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
        if let Some((tag, fault)) = scan.excess() {
            return Err(fault.at(&source.span(tag)));
        }
        let shifts = Shifts::of(&scan);
        let unsliced = scan.rewritten(|tag| Some(code::without_slices(tag)));
        let paths = (self.env.add_template_owned(name.clone(), scan.rewritten(guard::checked)))
            .and_then(|()| Ok(self.env.template_from_str(&unsliced)?.undeclared_variables(true)))
            .map_err(|error| {
                engine::explain(&error).at(&source.span(shifts.undo(error.range().unwrap_or(0..0))))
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
    fn with_holes_for(&self, name: &str, off: &[String]) -> Environment<'static> {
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
        let body = Body::Jinja(Entry {
            library: self.clone(),
            name: name.to_owned(),
            start,
            variables,
            off_variants: Mutex::default(),
        });
        Some(Template { tokens, context_paths, pieces: vec![Piece { inputs, body }] })
    }

    fn check_joins(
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
    fn locate(&self, spans: &[OutputSpan], range: Range<usize>) -> Option<Span> {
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

/// One template of a library.
pub(super) struct Entry {
    library: Arc<Library>,
    name: String,
    start: Span,
    /// The tokens that its code names, as opposed to its raw blocks.
    variables: Uses,
    /// By the tokens that are off.
    off_variants: Mutex<BTreeMap<Vec<String>, Arc<Environment<'static>>>>,
}

/// The parsed documents, and the values for their holes.
type Output = (Vec<Node>, Vec<Node>);

impl Entry {
    pub fn render(
        &self,
        scope: &Scope,
        off: bool,
        budget: &mut Budget,
        faults: &mut Diagnostics,
    ) -> Vec<Node> {
        let mut deferred = self.variables.iter();
        if let Some((name, span)) =
            deferred.find(|(name, _)| matches!(scope.tokens.state(name), Some(State::Deferred)))
        {
            // `| default` and `is defined` would hide it from rendering.
            faults.push(not_a_variable(name).at(span));
            return Vec::new();
        }
        let result = match off {
            true => self.run_off(scope),
            false => self.run(&self.library.env, scope, None),
        };
        let Some((documents, printed)) = faults.take(result) else { return Vec::new() };
        let lookup = |name: &str, span: &Span| {
            let Some(value) = name.parse().ok().and_then(|index: usize| printed.get(index)) else {
                return token_value(&scope.tokens, name, span, off);
            };
            if !off && value.is_null() {
                return Err(Diagnostic::error(
                    "this expression gives none, which a hole cannot take",
                )
                .at(span)
                .hint("test `is not none` first; to write null on purpose, add `| tojson`"));
            }
            Ok(Some(value.clone()))
        };
        let filled: Vec<Node> =
            documents.iter().map(|document| fill(document, &lookup, budget, faults)).collect();
        for document in filled.iter().filter(|_| !off) {
            refuse_broken_markers(document, faults);
        }
        filled
    }

    fn run_off(&self, scope: &Scope) -> Result<Output, Diagnostics> {
        let is_off = |name: &&String| matches!(scope.tokens.state(name), Some(State::Off));
        let off: Vec<String> = self.variables.keys().filter(is_off).cloned().collect();
        let env = (self.off_variants.lock().unwrap_or_else(PoisonError::into_inner))
            .entry(off.clone())
            .or_insert_with(|| Arc::new(self.library.with_holes_for(&self.name, &off)))
            .clone();
        let [first, rest @ ..] = off::STAND_INS.map(Some);
        rest.into_iter().fold(self.run(&env, scope, first), |result, stand_in| {
            result.or_else(|fault| self.run(&env, scope, stand_in).map_err(|_| fault))
        })
    }

    fn run(
        &self,
        env: &Environment,
        scope: &Scope,
        stand_in: Option<fn(&str) -> Jinja>,
    ) -> Result<Output, Diagnostics> {
        let seen = scope.clone();
        let root = Jinja::from_object(Names(move |name: &str| match seen.tokens.state(name) {
            Some(State::Set(value)) => Some(to_jinja(value)),
            Some(State::None) => Some(Jinja::from(())),
            Some(State::Off) => stand_in.map(|make| make(name)),
            Some(State::Deferred | State::Invalid) => None,
            None => seen.variable(name).map(to_jinja),
        }));
        let library = &self.library;
        let (rendered, printed) = engine::capture(stand_in.is_some(), || {
            env.get_template(&self.name)?.render_with_spans(root)
        });
        let (text, spans) =
            rendered.map_err(|error| self.explain(engine::root_cause(&error), scope))?;
        if text.len() > limits::FILE_BYTES {
            return Err(engine::explain(&ErrorKind::OutOfFuel.into()).at(&self.start).into());
        }
        if stand_in.is_none() {
            library.check_joins(&text, &spans, &printed, scope)?;
        }
        let locate = |range| library.locate(&spans, range).unwrap_or_else(|| self.start.clone());
        Ok((yaml::read_marked(&text, &locate)?, printed))
    }

    fn explain(&self, error: &Error, scope: &Scope) -> Diagnostic {
        let Some(file) = error.name().and_then(|name| self.library.files.get(name)) else {
            return engine::explain(error).at(&self.start);
        };
        let range = file.shifts.undo(error.range().unwrap_or(0..0));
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
            undefined(root, path, self.variables.contains_key(root), scope, &span)
                .filter(|_| !is_function)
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

fn not_a_variable(token: &str) -> Diagnostic {
    Diagnostic::error(format!("`{token}` is deferred, so it is not a variable"))
        .hint(format!("write {{% raw %}}{{{{{token}}}}}{{% endraw %}}"))
}

/// A slice of captured text, say, cuts through its markers, and their remains must not be written.
fn refuse_broken_markers(document: &Node, faults: &mut Diagnostics) {
    document.walk(&mut |_, node| {
        if node.as_str().is_some_and(|text| text.contains([hole::OPEN, hole::CLOSE])) {
            let error = Diagnostic::error("this takes apart the output of a macro or `set` block");
            faults.push(error.at(&node.span).hint("make it plain text first, with `| string`"));
        }
    });
}

/// Why `path` is undefined, if it is. Its first name is `root`, which the template may have `named`.
fn undefined(
    root: &str,
    path: &str,
    named: bool,
    scope: &Scope,
    span: &Span,
) -> Option<Diagnostic> {
    match scope.tokens.state(root) {
        Some(State::Deferred) => Some(not_a_variable(root)),
        Some(State::Off) if named => None,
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
