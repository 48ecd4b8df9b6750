//! Keeps deferred values out of a report: the given ones, and the older ones that are live.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::diagnostic::mask::MASK;
use crate::diagnostic::words;
use crate::report::masker::text;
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
            // The server quotes values as Go does, which is close to JSON.
            let forms = [text(node), node.json().trim_matches('"').to_owned()];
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
    pub fn add_deferred(&mut self, value: &Node) {
        add(&mut self.deferred, value);
    }

    pub fn add_literal(&mut self, value: &Node) {
        add(&mut self.literals, value);
    }

    /// A message of the server's, which may quote what it was sent.
    pub fn scrub(&self, message: &str) -> String {
        let message =
            self.deferred.union(&self.literals).fold(message.to_owned(), |message, (_, secret)| {
                if secret.len() < DISTINCTIVE {
                    words::replace_word(&message, secret, MASK)
                } else {
                    message.replace(secret, MASK)
                }
            });
        // On a wrong type it prints its whole value, and on an immutable field the live one too.
        words::shorten(message.split("&value.").next().unwrap_or(""), 1000).into_owned()
    }

    /// The two trees with every deferred value masked. They still differ where they did.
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
        let has_deferred_key =
            template.is_some_and(|map| map.entries().iter().any(|entry| entry.key_hole.is_some()));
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
        let with_holes = items.iter().filter(|item| !item.holes().is_empty());
        let any_hole = with_holes.fold(None, |all: Option<Node>, item| {
            Some(all.map_or(item.clone(), |all| holes_of(&all, item)))
        });
        let mut index = 0;
        node.map_children(|_, item| {
            index += 1;
            let name = item.get("name");
            let named = |list: &'_ Node| {
                list.items().iter().find(|own| name.is_some() && own.get("name") == name).cloned()
            };
            let guide = template
                .and_then(named)
                .or_else(|| items.iter().find(|own| *own == item).cloned())
                .or(any_hole.clone());
            let twin =
                other.and_then(|list| named(list).or_else(|| list.items().get(index - 1).cloned()));
            Some(self.side(guide.as_ref(), item, twin.as_ref(), label))
        })
    }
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
