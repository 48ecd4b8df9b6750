//! Renders one `*.yaml.j2` template for one region.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::{Environment, Error, ErrorKind, Value as Jinja};

use super::fill::{fill, token_value};
use super::values::{Names, to_jinja};
use super::{Library, Scope, State, Uses, engine, errors, off};
use crate::diagnostic::{Diagnostic, Diagnostics, Span, limits, words};
use crate::yaml::{self, Budget, Node, hole};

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
    pub fn new(library: Arc<Library>, name: &str, start: Span, variables: Uses) -> Self {
        Self { library, name: name.to_owned(), start, variables, off_variants: Mutex::default() }
    }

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
            rendered.map_err(|error| self.explain(errors::root_cause(&error), scope))?;
        if text.len() > limits::FILE_BYTES {
            return Err(errors::explain(&ErrorKind::OutOfFuel.into()).at(&self.start).into());
        }
        if stand_in.is_none() {
            library.check_joins(&text, &spans, &printed, scope)?;
        }
        let locate = |range| library.locate(&spans, range).unwrap_or_else(|| self.start.clone());
        Ok((yaml::read_marked(&text, &locate)?, printed))
    }

    fn explain(&self, error: &Error, scope: &Scope) -> Diagnostic {
        let Some(file) = error.name().and_then(|name| self.library.files.get(name)) else {
            return errors::explain(error).at(&self.start);
        };
        let range = file.shifts.undo(error.range().unwrap_or(0..0));
        let span = file.source.span(range.clone());
        if error.kind() != ErrorKind::UndefinedError {
            return errors::explain(error).at(&span);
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

/// Why `path` is undefined, if it is. `named` is whether the template itself names `root`.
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
        Some(State::Set(value)) => errors::missing_key(&Node::map([(root, value.clone())]), path),
        Some(_) => None,
        None if hole::is_token_name(root) => Some(scope.tokens.undeclared(root, span)),
        None => errors::missing_key(&scope.variables, path),
    }
}
