//! Dotted paths as people type them.

use crate::yaml::Node;

/// The node at a dotted path, whose keys may hold dots themselves and whose numbers index lists.
pub fn lookup<'a>(node: &'a Node, path: &str) -> Option<&'a Node> {
    if path.is_empty() {
        return Some(node);
    }
    let ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
    ends.into_iter().find_map(|end| {
        let key = &path[..end];
        let child = node.get(key).or_else(|| node.items().get(key.parse::<usize>().ok()?))?;
        lookup(child, path.get(end + 1..).unwrap_or(""))
    })
}

/// The paths one level below the longest part of `path` that exists.
pub fn neighbours(root: &Node, prefix: &str, path: &str) -> Vec<String> {
    let mut parents = path.rmatch_indices('.').map(|(at, _)| at + 1).chain([0]);
    let found =
        parents.find_map(|end| Some((end, lookup(root, path[..end].trim_end_matches('.'))?)));
    let (end, parent) = found.unwrap_or((0, root));
    let rest = path[end..].find('.').map_or("", |at| &path[end + at..]);
    parent
        .entries()
        .iter()
        .map(|entry| format!("{prefix}{}{}{rest}", &path[..end], entry.key))
        .collect()
}

/// Whether one path leads to the other.
pub fn overlap(a: &str, b: &str) -> bool {
    a.split('.').filter(|key| !key.is_empty()).zip(b.split('.')).all(|(a, b)| a == b)
}
