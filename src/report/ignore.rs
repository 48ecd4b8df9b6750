//! Applies `helmsynth.diff_ignore`.

use crate::config::IgnoreRule;
use crate::kube::secrets;
use crate::yaml::Node;

/// `node` less what `diff_ignore` hides of the object `id`; `None` if that is all of it.
pub fn without_ignored(node: &Node, id: &str, rules: &[IgnoreRule]) -> Option<Node> {
    fn without(node: &Node, path: &[String]) -> Option<Node> {
        let (first, rest) = path.split_first()?;
        let mut index = 0;
        let kept = node.map_children(|key, child| {
            index += 1;
            let name = key.map_or_else(|| (index - 1).to_string(), str::to_owned);
            let is_named = *first == name && !secrets::marks_siblings(node, &name);
            if first == "*" || is_named { without(child, rest) } else { Some(child.clone()) }
        });
        // A map that held only what is ignored must not differ from one that is absent.
        (!kept.is_map() || !kept.entries().is_empty()).then_some(kept)
    }
    rules
        .iter()
        .filter(|rule| rule.id.matches(id))
        .try_fold(node.clone(), |node, rule| without(&node, &rule.path))
}
