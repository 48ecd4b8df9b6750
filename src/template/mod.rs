//! Holes, plain and minijinja templates, and expressions.

mod code;
mod engine;
mod errors;
mod expression;
mod fill;
mod filters;
mod guard;
mod jinja;
mod library;
mod off;
mod scan;
mod tokens;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use expression::{Expression, Variables};
pub use fill::{fill_tokens, mark_strings};
pub use library::Library;
pub use tokens::{Origin, Scope, State, Token, Tokens, undeclared};

use crate::diagnostic::{Diagnostics, Result, Source, Span};
use crate::yaml::{self, Budget, Node};

/// Token names, each with the first place that uses it.
pub type Uses = BTreeMap<String, Span>;

/// A template, parsed once for all regions.
pub struct Template {
    pub tokens: Uses,
    /// The dotted paths below `context` that it reads; an empty one is all of it.
    pub context_paths: Vec<String>,
    pub pieces: Vec<Piece>,
}

/// The least that renders alone: one document of a plain template, or all of a minijinja one.
pub struct Piece {
    /// The tokens and variables that the result depends on; `None` if that cannot be known.
    inputs: Option<BTreeSet<String>>,
    body: Body,
}

enum Body {
    Plain(Node),
    Jinja(jinja::Entry),
}

pub fn tokens_in(node: &Node) -> Uses {
    let mut uses = Uses::new();
    for (hole, span) in node.holes() {
        for name in hole.names() {
            uses.entry(name.to_owned()).or_insert_with(|| span.clone());
        }
    }
    uses
}

impl Template {
    pub fn plain(source: &Arc<Source>) -> Result<Self> {
        let documents = yaml::read_template(source, |_| true)?;
        let mut tokens = Uses::new();
        let mut pieces = Vec::new();
        for document in documents {
            let own = tokens_in(&document);
            pieces.push(Piece {
                inputs: Some(own.keys().cloned().collect()),
                body: Body::Plain(document),
            });
            for (name, span) in own {
                tokens.entry(name).or_insert(span);
            }
        }
        Ok(Self { tokens, context_paths: Vec::new(), pieces })
    }

    /// The tokens that switch this template off.
    pub fn off_tokens(&self, tokens: &Tokens) -> Vec<String> {
        let is_off = |name: &&String| matches!(tokens.state(name), Some(State::Off));
        self.tokens.keys().filter(is_off).cloned().collect()
    }

    pub fn has_invalid_token(&self, tokens: &Tokens) -> bool {
        self.tokens.keys().any(|name| matches!(tokens.state(name), Some(State::Invalid)))
    }

    /// The documents of a plain template, unfilled.
    pub fn plain_documents(&self) -> impl Iterator<Item = &Node> {
        self.pieces.iter().filter_map(|piece| match &piece.body {
            Body::Plain(document) => Some(document),
            Body::Jinja(_) => None,
        })
    }
}

impl Piece {
    /// Equal keys mean equal results, so that regions can share one rendering.
    pub fn key(&self, scope: &Scope, off: bool) -> Option<Vec<u8>> {
        let mut key = vec![u8::from(off)];
        scope.fingerprint(self.inputs.as_ref()?, &mut key);
        Some(key)
    }

    /// The filled documents; none if there is a fault. An `off` piece is wanted only for its ids.
    pub fn render(
        &self,
        scope: &Scope,
        off: bool,
        budget: &mut Budget,
        faults: &mut Diagnostics,
    ) -> Vec<Node> {
        let mut own = Diagnostics::default();
        let mut inputs = self.inputs.iter().flatten();
        // An invalid token has had its error; what follows from it would be noise.
        let invalid = inputs.any(|name| matches!(scope.tokens.state(name), Some(State::Invalid)));
        let documents = match &self.body {
            Body::Plain(document) => {
                vec![fill_tokens(document, &scope.tokens, off, budget, &mut own)]
            }
            Body::Jinja(_) if invalid => Vec::new(),
            Body::Jinja(entry) => entry.render(scope, off, budget, &mut own),
        };
        let failed = invalid || own.has_errors();
        faults.extend(own);
        if failed { Vec::new() } else { documents }
    }
}
