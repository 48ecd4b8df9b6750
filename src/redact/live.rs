//! Keeps deferred values out of a report: today's, and the older ones that live objects still hold.

use std::collections::BTreeSet;

use super::position::Secrecy;
use super::redacted::MASK;
use super::secrets::{DISTINCTIVE, Secrets};
use crate::yaml::{Entry, Node, Value};

/// The deploy-time values of one cluster. A live object may hold older values that we do not know.
/// We find those by their place: wherever the committed bundle has a hole.
#[derive(Default)]
pub struct Deferred(Option<Secrets>);

impl Deferred {
    /// Adds `value` here and to `secrets`. If it is a map, its keys are secret too.
    pub fn add(&mut self, value: &Node, secrets: &mut Secrets) {
        for secrets in [self.0.get_or_insert_default(), secrets] {
            secrets.add(value);
            value.walk(&mut |_, node| {
                node.entries().iter().for_each(|entry| secrets.add_text(&entry.key))
            });
        }
    }

    /// What a report would mask of a live object: Secret data, and older deferred values.
    pub fn secrets_of_live(template: &Node, live: &Node) -> Secrets {
        let mut secrets = Secrets::default();
        let concealed = Self::default().side(Some(template), live, None, "live");
        let masked = secrets.value(Secrecy::Public, &concealed);
        let mut shown = BTreeSet::new();
        masked.walk(&mut |keys, node| {
            shown.extend(node.as_str().into_iter().chain(keys.last().copied()))
        });
        live.walk(&mut |keys, node| {
            let texts = node.as_str().into_iter().chain(keys.last().copied());
            texts.filter(|text| !shown.contains(text)).for_each(|text| secrets.add_text(text));
        });
        secrets
    }

    /// The two trees with every deferred value masked, and marked where it differs.
    pub fn conceal(&self, template: &Node, live: &Node, deployed: &Node) -> [Node; 2] {
        if self.0.is_none() {
            return [live.clone(), deployed.clone()];
        }
        [
            self.side(Some(template), live, Some(deployed), "live"),
            self.side(Some(template), deployed, Some(live), "new"),
        ]
    }

    fn reveals(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|secrets| !secrets.known_ranges(text, DISTINCTIVE).is_empty())
    }

    /// `node` masked, where `template` and `other` are what stands in its place in those trees.
    fn side(
        &self,
        template: Option<&Node>,
        node: &Node,
        other: Option<&Node>,
        label: &str,
    ) -> Node {
        let masked = || {
            if other == Some(node) {
                MASK.into()
            } else {
                Node::from(&*format!("{MASK} ({label})"))
            }
        };
        let has_deferred_key = template.is_some_and(Node::has_key_hole);
        if template.and_then(Node::as_hole).is_some()
            || has_deferred_key
            || node.as_str().is_some_and(|text| self.reveals(text))
        {
            return masked();
        }
        if node.is_map() {
            let conceal = |entry: &Entry| {
                let [template, other] = [template, other].map(|map| map?.get(&entry.key));
                Entry { value: self.side(template, &entry.value, other, label), ..entry.clone() }
            };
            return Value::Map(node.entries().iter().map(conceal).collect()).into();
        }
        // Items without names may have moved. So any item that the template lacks could be a
        // deferred value.
        let items = template.map_or(&[][..], Node::items);
        let any_hole = all_holes(items.iter().filter(|item| !item.holes().is_empty()));
        let others = other.map_or(&[][..], Node::items);
        let mut index = 0;
        node.map_children(|_, item| {
            index += 1;
            let name = item.get("name");
            // Names can repeat: a volume may be mounted twice.
            let is_namesake = |candidate: &&Node| name.is_some() && candidate.get("name") == name;
            let guide = all_holes(items.iter().filter(is_namesake))
                .or_else(|| items.iter().find(|other| *other == item).cloned())
                .or(any_hole.clone());
            let in_place = others.get(index - 1);
            let twin = (others.iter().find(|candidate| *candidate == item))
                .or(in_place.filter(is_namesake))
                .or_else(|| others.iter().find(is_namesake))
                .or(in_place);
            Some(self.side(guide.as_ref(), item, twin, label))
        })
    }
}

fn all_holes<'a>(trees: impl Iterator<Item = &'a Node>) -> Option<Node> {
    trees.cloned().reduce(|all, tree| holes_of(&all, &tree))
}

/// A tree with a hole wherever `a` or `b` has one.
fn holes_of(a: &Node, b: &Node) -> Node {
    if a.is_map() && b.is_map() {
        return b.merged(&a.map_children(|key, child| {
            Some(b.get(key?).map_or(child.clone(), |other| holes_of(child, other)))
        }));
    }
    if a.is_list() && b.is_list() {
        return Value::List([a.items(), b.items()].concat().into()).into();
    }
    if b.holes().is_empty() || a.as_hole().is_some() { a.clone() } else { b.clone() }
}
