//! The expressions of the inputs file: `from`, `when` and rules.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use minijinja::{Environment, Error, ErrorKind, Value as Jinja, machinery};

use super::reads::{LookupResult, ScopeReader};
use super::rewrite::{Rewritten, RunMode};
use super::switch::{self, DoubtfulValue};
use super::values::{self, to_jinja, to_node};
use super::{Scope, engine, errors, hooks, lookup, syntax};
use crate::base::{Diagnostic, Located, Span, limits};
use crate::yaml::Node;

static PLAIN: LazyLock<Environment<'static>> =
    LazyLock::new(|| without_namespace(engine::for_expressions()));
static SWITCH: LazyLock<Environment<'static>> =
    LazyLock::new(|| without_namespace(switch::environment()));

/// Removes the global `namespace`. It is useless in an expression, and would hide a missing key of
/// that name.
fn without_namespace(mut env: Environment<'static>) -> Environment<'static> {
    env.remove_global("namespace");
    env
}

/// Keep an expression's compiled code only after this many runs. Even the shortest takes 20 kB.
const RUNS_TO_KEEP: usize = 4;

/// One minijinja expression, which is known to compile.
pub struct Expression {
    pub text: String,
    pub span: Span,
    /// The dotted paths that it names, in the order in which it has them.
    pub paths: Vec<String>,
    rewritten: Rewritten,
    env: &'static Environment<'static>,
    runs: AtomicUsize,
    compiled: OnceLock<minijinja::Expression<'static, 'static>>,
}

/// What a `from` gave.
pub struct Evaluation {
    /// At the place that supplied it. A missing key or `null` gives nothing.
    pub value: Option<Node>,
    reader: ScopeReader,
}

impl Evaluation {
    /// Whether the expression looked up the key at the end of `keys`, and was there a value?
    pub fn found(&self, keys: &[&str]) -> Option<bool> {
        let path: Vec<_> = keys.iter().map(|key| (*key).into()).collect();
        self.reader
            .reads()
            .variables
            .get(&path)
            .map(|found| !matches!(found, LookupResult::Nothing))
    }
}

impl Expression {
    pub fn compile(text: Located<String>) -> Result<Self, Diagnostic> {
        Self::compile_for(text, RunMode::Plain, &PLAIN)
    }

    /// Compiles a `when`.
    pub fn compile_switch(text: Located<String>) -> Result<Self, Diagnostic> {
        Self::compile_for(text, RunMode::Switch, &SWITCH)
    }

    fn compile_for(
        Located { value: text, span }: Located<String>,
        mode: RunMode,
        env: &'static Environment<'static>,
    ) -> Result<Self, Diagnostic> {
        if text.len() > limits::EXPRESSION_BYTES {
            let most = limits::EXPRESSION_BYTES;
            let error = format!("this expression is past the limit of {most} bytes");
            return Err(Diagnostic::over_limit(error).at(&span));
        }
        let invalid = |error: Error| {
            errors::explain(&error)
                .at(&span)
                .hint("write an expression such as `a.b`, without braces")
        };
        let mut paths = Vec::new();
        syntax::key_paths(&machinery::parse_expr(&text).map_err(invalid)?, &mut |keys, _| {
            let path = keys.join(".");
            if !paths.contains(&path) && !is_function(&path) {
                paths.push(path);
            }
        });
        let rewritten = Rewritten::expression(&text, mode).map_err(invalid)?;
        env.compile_expression(&rewritten.text).map_err(invalid)?;
        let (runs, compiled) = Default::default();
        Ok(Self { text, span, paths, rewritten, env, runs, compiled })
    }

    /// The first key of each path that it names. It can read nothing else.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(|path| path.split('.').next().unwrap_or(path))
    }

    /// A token that is not set is `none`.
    fn evaluate(&self, reader: &ScopeReader) -> Result<Node, Error> {
        let root = values::root(reader, |reader, name| {
            Some(reader.state(name)?.value().map_or(Jinja::from(()), to_jinja))
        });
        let blank_reader = reader.clone();
        let read_blank =
            Jinja::from_function(move || blank_reader.reads().find(is_blank).is_some());
        let root = minijinja::value::merge_maps([
            root,
            Jinja::from_pairs([(switch::READ_BLANK, read_blank)]),
        ]);
        to_node(&self.run(root)?)
    }

    fn run(&self, root: Jinja) -> Result<Jinja, Error> {
        if let Some(compiled) = self.compiled.get() {
            return compiled.eval(root);
        }
        let compiled = self.env.compile_expression_owned(self.rewritten.text.clone())?;
        let result = compiled.eval(root);
        if self.runs.fetch_add(1, Ordering::Relaxed) >= RUNS_TO_KEEP {
            self.compiled.get_or_init(|| compiled);
        }
        result
    }

    pub fn value(&self, scope: &Scope) -> Result<Evaluation, Diagnostic> {
        let reader = ScopeReader::new(scope);
        let value = match hooks::watching(|| self.evaluate(&reader)) {
            (Ok(value), _) => Some(value).filter(|value| !value.is_null()),
            (Err(error), _) if error.kind() == ErrorKind::UndefinedError => None,
            // minijinja reports arithmetic on none or on a missing key as a type error. Treat it as
            // a missing value.
            (Err(error), true) if error.kind() == ErrorKind::InvalidOperation => None,
            (Err(error), _) => return Err(self.explain(&error, &reader)),
        };
        let value = value.map(|value| {
            let inputs = || self.paths.iter().filter_map(|path| lookup::at(&scope.variables, path));
            let supplier = inputs().find(|input| **input == value);
            // minijinja has dropped the spelling of a number that needs none to be printed.
            let is_spelt = |input: &&Node| input.spelling() == Some(&value.text());
            let value = supplier.filter(is_spelt).cloned().unwrap_or(value);
            let supplier = supplier.or_else(|| inputs().find(|input| input.span.is_known()));
            value.with_span(supplier.map_or(&self.span, |node| &node.span))
        });
        Ok(Evaluation { value, reader })
    }

    /// The result of a `when` or a rule.
    pub fn holds(&self, scope: &Scope) -> Result<bool, Diagnostic> {
        let reader = ScopeReader::new(scope);
        let value = self.evaluate(&reader).map_err(|error| self.explain(&error, &reader))?;
        if value.as_str().is_some_and(switch::is_word) {
            return Err(self.doubtful(&DoubtfulValue { value, taken_for: "a boolean" }, &reader));
        }
        Ok(to_jinja(&value).is_true())
    }

    fn explain(&self, error: &Error, reader: &ScopeReader) -> Diagnostic {
        if let Some(doubt) = errors::cause::<DoubtfulValue>(error) {
            return self.doubtful(doubt, reader);
        }
        if error.kind() == ErrorKind::UndefinedError {
            return self.missing_key(reader);
        }
        let code = self.text.get(self.rewritten.in_source(error.range().unwrap_or(0..0)));
        errors::explain_code(error, code.unwrap_or(&self.text)).at(&self.span)
    }

    fn doubtful(&self, doubt: &DoubtfulValue, reader: &ScopeReader) -> Diagnostic {
        let DoubtfulValue { value, taken_for } = doubt;
        let (cause, place) = match reader.reads().find(|read| read == value) {
            Some((path, read)) => {
                (format!("`{path}` is {}, not {taken_for}", value.describe()), read.span)
            }
            None => (doubt.to_string(), Span::default()),
        };
        let hint = match value.is_null() {
            true => "give the key a value, or test `… is not none` first".to_owned(),
            false => format!("make it {taken_for}, or compare like with like: `… == 'text'`"),
        };
        Diagnostic::error(format!("`{}` cannot be decided: {cause}", self.text))
            .at(&self.span)
            .also(&place, "set here")
            .hint(hint)
    }

    /// An error that names the key that this expression misses.
    pub fn undefined(&self, scope: &Scope) -> Diagnostic {
        let reader = ScopeReader::new(scope);
        drop(self.evaluate(&reader));
        self.missing_key(&reader)
    }

    fn missing_key(&self, reader: &ScopeReader) -> Diagnostic {
        let misses: Vec<String> = reader.reads().misses.iter().map(|keys| keys.join(".")).collect();
        let missed = misses.iter().rfind(|path| !is_function(path));
        // The path as it was written is longer than what was looked up, if a map is missing.
        let written = missed.map(|missed| {
            let below = format!("{missed}.");
            self.paths.iter().find(|path| path.starts_with(&below)).unwrap_or(missed)
        });
        let unknown = || {
            Diagnostic::error(format!("`{}` meets a missing key or null", self.text))
                .hint("check the spelling")
        };
        let known = written.and_then(|path| errors::missing_key(reader.variables(), path));
        known.unwrap_or_else(unknown).at(&self.span)
    }
}

fn is_function(name: &str) -> bool {
    PLAIN.globals().any(|(global, _)| global == name)
}

fn is_blank(value: &Node) -> bool {
    value.as_str().is_some_and(|text| text.trim().is_empty())
}
