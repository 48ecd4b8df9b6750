//! The tree that YAML and JSON are read into. Clones share their children.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::Number;

use super::Hole;
use crate::base::Span;

/// One value of a YAML or JSON file, with the place that it came from.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    pub span: Span,
}

/// What a node holds. All but `Hole` are the types of JSON.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    /// Also keeps the word that was typed, if that is not `true` or `false`. Inside a string, `NO`
    /// must stay `NO`.
    Bool(bool, Option<Arc<String>>),
    /// Also keeps the text that was typed, where that matters: the image tag `1.10` is not `1.1`.
    Number(Number, Option<Arc<String>>),
    Str(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
    Hole(Arc<Hole>),
}

/// One key of a map, with its value. A map keeps its keys in the order of its file.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Arc<str>,
    pub key_span: Span,
    /// Set if the key has tokens, which `key` then shows in braces.
    pub key_hole: Option<Arc<Hole>>,
    pub value: Node,
    /// Whether the value was a hole in its template, or text with one.
    pub was_hole: bool,
}

impl Entry {
    pub fn new(key: &str, value: Node) -> Self {
        Self {
            key: key.into(),
            key_span: value.span.clone(),
            key_hole: None,
            value,
            was_hole: false,
        }
    }
}

impl Node {
    pub fn new(value: Value, span: &Span) -> Self {
        Self { value, span: span.clone() }
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>) -> Self {
        Value::Map(entries.into_iter().map(|(key, value)| Entry::new(key, value)).collect()).into()
    }

    /// One of our own types as a tree.
    pub fn of(value: &impl Serialize) -> Self {
        Self::from(&serde_json::to_value(value).expect("our types have only string keys"))
    }

    /// `self` inside one map for each key of `path`.
    pub fn nested(self, path: &[&str]) -> Self {
        let span = self.span.clone();
        path.iter().rev().fold(self, |inner, key| Self::map([(*key, inner)]).with_span(&span))
    }

    pub fn with_span(self, span: &Span) -> Self {
        Self::new(self.value, span)
    }

