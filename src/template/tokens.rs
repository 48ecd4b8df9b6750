//! Tokens, and all else that a template can see.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::base::{Diagnostic, Span};
use crate::yaml::{Node, hole};

/// Whether a token has a value in one cluster, and if not, why.
#[derive(Clone, Debug)]
pub enum TokenState {
    Set(Node),
    /// Switched off: a manifest that uses it is left out, and its objects are pruned.
    Off,
    /// Its value comes at deploy time, so it stays a hole in the committed bundle.
    Deferred,
    /// Optional, and without a value.
    None,
    /// Its value was refused, and the error is reported already.
    Invalid,
}

impl TokenState {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Set(_) => "set",
            Self::Off => "off",
            Self::Deferred => "deferred",
            Self::None => "none",
            Self::Invalid => "invalid",
        }
    }

    pub fn value(&self) -> Option<&Node> {
        match self {
            Self::Set(value) => Some(value),
            _ => None,
        }
    }
}

/// What decided a token's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenSource {
    BuiltIn,
    Setting,
    When,
    From,
    Default,
    Declaration,
}

impl fmt::Display for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::BuiltIn => "built in",
            Self::Setting => "helmsynth.tokens",
            Self::When => "when",
            Self::From => "from",
            Self::Default => "default",
            Self::Declaration => "declaration",
        })
    }
}

/// A name that templates can use, as one cluster has it. `span` is where its state was decided.
#[derive(Clone, Debug)]
pub struct Token {
    pub state: TokenState,
    pub origin: TokenSource,
    pub span: Span,
}

impl Token {
    pub fn new(state: TokenState, origin: TokenSource, span: &Span) -> Self {
        Self { state, origin, span: span.clone() }
    }
}

/// In no order: every hole of every cluster is looked up here.
pub type TokensByName = foldhash::HashMap<String, Token>;

/// A cluster's tokens, over those that it shares with other clusters. Clusters with the same
/// `shared` tokens have the same names among the rest.
#[derive(Debug, Default)]
pub struct Tokens {
    pub shared: Arc<TokensByName>,
    pub of_cluster: TokensByName,
}

impl Tokens {
    pub fn get(&self, name: &str) -> Option<&Token> {
        self.of_cluster.get(name).or_else(|| self.shared.get(name))
    }

    pub fn state(&self, name: &str) -> Option<&TokenState> {
        self.get(name).map(|token| &token.state)
    }

    /// All tokens, by name.
    pub fn all(&self) -> BTreeMap<&str, &Token> {
        self.shared
            .iter()
            .chain(&self.of_cluster)
            .map(|(name, token)| (name.as_str(), token))
            .collect()
    }

    pub fn undeclared(&self, name: &str, span: &Span) -> Diagnostic {
        undeclared(name, span, self.all().into_keys())
    }
}

const LITERAL: &str = "LITERAL_";

/// The text `{{NAME}}` for the name `LITERAL_NAME`, which is how a template escapes a token.
pub fn literal(name: &str) -> Option<String> {
    let name = name.strip_prefix(LITERAL).filter(|name| hole::is_token_name(name))?;
    Some(format!("{{{{{name}}}}}"))
}

pub fn undeclared<S: AsRef<str>>(
    name: &str,
    span: &Span,
    known: impl IntoIterator<Item = S>,
) -> Diagnostic {
    Diagnostic::error(format!("undeclared token `{name}`"))
        .at(span)
        .hint(format!(
            "set it in `helmsynth.tokens`, or declare it in the inputs file; to keep the braces as \
             text, write {{{{{LITERAL}{name}}}}} in a plain template or a raw block"
        ))
        .suggest(name, known)
}

/// What one cluster's templates see.
#[derive(Clone, Debug)]
pub struct Scope {
    pub tokens: Arc<Tokens>,
    /// A map of the names that only minijinja templates see.
    pub variables: Node,
}

impl Scope {
    /// A scope without tokens.
    pub fn of(variables: Node) -> Self {
        Self { tokens: Arc::default(), variables }
    }
}

/// Token names, each with the first place that uses it.
pub type Uses = BTreeMap<String, Span>;

/// The tokens that are holes in `node`.
pub fn tokens_in(node: &Node) -> Uses {
    let mut uses = Uses::new();
    for (hole, span) in node.holes() {
        for name in hole.names() {
            uses.entry(name.to_owned()).or_insert_with(|| span.clone());
        }
    }
    uses
}
