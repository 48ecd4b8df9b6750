//! Sets of an object's fields, as the server lists them for each manager in `managedFields`.

use std::collections::BTreeMap;

use crate::yaml::Node;

/// A tree of steps into an object: `f:NAME` into a map, and into a list `k:{KEYS}` or `v:VALUE`.
#[derive(Clone, Default)]
pub struct Fields {
    /// Whether this place itself is in the set, and not only places inside it.
    is_member: bool,
    inside: BTreeMap<String, Fields>,
}

impl Fields {
    /// Those of one entry of `managedFields`.
    pub fn of(entry: &Node) -> Self {
        entry.get("fieldsV1").map(Self::read).unwrap_or_default()
    }

    fn read(tree: &Node) -> Self {
        let steps = tree.entries().iter().filter(|entry| &*entry.key != ".");
        Self {
            is_member: tree.entries().is_empty() || tree.get(".").is_some(),
            inside: steps.map(|entry| (entry.key.to_string(), Self::read(&entry.value))).collect(),
        }
    }

    /// The one field that these keys of maps lead to.
    pub fn at(keys: &[&str]) -> Self {
        keys.iter().rfold(Self { is_member: true, ..Self::default() }, |inner, key| Self {
            is_member: false,
            inside: [(format!("f:{key}"), inner)].into(),
        })
    }

    pub fn has(&self, keys: &[&str]) -> bool {
        let found = keys.iter().try_fold(self, |set, key| set.field(key));
        found.is_some_and(|set| set.is_member)
    }

    /// The keys that it has of the top-level map `name`.
    pub fn keys_of(&self, name: &str) -> impl Iterator<Item = &str> {
        let steps = self.field(name).into_iter().flat_map(|map| map.inside.keys());
        steps.filter_map(|step| step.strip_prefix("f:"))
    }

    pub fn add(&mut self, other: Self) {
        self.is_member |= other.is_member;
        for (step, inner) in other.inside {
            self.inside.entry(step).or_default().add(inner);
        }
    }

    /// `node` after the manager of these fields has given them up. `kept` are the fields that other
    /// managers still own.
    pub fn removed_from(&self, node: &Node, kept: &Self) -> Node {
        let nothing = Self::default();
        node.map_children(|key, child| {
            let [given_up, held] =
                [self, kept].map(|set| key.map_or_else(|| set.item(child), |key| set.field(key)));
            let Some(given_up) = given_up else { return Some(child.clone()) };
            // A field stays if someone owns any part of it. A list item stays only if someone owns
            // the item itself.
            let goes = match key {
                Some(_) => held.is_none(),
                None => given_up.is_member && !held.is_some_and(|held| held.is_member),
            };
            (!goes).then(|| given_up.removed_from(child, held.unwrap_or(&nothing)))
        })
    }

    fn field(&self, key: &str) -> Option<&Self> {
        self.inside.get(&format!("f:{key}"))
    }

    fn item(&self, item: &Node) -> Option<&Self> {
        let leads_to_item = |step: &str| {
            let (form, json) = step.split_once(':')?;
            let value = Node::from(&serde_json::from_str::<serde_json::Value>(json).ok()?);
            Some(match form {
                "k" => value.entries().iter().all(|key| item.get(&key.key) == Some(&key.value)),
                "v" => value == *item,
                _ => false,
            })
        };
        self.inside.iter().find(|(step, _)| leads_to_item(step) == Some(true)).map(|(_, set)| set)
    }
}
