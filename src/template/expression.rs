//! The expressions of the inputs file: `from`, `when` and rules.

use std::sync::{Arc, LazyLock};

use minijinja::{Environment, ErrorKind, Value as Jinja};

use super::code::{self, Mention};
use super::values::{Names, misjoined, to_jinja, to_node};
use super::{Tokens, engine, errors};
use crate::diagnostic::{Diagnostic, Located, Span, limits};
use crate::yaml::Node;

static ENV: LazyLock<Environment<'static>> = LazyLock::new(engine::for_expressions);

/// The names that an expression sees.
#[derive(Clone)]
pub struct Variables {
    /// Its keys are the names.
    pub map: Node,
    /// For rules, in which a token that is not set is `none`.
    pub tokens: Option<Arc<Tokens>>,
}

pub struct Expression {
    pub text: String,
    pub span: Span,
    /// The dotted paths that it reads, in the order in which it has them.
    pub paths: Vec<String>,
    mentioned: Vec<String>,
    compiled: minijinja::Expression<'static, 'static>,
}

impl Expression {
    pub fn compile(Located { value: text, span }: Located<String>) -> Result<Self, Diagnostic> {
        if text.len() > limits::EXPRESSION_BYTES {
            let most = limits::EXPRESSION_BYTES;
            return Err(Diagnostic::over_limit(format!(
                "this expression is past the limit of {most} bytes"
            ))
            .at(&span));
        }
        let compiled = ENV.compile_expression_owned(text.clone()).map_err(|error| {
            errors::explain(&error)
                .at(&span)
                .hint("write an expression such as `a.b`, without braces")
        })?;
        let is_function = |path: &String| ENV.globals().any(|(name, _)| name == path);
        let unsliced = ENV.compile_expression_owned(code::without_slices(&text));
        let read = unsliced.as_ref().unwrap_or(&compiled).undeclared_variables(true);
        let mut paths: Vec<String> = read.into_iter().collect();
        paths.retain(|path| !is_function(path));
        paths.sort_by_key(|path| (text.find(path.as_str()), path.clone()));
        let mentioned = code::mentions(&text).iter().map(|word| word.name().to_owned()).collect();
        Ok(Self { text, span, paths, mentioned, compiled })
    }