    /// A copy in which every node has the place `span`.
    pub fn placed(&self, span: &Span) -> Self {
        let value = match &self.value {
            Value::List(items) => Value::List(items.iter().map(|item| item.placed(span)).collect()),
            Value::Map(entries) => Value::Map(
                entries
                    .iter()
                    .map(|entry| Entry::new(&entry.key, entry.value.placed(span)))
                    .collect(),
            ),
            other => other.clone(),
        };
        Self::new(value, span)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether it is a null that its author did not write out, as in `key:`.
    pub fn is_blank(&self) -> bool {
        let is_written = |text: &str| text == "~" || text.eq_ignore_ascii_case("null");
        self.is_null()
            && self.span.source().is_some_and(|source| !is_written(&source.text[self.span.range()]))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.value {
            Value::Bool(value, _) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.value {
            Value::Number(number, _) => Some(number),
            _ => None,
        }
    }

    /// How a number or a boolean was typed, if it keeps that.
    pub fn spelling(&self) -> Option<&str> {
        match &self.value {
            Value::Number(_, spelling) | Value::Bool(_, spelling) => {
                spelling.as_deref().map(String::as_str)
            }
            _ => None,
        }
    }

    /// Whether a chart that prints this scalar would print something other than what was typed.
    /// That happens to `1.10`, `007` and `NO`, and to an integer from a million up, which Helm
    /// prints as `1e+06`.
    pub fn loses_its_spelling_in_helm(&self) -> bool {
        let size = self.as_number().and_then(Number::as_i64).map(i64::unsigned_abs);
        self.spelling().is_some_and(|typed| {
            typed != self.json() || size.is_some_and(|size| (1_000_000..=1 << 53).contains(&size))
        })
    }

    /// A copy of a tree fresh from its file, in which each number keeps how it was typed.
    pub fn keeping_spellings(&self) -> Node {
        match (self.as_number(), self.span.source()) {
            (Some(number), Some(source)) => {
                let typed = Arc::new(source.text[self.span.range()].to_owned());
                Node::new(Value::Number(number.clone(), Some(typed)), &self.span)
            }
            _ => self.map_children(|_, child| Some(child.keeping_spellings())),
        }
    }

    /// Whether the two would be written alike. Unlike `==`, this heeds spelling and key order.
    pub fn is_identical(&self, other: &Node) -> bool {
        match (&self.value, &other.value) {
            (Value::Number(a, a_typed), Value::Number(b, b_typed)) => a == b && a_typed == b_typed,
            (Value::Bool(a, a_typed), Value::Bool(b, b_typed)) => a == b && a_typed == b_typed,
            (Value::List(a), Value::List(b)) if a.len() == b.len() => {
                Arc::ptr_eq(a, b) || a.iter().zip(b.iter()).all(|(a, b)| a.is_identical(b))
            }
            (Value::Map(a), Value::Map(b)) if a.len() == b.len() => {
                let same =
                    |(a, b): (&Entry, &Entry)| a.key == b.key && a.value.is_identical(&b.value);
                Arc::ptr_eq(a, b) || a.iter().zip(b.iter()).all(same)
            }
            _ => self == other,
        }
    }

    pub fn as_hole(&self) -> Option<&Hole> {
        match &self.value {
            Value::Hole(hole) => Some(hole),
            _ => None,
        }
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| &*entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The node at a dotted path whose keys hold no dots.
    pub fn at(&self, path: &str) -> Option<&Node> {
        // For short text, splitting at an array of characters is faster than splitting at one
        // `char`.
        path.split(['.']).try_fold(self, Node::get)
    }

    pub fn str_at(&self, path: &str) -> Option<&str> {
        self.at(path)?.as_str()
    }

    pub fn items_at(&self, path: &str) -> &[Node] {
        self.at(path).map_or(&[], Node::items)
    }

    pub fn entries_at(&self, path: &str) -> &[Entry] {
        self.at(path).map_or(&[], Node::entries)
    }

    /// Whether it is a list or map with something in it.
    pub fn has_children(&self) -> bool {
        !self.items().is_empty() || !self.entries().is_empty()
    }

    /// Whether one of a map's own keys is still to be filled, and so could become any key.
    pub fn has_key_hole(&self) -> bool {
        self.entries().iter().any(|entry| entry.key_hole.is_some())
    }

    /// A map's values by key, for looking up many keys in a map of any size.
    pub fn index(&self) -> HashMap<&str, &Node> {
        self.entries().iter().map(|entry| (&*entry.key, &entry.value)).collect()
    }

    /// Maps merge key by key, keeping their order; anything else replaces.
    pub fn merged(&self, over: &Node) -> Node {
        if !self.is_map() || !over.is_map() {
            return over.clone();
        }
        let mut rest: HashMap<&str, &Entry> =
            over.entries().iter().map(|entry| (&*entry.key, entry)).collect();
        let mut entries = Vec::with_capacity(self.entries().len() + rest.len());
        entries.extend(self.entries().iter().map(|entry| match rest.remove(&*entry.key) {
            Some(top) => Entry { value: entry.value.merged(&top.value), ..top.clone() },
            None => entry.clone(),
        }));
        entries.extend(over.entries().iter().filter(|new| rest.contains_key(&*new.key)).cloned());
        Node::new(Value::Map(entries.into()), &over.span)
    }

    /// A list or map with `change` applied to each child, which gets its key if it has one.
    pub fn map_children(
        &self,
        mut change: impl FnMut(Option<&str>, &Node) -> Option<Node>,
    ) -> Node {
        let value = match &self.value {
            Value::List(items) => {
                Value::List(items.iter().filter_map(|item| change(None, item)).collect())
            }
            Value::Map(entries) => {
                let changed = entries.iter().filter_map(|entry| {
                    Some(Entry { value: change(Some(&entry.key), &entry.value)?, ..entry.clone() })
                });
                Value::Map(changed.collect())
            }
            other => other.clone(),
        };
        Node::new(value, &self.span)
    }

    /// A copy less the entry that the keys of `path` lead to.
    pub fn without(&self, path: &[&str]) -> Node {
        self.map_children(|key, child| match path {
            [first, rest @ ..] if key == Some(first) => {
                (!rest.is_empty()).then(|| child.without(rest))
            }
            _ => Some(child.clone()),
        })
    }

    /// Calls `visit` on this node and all below it, with the keys that lead there.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&[&'a str], &'a Node)) {
        fn below<'a>(
            node: &'a Node,
            keys: &mut Vec<&'a str>,
            visit: &mut impl FnMut(&[&'a str], &'a Node),
        ) {
            visit(keys, node);
            for item in node.items() {
                below(item, keys, visit);
            }
            for entry in node.entries() {
                keys.push(&entry.key);
                below(&entry.value, keys, visit);
                keys.pop();
            }
        }
        below(self, &mut Vec::new(), visit);
    }

    /// Every hole at or below this node, in keys too.
    pub fn holes(&self) -> Vec<(&Hole, &Span)> {
        let mut holes = Vec::new();
        self.walk(&mut |_, node| {
            holes.extend(node.as_hole().map(|hole| (hole, &node.span)));
            let keys = node.entries().iter();
            holes.extend(keys.filter_map(|key| Some((key.key_hole.as_deref()?, &key.key_span))));
        });
        holes
    }

    /// Compact JSON.
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a tree has only string keys")
    }

    /// Compact JSON, or a number as it was typed.
    pub fn typed(&self) -> String {
        self.spelling().map_or_else(|| self.json(), str::to_owned)
    }

    /// The value inside a string: a scalar as it was typed, anything else as compact JSON.
    pub fn text(&self) -> String {
        self.as_str().or(self.spelling()).map_or_else(|| self.json(), str::to_owned)
    }

    pub fn to_json_value(&self) -> serde_json::Value {
        serde_json::to_value(self).expect("a tree has only string keys")
    }

    /// "a string", "a list".
    pub fn type_name(&self) -> &'static str {
        match &self.value {
            Value::Null => "null",
            Value::Bool(..) => "a boolean",
            Value::Number(number, _) if number.is_f64() => "a decimal number",
            Value::Number(..) => "an integer",
            Value::Str(_) | Value::Hole(_) => "a string",
            Value::List(_) => "a list",
            Value::Map(_) => "an object",
        }
    }

