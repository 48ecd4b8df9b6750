//! How a release is hydrated: committed as plain objects in place of a chart.

use crate::base::Span;
use crate::yaml::Node;

/// How a release with `hydrate: true` becomes objects of our own.
#[derive(Clone)]
pub struct Hydration {
    /// The place of `hydrate`.
    pub span: Span,
    /// `None` if a hook is an error.
    pub hooks: Option<Hooks>,
    pub patches: Vec<Patch>,
}

/// What becomes of a hydrated chart's hooks, which no Helm will run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hooks {
    Skip,
    /// For Argo CD, which runs them.
    Keep,
}

/// One item of `patches`. Both parts may hold tokens.
#[derive(Clone)]
pub struct Patch {
    /// A map of some of [`Patch::TARGET_KEYS`].
    pub target: Node,
    /// A map is a strategic merge, and a list is RFC 6902.
    pub patch: Node,
}

impl Patch {
    /// In the order of an object's id.
    pub const TARGET_KEYS: [&str; 5] = ["group", "version", "kind", "namespace", "name"];

    /// A copy with `change` applied to both parts.
    pub fn map(&self, mut change: impl FnMut(&Node) -> Node) -> Self {
        Self { target: change(&self.target), patch: change(&self.patch) }
    }
}
