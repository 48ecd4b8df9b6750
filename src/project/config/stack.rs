//! Layers of the context, and how they merge.

use crate::yaml::{Entry, Node, Value};

/// One source of the context, such as a file, an override or a `-c`.
#[derive(Clone, Debug)]
pub struct Layer {
    /// What `explain` calls it.
    pub name: &'static str,
    pub node: Node,
}

/// Some layers, lowest first, and their merge.
#[derive(Clone)]
pub struct Stack {
    pub layers: Vec<Layer>,
    pub merged: Node,
}

impl Stack {
    pub fn push(&mut self, name: &'static str, node: Node) {
        self.push_without(name, node, None);
    }

    /// Adds a layer, of which the key at `left_out` stays out of the merge.
    pub fn push_without(&mut self, name: &'static str, node: Node, left_out: Option<&[&str]>) {
        let node = respelt(node, &self.merged);
        let top = left_out.map_or_else(|| node.clone(), |path| node.without(path));
        self.merged = self.merged.merged(&top).with_span(&self.merged.span);
        self.layers.push(Layer { name, node });
    }
}

/// What a merge of `layers`, lowest first, would have at `path`, without the cost of merging.
/// Of a map it gives only the top layer's part.
pub fn value_in<'a>(
    layers: impl DoubleEndedIterator<Item = &'a Node>,
    path: &[&str],
) -> Option<&'a Node> {
    'layers: for mut node in layers.rev() {
        for key in path {
            match node.get(key) {
                Some(child) => node = child,
                None if node.is_map() => continue 'layers,
                None => return None,
            }
        }
        return Some(node);
    }
    None
}

/// A key of `helm` in the spelling by which it is compared.
pub fn dashed(key: &str) -> String {
    key.replace('_', "-")
}

/// `layer` with its `helm` keys spelt as `below` spells them, so that `a-b` merges over `a_b`.
fn respelt(layer: Node, below: &Node) -> Node {
    let (Some(helm), Some(lower)) = (layer.get("helm"), below.get("helm")) else { return layer };
    let spelling = |entry: &Entry| {
        let mut others = lower.entries().iter().map(|other| &other.key);
        others.find(|key| helm.get(key).is_none() && dashed(key) == dashed(&entry.key)).cloned()
    };
    if helm.entries().iter().all(|entry| spelling(entry).is_none()) {
        return layer;
    }
    let entries = helm.entries().iter().map(|entry| Entry {
        key: spelling(entry).unwrap_or_else(|| entry.key.clone()),
        ..entry.clone()
    });
    let helm = Node::new(Value::Map(entries.collect()), &helm.span);
    layer.map_children(|key, node| Some(if key == Some("helm") { &helm } else { node }.clone()))
}