    /// The first key of each path that it reads.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(|path| path.split('.').next().unwrap_or(path))
    }

    /// Whether it may read `name`. Unlike [`Self::names`], this cannot miss one.
    pub fn mentions(&self, name: &str) -> bool {
        self.mentioned.iter().any(|own| own == name)
    }

    /// The result; `None` if it meets a missing key.
    fn evaluate(&self, variables: &Variables) -> Result<Option<Node>, Diagnostic> {
        let Variables { map, tokens } = variables.clone();
        let root = Jinja::from_object(Names(move |name: &str| {
            match tokens.as_ref().and_then(|tokens| tokens.state(name)) {
                Some(state) => Some(state.value().map_or(Jinja::from(()), to_jinja)),
                None => map.get(name).map(to_jinja),
            }
        }));
        match self.compiled.eval(root).and_then(|value| to_node(&value)) {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.kind() == ErrorKind::UndefinedError => Ok(None),
            // Arithmetic calls an undefined operand a wrong type.
            Err(error)
                if error.kind() == ErrorKind::InvalidOperation && self.misses_key(variables) =>
            {
                Ok(None)
            }
            Err(error) => Err(errors::explain(&error).at(&self.span)),
        }
    }

    /// Whether it reads a key that the context lacks, and has no fallback for it.
    fn misses_key(&self, variables: &Variables) -> bool {
        let is_missing = |path: &str| {
            let (parent, key) = match path.rsplit_once('.') {
                Some((parent, key)) => (variables.map.at(parent), key),
                None => (Some(&variables.map), path),
            };
            parent.is_some_and(|parent| parent.is_map() && parent.get(key).is_none())
        };
        variables.tokens.is_none()
            && self.keys().any(|key| is_missing(key.path) && !has_fallback(&key))
    }

    fn keys(&self) -> impl Iterator<Item = Mention<'_>> {
        let mentions = code::mentions(&self.text).into_iter();
        mentions.filter(|key| self.paths.iter().any(|path| path == key.path))
    }

    /// The value, at the place that supplied it. A missing key or `null` gives nothing.
    pub fn value(&self, variables: &Variables) -> Result<Option<Node>, Diagnostic> {
        let inputs = || self.paths.iter().filter_map(|path| variables.map.at(path));
        let reads_null = || inputs().any(Node::is_null);
        let value = match self.evaluate(variables) {
            Ok(Some(value)) if !value.is_null() => value,
            Err(fault) if !reads_null() => return Err(fault),
            _ => return Ok(None),
        };
        // Text operators spell null as "None".
        let spells_none = |text: &str| {
            text.to_lowercase().contains("none") && !self.text.to_lowercase().contains("none")
        };
        if value.as_str().is_some_and(spells_none)
            && reads_null()
            && !inputs().any(|input| *input == value)
        {
            return Ok(None);
        }
        let lookup = |name: &str| variables.map.get(name).cloned();
        if let Some(fault) = value.as_str().and_then(|text| misjoined(&self.text, text, &lookup)) {
            return if reads_null() { Ok(None) } else { Err(fault.at(&self.span)) };
        }
        let supplier = inputs()
            .find(|input| **input == value)
            .or_else(|| inputs().find(|input| input.span.is_known()));
        Ok(Some(value.with_span(supplier.map_or(&self.span, |node| &node.span))))
    }

    /// The result as a condition. It may switch manifests off, so anything doubtful is an error.
    pub fn holds(&self, variables: &Variables) -> Result<bool, Diagnostic> {
        let Some(value) = self.evaluate(variables)? else { return Err(self.undefined(variables)) };
        let is_rule = variables.tokens.is_some();
        if value.is_null() && !is_rule || value.as_str().is_some_and(is_word) {
            let supplier = self
                .paths
                .iter()
                .filter_map(|path| variables.map.at(path))
                .find(|input| **input == value);
            let hint =
                "set the key to true or false, without quotes, or compare it: `… is not none`";
            return Err(Diagnostic::error(format!(
                "`{}` must give a boolean, found {}",
                self.text,
                value.describe()
            ))
            .at(&self.span)
            .also(&supplier.map(|node| node.span.clone()).unwrap_or_default(), "set here")
            .hint(hint));
        }
        if !is_rule {
            self.refuse_doubtful_keys(variables)?;
        }
        Ok(to_jinja(&value).is_true())
    }

    /// `key is true` hides that the key is missing, and `not key` that it is `null` or "false".
    fn refuse_doubtful_keys(&self, variables: &Variables) -> Result<(), Diagnostic> {
        for key in self.keys() {
            let fault = match variables.map.at(key.path) {
                None if !has_fallback(&key) => errors::missing_key(&variables.map, key.path),
                Some(value)
                    if (value.is_null() || value.as_str().is_some_and(is_word))
                        && is_unexamined(&key) =>
                {
                    let (text, path, found) = (&self.text, key.path, value.describe());
                    let error = format!("`{text}` cannot be decided: `{path}` is {found}");
                    Some(Diagnostic::error(error).also(&value.span, "set here").hint(
                        "set the key to a boolean or number, without quotes, or test `… is not \
                         none`",
                    ))
                }
                _ => None,
            };
            if let Some(fault) = fault.filter(|_| self.reaches(&key, variables)) {
                return Err(fault.at(&self.span));
            }
        }
        Ok(())
    }

    /// Whether evaluation gets to `key`, which `and`, `or` and `if` may stop short of.
    fn reaches(&self, key: &Mention, variables: &Variables) -> bool {
        let failing = format!("{} (none.missing.key) {}", key.before, key.after);
        let probe = Self::compile(Located::new(failing, &self.span));
        !matches!(probe.and_then(|probe| probe.evaluate(variables)), Ok(Some(_)))
    }

    /// An error that names the key that this expression misses.
    pub fn undefined(&self, variables: &Variables) -> Diagnostic {
        let is_token =
            |name: &str| variables.tokens.as_ref().is_some_and(|tokens| tokens.get(name).is_some());
        let mut paths = self.paths.iter().zip(self.names()).filter(|(_, name)| !is_token(name));
        let missing = paths.find_map(|(path, _)| errors::missing_key(&variables.map, path));
        let unknown = || {
            Diagnostic::error(format!("`{}` meets a missing key", self.text))
                .hint("check the spelling")
        };
        missing.unwrap_or_else(unknown).at(&self.span)
    }
}

/// Whether `text` looks like a boolean, though as a string it is true whatever it says.
fn is_word(text: &str) -> bool {
    const WORDS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "0", "1"];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}

/// Whether a key is taken for a boolean or an amount, and not filtered, tested or matched.
fn is_unexamined(key: &Mention) -> bool {
    let is_boolean = |word: &str| ["true", "false"].contains(&&*word.to_lowercase());
    let mut after = key.after.split([' ', ')']).filter(|word| !word.is_empty());
    let rest = key.after.strip_prefix("==").or(key.after.strip_prefix("!="));
    match rest {
        Some(rest) => rest.trim_start().split([' ', ')']).next().is_some_and(is_boolean),
        None => {
            !key.after.starts_with(['|', '~', '['])
                && !matches!(after.next(), Some("is" | "in" | "not"))
                && !["==", "!=", "~"].iter().any(|operator| key.before.ends_with(operator))
        }
    }
}

fn has_fallback(key: &Mention) -> bool {
    let mut words = key.after.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let verb = words.find(|word| !["is", "not"].contains(word));
    matches!(verb, Some("default" | "d" | "defined" | "undefined"))
}
