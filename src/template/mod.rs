//! Holes, plain and minijinja templates, and expressions.
//!
//! What minijinja code names comes from minijinja's parser (`outline.rs`), and what it reads from a
//! record of the run (`reads.rs`). Nothing here searches the text of the code.

mod engine;
mod errors;
mod expression;
mod files;
mod fill;
mod filters;
mod guard;
mod hooks;
mod jinja;
mod library;
mod lookup;
mod off;
mod outline;
mod printed;
mod reads;
mod rewrite;
mod switch;
mod syntax;
mod tokens;
mod toyaml;
mod turns;
pub mod unfilled;
mod unknown;
mod values;
mod yaml_blocks;

use std::sync::Arc;

pub use expression::{Evaluation, Expression};
pub use files::{FileReader, FileTexts};
pub use fill::{fill_tokens, mark_strings};
use jinja::JinjaTemplate;
pub use library::Library;
pub use reads::{Reads, ScopeReader};
pub use tokens::{
    Scope, Token, TokenSource, TokenState, Tokens, TokensByName, Uses, tokens_in, undeclared,
};

use crate::base::{Diagnostics, Result, Source, Span};
use crate::yaml::{self, Budget, Node, hole};

/// A template, parsed once for all clusters.
pub struct Template {
    pub tokens: Uses,
    /// The dotted paths below `context` that it reads; an empty one is all of it.
    pub context_paths: Vec<String>,
    /// Each dotted path that its minijinja code takes from outside, with every place that names it.
    pub named: Vec<(String, Span)>,
    pub pieces: Vec<Piece>,
    /// Whether it has no minijinja tags, and so gives the same documents whatever the settings.
    pub is_static: bool,
}

/// The smallest part that renders by itself: one document of a plain template, or a whole minijinja
/// template.
pub struct Piece {
    tokens: Vec<String>,
    body: Body,
}

enum Body {
    Plain(Node),
    Jinja(JinjaTemplate),
}

impl Template {
    pub fn plain(source: &Arc<Source>) -> Result<Self> {
        Ok(Self::of_documents(yaml::read_template(source, |_| true)?))
    }

    /// A plain template of documents that have been parsed already.
    pub fn of_documents(documents: Vec<Node>) -> Self {
        let mut tokens = Uses::new();
        let mut pieces = Vec::new();
        for document in documents {
            let uses = tokens_in(&document);
            pieces.push(Piece {
                tokens: uses.keys().cloned().collect(),
                body: Body::Plain(document),
            });
            for (name, span) in uses {
                tokens.entry(name).or_insert(span);
            }
        }
        Self { tokens, context_paths: Vec::new(), named: Vec::new(), pieces, is_static: true }
    }

    /// The file `name` of a library, if it has one.
    pub fn jinja(library: &Arc<Library>, name: &str) -> Option<Self> {
        let files = library.reach(name);
        let (mut variables, mut raw, mut context_paths) = (Uses::new(), Uses::new(), Vec::new());
        let mut named = Vec::new();
        for file in &files {
            for (path, range) in file.outline.paths.iter().chain(&file.outline.raw_tokens) {
                named.push((path.clone(), file.source.span(range.clone())));
            }
            for (path, range) in &file.outline.paths {
                let (root, rest) = path.split_once('.').unwrap_or((path, ""));
                if root == "context" {
                    context_paths.push(rest.to_owned());
                } else if hole::is_token_name(root) {
                    variables
                        .entry(root.to_owned())
                        .or_insert_with(|| file.source.span(range.clone()));
                }
            }
            for (name, range) in &file.outline.raw_tokens {
                raw.entry(name.clone()).or_insert_with(|| file.source.span(range.clone()));
            }
        }
        let tokens: Uses = raw.into_iter().chain(variables.clone()).collect();
        let main_file = files.first()?;
        let (start, is_static) = (main_file.source.span(0..0), main_file.outline.tags.is_empty());
        let body = JinjaTemplate {
            library: library.clone(),
            name: name.to_owned(),
            start,
            variables,
            first: Default::default(),
        };
        let pieces =
            vec![Piece { tokens: tokens.keys().cloned().collect(), body: Body::Jinja(body) }];
        Some(Self { tokens, context_paths, named, pieces, is_static })
    }

    /// The tokens that switch this template off.
    pub fn off_tokens(&self, tokens: &Tokens) -> Vec<String> {
        let is_off = |name: &&String| matches!(tokens.state(name), Some(TokenState::Off));
        self.tokens.keys().filter(is_off).cloned().collect()
    }

    pub fn has_invalid_token(&self, tokens: &Tokens) -> bool {
        self.tokens.keys().any(|name| matches!(tokens.state(name), Some(TokenState::Invalid)))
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
    /// An invalid token has had its error; what follows from it would be noise.
    fn has_invalid_token(&self, reader: &ScopeReader) -> bool {
        self.tokens.iter().any(|name| matches!(reader.state(name), Some(TokenState::Invalid)))
    }

    /// The filled documents; none if there is a fault.
    pub fn render(
        &self,
        reader: &ScopeReader,
        budget: &mut Budget,
        faults: &mut Diagnostics,
    ) -> Vec<Node> {
        let mut piece_faults = Diagnostics::default();
        let invalid = self.has_invalid_token(reader);
        let documents = match &self.body {
            Body::Plain(document) => {
                vec![fill_tokens(document, reader, false, budget, &mut piece_faults)]
            }
            Body::Jinja(_) if invalid => Vec::new(),
            Body::Jinja(template) => template.render(reader, budget, &mut piece_faults),
        };
        let failed = invalid || piece_faults.has_errors();
        faults.extend(piece_faults);
        if failed { Vec::new() } else { documents }
    }

    /// Renders a template that is off, once for each combination of branches that an off token
    /// could pick. Whatever depends on an off token is a hole. The first result treats off tokens
    /// as empty.
    pub fn render_off(
        &self,
        reader: &ScopeReader,
        faults: &mut Diagnostics,
    ) -> Result<Vec<Vec<Node>>> {
        match &self.body {
            _ if self.has_invalid_token(reader) => Ok(Vec::new()),
            Body::Jinja(template) => template.render_off(reader, faults),
            Body::Plain(document) => {
                let mut found = Diagnostics::default();
                let filled =
                    fill_tokens(document, reader, true, &mut Budget::default(), &mut found);
                found.or(vec![vec![filled]])
            }
        }
    }
}
