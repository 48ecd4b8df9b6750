//! Keeps deferred values out of a report: the given ones, and the older ones that are live.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::diagnostic::mask::MASK;
use crate::diagnostic::words;
use crate::kube::secrets::Secrecy;
use crate::yaml::{Entry, Node, Value};

/// A shorter value turns up inside other text by chance.
const DISTINCTIVE: usize = 6;

/// Longest first, so that one value inside another leaves nothing of the other.
type Texts = BTreeSet<(Reverse<usize>, String)>;

#[derive(Default)]
pub struct Secrets {
    deferred: Texts,
    /// The Secret data and credentials that the bundle holds as they are.
    literals: Texts,
}

fn add(texts: &mut Texts, value: &Node) {
    value.walk(&mut |_, node| {
        if node.as_str().is_some() || node.as_number().is_some() {
            // The server quotes values as Go does, which is close to JSON, or as Go's JSON.
            let json = node.json().trim_matches('"').to_owned();
            let go = json.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
            // `stringData` reaches admission control as `data`.
            let forms = [STANDARD.encode(node.text()), node.text(), json, go];
            texts.extend(
                forms
                    .into_iter()
                    .filter(|form| !form.is_empty())
                    .map(|form| (Reverse(form.len()), form)),
            );
        }
    });
}

impl Secrets {
    /// What a report would mask of a live object: Secret data, and older deferred values.
    pub fn of_live(template: &Node, live: &Node) -> Self {
        let mut secrets = Self::default();
        let masked = Secrecy::Public.masked(&secrets.side(Some(template), live, None, "live"));
        let mut shown = BTreeSet::new();
        masked.walk(&mut |_, node| shown.extend(node.as_str()));
        live.walk(&mut |_, node| {
            if node.as_str().is_some_and(|text| !shown.contains(text)) {
                secrets.add_literal(node);
            }
        });
        secrets
    }

    pub fn add_deferred(&mut self, value: &Node) {
        add(&mut self.deferred, value);
    }

    pub fn add_literal(&mut self, value: &Node) {
        add(&mut self.literals, value);
    }

    /// A message of the server's, which may quote what it was sent.
    pub fn scrub(&self, message: &str) -> String {
        self.deferred.union(&self.literals).fold(message.to_owned(), |message, (_, secret)| {
            if secret.len() < DISTINCTIVE {
                words::replace_word(&message, secret, MASK)
            } else {
                message.replace(secret, MASK)
            }
        })
    }

    /// The two trees with every deferred value masked, and marked where it differs.
    pub fn conceal(&self, template: &Node, live: &Node, deployed: &Node) -> [Node; 2] {
        if self.deferred.is_empty() {
            return [live.clone(), deployed.clone()];
        }
        [
            self.side(Some(template), live, Some(deployed), "live"),
            self.side(Some(template), deployed, Some(live), "new"),
        ]
    }

    fn reveals(&self, text: &str) -> bool {
        self.deferred.iter().any(|(_, secret)| secret.len() >= DISTINCTIVE && text.contains(secret))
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
        // Items without names may have moved, so any that the template lacks could be a hole's.
        let items = template.map_or(&[][..], Node::items);
        let any_hole = all_holes(items.iter().filter(|item| !item.holes().is_empty()));
        let others = other.map_or(&[][..], Node::items);
        let mut index = 0;
        node.map_children(|_, item| {
            index += 1;
            let name = item.get("name");
            // Names can repeat: a volume may be mounted twice.
            let is_namesake = |own: &&Node| name.is_some() && own.get("name") == name;
            let guide = all_holes(items.iter().filter(is_namesake))
                .or_else(|| items.iter().find(|own| *own == item).cloned())
                .or(any_hole.clone());
            let in_place = others.get(index - 1);
            let twin = (others.iter().find(|own| *own == item))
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
        return b.merged(&a.map_children(|key, own| {
            Some(b.get(key?).map_or(own.clone(), |other| holes_of(own, other)))
        }));
    }
    if a.is_list() && b.is_list() {
        return Value::List([a.items(), b.items()].concat().into()).into();
    }
    if b.holes().is_empty() || a.as_hole().is_some() { a.clone() } else { b.clone() }
}
