//! Records what a render reads, so that clusters with the same inputs can share its result.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::{Scope, Token, TokenState, TokensByName, lookup};
use crate::base::{Diagnostic, Span};
use crate::yaml::Node;

/// A variable's name, and the keys that lead down from it.
pub type KeyPath = Vec<Arc<str>>;

/// What one lookup found.
#[derive(Clone)]
pub(super) enum LookupResult {
    Nothing,
    /// A map. Only the keys that have their own records were read.
    Map,
    Whole(Node),
}

/// Every lookup of one render. A render in a scope where they all [hold](Self::hold_in) would
/// take the same steps, and so give the same result.
#[derive(Clone, Default)]
pub struct Reads {
    /// The tokens that the cluster shares with others, and where it has them from.
    shared_tokens: HashMap<String, Option<TokenState>>,
    shared: Arc<TokensByName>,
    own_tokens: HashMap<String, Option<TokenState>>,
    pub(super) variables: BTreeMap<KeyPath, LookupResult>,
    /// The lookups that found nothing, in their order.
    pub(super) misses: Vec<KeyPath>,
}

impl Reads {
    pub fn hold_in(&self, scope: &Scope) -> bool {
        let token_holds =
            |(name, then): (&String, &Option<TokenState>)| match (then, scope.tokens.state(name)) {
                (Some(TokenState::Set(then)), Some(TokenState::Set(now))) => then.is_identical(now),
                (then, now) => then.as_ref().map(TokenState::name) == now.map(TokenState::name),
            };
        let variable_holds = |(path, then): (&KeyPath, &LookupResult)| match (
            then,
            path.iter().try_fold(&scope.variables, |node, key| lookup::get(node, key)),
        ) {
            (LookupResult::Nothing, None) => true,
            (LookupResult::Map, Some(now)) => now.is_map(),
            (LookupResult::Whole(then), Some(now)) => then.is_identical(now),
            _ => false,
        };
        let shares_the_rest = || Arc::ptr_eq(&self.shared, &scope.tokens.shared);
        self.own_tokens.iter().all(token_holds)
            && (shares_the_rest() || self.shared_tokens.iter().all(token_holds))
            && self.variables.iter().all(variable_holds)
    }

    /// The dotted path of a value that was read and passes `test`, and that value.
    pub(super) fn find(&self, test: impl Fn(&Node) -> bool) -> Option<(String, Node)> {
        let mut first = None;
        for (path, found) in &self.variables {
            let LookupResult::Whole(whole) = found else { continue };
            whole.walk(&mut |keys, node| {
                if first.is_none() && test(node) {
                    let all = path.iter().map(|key| &**key).chain(keys.iter().copied());
                    first = Some((all.collect::<Vec<_>>().join("."), node.clone()));
                }
            });
        }
        first
    }
}

/// A scope that records every lookup. Rendering gets this and never the scope itself, so that it
/// cannot depend on anything that is not in the record.
#[derive(Clone)]
pub struct ScopeReader {
    scope: Scope,
    reads: Arc<Mutex<Reads>>,
}

impl ScopeReader {
    pub fn new(scope: &Scope) -> Self {
        let reads = Reads { shared: scope.tokens.shared.clone(), ..Reads::default() };
        Self { scope: scope.clone(), reads: Arc::new(reads.into()) }
    }

    pub fn reads(&self) -> MutexGuard<'_, Reads> {
        self.reads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn token(&self, name: &str) -> Option<&Token> {
        let (token, mut reads) = (self.scope.tokens.get(name), self.reads());
        let is_shared = token.is_some() && !self.scope.tokens.of_cluster.contains_key(name);
        let tokens = if is_shared { &mut reads.shared_tokens } else { &mut reads.own_tokens };
        if !tokens.contains_key(name) {
            tokens.insert(name.to_owned(), token.map(|token| token.state.clone()));
        }
        token
    }

    pub fn state(&self, name: &str) -> Option<&TokenState> {
        self.token(name).map(|token| &token.state)
    }

    pub fn undeclared(&self, name: &str, span: &Span) -> Diagnostic {
        self.scope.tokens.undeclared(name, span)
    }

    /// The variables, for a caller that records what it takes of them with [`Self::note`].
    pub(super) fn variables(&self) -> &Node {
        &self.scope.variables
    }

    pub(super) fn note(&self, path: &KeyPath, found: LookupResult) {
        let mut reads = self.reads();
        match (reads.variables.get(path), &found) {
            (Some(LookupResult::Map), LookupResult::Whole(_)) | (None, _) => {}
            _ => return,
        }
        if matches!(found, LookupResult::Nothing) {
            reads.misses.push(path.clone());
        }
        reads.variables.insert(path.clone(), found);
    }
}
