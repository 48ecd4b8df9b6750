//! Places in a tree, by the keys and list positions that lead there.

use super::Node;

/// Keys of maps, and positions in lists as numbers.
pub type Path = Vec<String>;

impl Node {
    pub fn at_path(&self, path: &[String]) -> Option<&Node> {
        path.iter().try_fold(self, |node, step| {
            node.get(step).or_else(|| node.items().get(step.parse::<usize>().ok()?))
        })
    }

    /// A copy with `value` in place of what is at `path`; with `None`, without it.
    pub fn replaced(&self, path: &[String], value: Option<&Node>) -> Node {
        let Some((first, rest)) = path.split_first() else {
            return value.cloned().unwrap_or_default();
        };
        let mut position = 0;
        self.map_children(|key, child| {
            position += 1;
            match key.map_or_else(|| first.parse() == Ok(position - 1), |key| key == first) {
                true if rest.is_empty() => value.cloned(),
                true => Some(child.replaced(rest, value)),
                false => Some(child.clone()),
            }
        })
    }

    /// The deepest places in this tree at which `other` has something else, or nothing.
    pub fn places_unlike(&self, other: &Node) -> Vec<Path> {
        fn compare(node: &Node, other: Option<&Node>, path: &mut Path, found: &mut Vec<Path>) {
            let mut descend = |step: String, child: &Node, other: Option<&Node>| {
                path.push(step);
                compare(child, other, path, found);
                path.pop();
            };
            match other {
                Some(other) if node == other => {}
                Some(other) if node.is_map() && other.is_map() => {
                    let others = other.index();
                    for entry in node.entries() {
                        descend(
                            entry.key.to_string(),
                            &entry.value,
                            others.get(&*entry.key).copied(),
                        );
                    }
                }
                Some(other)
                    if node.is_list()
                        && node.items().len() == other.items().len()
                        && other.is_list() =>
                {
                    for (position, (item, other)) in
                        node.items().iter().zip(other.items()).enumerate()
                    {
                        descend(position.to_string(), item, Some(other));
                    }
                }
                _ => found.push(path.clone()),
            }
        }
        let mut found = Vec::new();
        compare(self, Some(other), &mut Vec::new(), &mut found);
        found
    }
}
