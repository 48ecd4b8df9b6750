//! The texts that a chart got in place of deferred tokens, and where they may have landed.

use std::sync::Arc;

use crate::base::words;
use crate::yaml::{Hole, Node, Value};

/// The shortest stand-in to look for inside other text. A shorter one matches by chance, as `1`
/// does in `v1`.
const DISTINCTIVE: usize = 4;

/// The stand-ins of one render. A fault in a value that holds one is not reported, because the real
/// value may be fine.
#[derive(Clone, Default)]
pub struct StandIns(pub Vec<String>);

impl StandIns {
    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|stand_in| match stand_in.len() >= DISTINCTIVE {
            true => text.contains(stand_in),
            false => words::replace_word(text, stand_in, "") != text,
        })
    }

    /// `node` with a hole for each scalar and key that one went into.
    pub(super) fn reopened(&self, node: &Node) -> Node {
        if self.0.is_empty() {
            return node.clone();
        }
        let is_open = match node.is_map() || node.is_list() {
            true => node.entries().iter().any(|entry| self.are_in(&entry.key)),
            false => self.are_in(&node.text()),
        };
        if is_open {
            let hole = Hole { bare: false, parts: Vec::new() };
            return Node::new(Value::Hole(Arc::new(hole)), &node.span);
        }
        node.map_children(|_, child| Some(self.reopened(child)))
    }
}
