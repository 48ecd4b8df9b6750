//! Applies `helmsynth.diff_ignore`.

use crate::kube::IdGlob;
use crate::redact;
use crate::yaml::Node;

/// Two states of the object `id`, less what `diff_ignore` hides; `null` if that is all of it.
pub fn without_ignored(states: [&Node; 2], id: &str, rules: &[IgnoreRule]) -> [Node; 2] {
    let rules = rules.iter().filter(|rule| rule.id.matches(id));
    rules.fold(states.map(Node::clone), |[old, new], rule| {
        [without(&old, Some(&new), &rule.path), without(&new, Some(&old), &rule.path)]
            .map(Option::unwrap_or_default)
    })
}

/// `node` less what `path` leads to. `other` stands in its place in the other state.
fn without(node: &Node, other: Option<&Node>, path: &[String]) -> Option<Node> {
    let (first, rest) = path.split_first()?;
    let mut index = 0;
    Some(node.map_children(|key, child| {
        index += 1;
        let name = key.map_or_else(|| (index - 1).to_string(), str::to_owned);
        if first != "*" && (*first != name || redact::marks_siblings(node, &name)) {
            return Some(child.clone());
        }
        let twin = other.and_then(|other| other.get(&name).or(other.items().get(index - 1)));
        let kept = without(child, twin, rest)?;
        // Drop a map that held only ignored keys, so that it equals an absent one. Keep a map that
        // was written empty, since that can mean "allow all". Keep every list item too.
        let was_emptied =
            key.is_some() && kept.is_map() && child.has_children() && !kept.has_children();
        (!was_emptied || twin.is_some()).then_some(kept)
    }))
}

/// One item of `helmsynth.diff_ignore`: a field of some objects that `diff` and `drift` overlook.
#[derive(Clone)]
pub struct IgnoreRule {
    pub id: IdGlob,
    /// The keys of a JSON pointer; `*` is any one.
    pub path: Vec<String>,
}

impl IgnoreRule {
    /// Whether it hides all of the object `id`.
    pub fn hides_whole(&self, id: &str) -> bool {
        self.path.is_empty() && self.id.matches(id)
    }
}