    /// The value for a message. A list or map could hold secrets, so only its type is given.
    pub fn describe(&self) -> String {
        let noun = self.type_name().split_once(' ').map_or("", |(_, noun)| noun);
        match &self.value {
            Value::List(items) if items.is_empty() => "an empty list".to_owned(),
            Value::Null | Value::List(_) | Value::Map(_) => self.type_name().to_owned(),
            // Do not shorten a long string: masking could no longer recognize a secret in it.
            Value::Str(text) if text.len() > 200 => format!("a string of {} bytes", text.len()),
            _ => format!("the {noun} {}", self.json()),
        }
    }
}

/// Equal as data: spans and the order of keys do not count, and `1.0` is `1`.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(a, _), Value::Bool(b, _)) => a == b,
            (Value::Number(a, _), Value::Number(b, _)) => {
                a == b || (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()
            }
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::Hole(a), Value::Hole(b)) => a == b,
            (Value::List(a), Value::List(b)) => a == b,
            (Value::Map(a), Value::Map(b)) if a.len() == b.len() => {
                if a.iter().zip(b.iter()).all(|(a, b)| a.key == b.key) {
                    return Arc::ptr_eq(a, b)
                        || a.iter().zip(b.iter()).all(|(a, b)| a.value == b.value);
                }
                let others = other.index();
                a.iter().all(|entry| others.get(&*entry.key) == Some(&&entry.value))
            }
            _ => false,
        }
    }
}
