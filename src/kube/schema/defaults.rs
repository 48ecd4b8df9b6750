//! A CRD's defaults, which the server fills in before it checks anything.

use crate::base::limits;
use crate::yaml::{Entry, Node, Value};

/// The part of a schema that has defaults in it.
pub struct Defaults {
    /// What stands in for a missing value.
    value: Option<Node>,
    /// `null` is a value here, and is not replaced.
    nullable: bool,
    properties: Vec<(String, Defaults)>,
    /// For a list's items, or a map's values.
    elements: Option<Box<Defaults>>,
}

impl Defaults {
    /// `None` if there are none, at any depth.
    pub fn read(schema: &Node) -> Option<Self> {
        let properties = schema.entries_at("properties").iter();
        let elements = schema.get("items").or(schema.get("additionalProperties"));
        let defaults = Self {
            value: schema.get("default").filter(|value| !value.is_null()).cloned(),
            nullable: schema.get("nullable").and_then(Node::as_bool) == Some(true),
            properties: properties
                .filter_map(|entry| Some((entry.key.to_string(), Self::read(&entry.value)?)))
                .collect(),
            elements: elements.and_then(Self::read).map(Box::new),
        };
        (defaults.value.is_some() || defaults.has_any_below()).then_some(defaults)
    }

    fn has_any_below(&self) -> bool {
        !self.properties.is_empty() || self.elements.is_some()
    }

    /// `node` with its defaults filled in. Each default gets its parent's span. `None` if there are
    /// too many, which happens when a default is a list whose items have defaults.
    pub fn applied_to(&self, node: &Node) -> Option<Node> {
        self.fill(node, &mut { limits::DEFAULTS })
    }

    fn fill(&self, node: &Node, room: &mut usize) -> Option<Node> {
        if let Some(value) = self.value.as_ref().filter(|_| node.is_null() && !self.nullable) {
            return self.fill(&placed(value, node, room)?, room);
        }
        let value = match (&node.value, &self.elements) {
            (Value::List(items), Some(elements)) => Value::List(
                items.iter().map(|item| elements.fill(item, room)).collect::<Option<_>>()?,
            ),
            (Value::Map(_), _) if self.has_any_below() => {
                Value::Map(self.entries(node, room)?.into())
            }
            _ => return Some(node.clone()),
        };
        Some(Node::new(value, &node.span))
    }

    fn entries(&self, map: &Node, room: &mut usize) -> Option<Vec<Entry>> {
        let mut entries = map.entries().to_vec();
        if let Some(elements) = &self.elements {
            for entry in &mut entries {
                entry.value = elements.fill(&entry.value, room)?;
            }
        }
        for (key, child) in &self.properties {
            match (entries.iter_mut().find(|entry| *entry.key == **key), &child.value) {
                (Some(entry), _) => entry.value = child.fill(&entry.value, room)?,
                // A key that is a deferred token could turn out to be this field.
                (None, Some(value)) if !map.has_key_hole() => {
                    entries.push(Entry::new(key, child.fill(&placed(value, map, room)?, room)?));
                }
                (None, _) => {}
            }
        }
        Some(entries)
    }
}

fn placed(value: &Node, at: &Node, room: &mut usize) -> Option<Node> {
    let mut size = 0;
    value.walk(&mut |_, _| size += 1);
    *room = room.checked_sub(size)?;
    Some(value.placed(&at.span))
}
