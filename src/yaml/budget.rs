//! Holds a tree to the limits as it grows.

use super::{Node, Value};
use crate::base::{Diagnostic, limits};

/// Counts the nodes and bytes of a tree, because aliases and holes can multiply a small input.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    nodes: usize,
    bytes: usize,
}

impl Budget {
    /// Counts one node, `depth` levels down, with `bytes` of text.
    pub fn spend(&mut self, depth: usize, bytes: usize) -> Result<(), Diagnostic> {
        self.nodes += 1;
        self.bytes += bytes;
        let excess = if depth > limits::NESTING {
            format!("{} levels of nesting", limits::NESTING)
        } else if self.nodes > limits::NODES {
            format!("{} values", limits::NODES)
        } else if self.bytes > limits::FILE_BYTES {
            format!("{} MiB of text", limits::FILE_BYTES / limits::MIB)
        } else {
            return Ok(());
        };
        Err(Diagnostic::over_limit(format!("this expands past the limit of {excess}")))
    }

    /// Counts all that `other` has counted.
    pub fn add(&mut self, other: Budget) -> Result<(), Diagnostic> {
        self.nodes += other.nodes;
        self.spend(0, other.bytes)
    }

    /// Counts all of `node`.
    pub fn spend_tree(&mut self, depth: usize, node: &Node) -> Result<(), Diagnostic> {
        let bytes = match &node.value {
            Value::Str(text) => text.len(),
            Value::Hole(hole) => hole.to_string().len(),
            _ => 0,
        };
        self.spend(depth, bytes)?;
        node.items().iter().try_for_each(|item| self.spend_tree(depth + 1, item))?;
        node.entries().iter().try_for_each(|entry| {
            self.bytes += entry.key.len();
            self.spend_tree(depth + 1, &entry.value)
        })
    }
}
