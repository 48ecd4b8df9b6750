//! Our trees as minijinja values, and back.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Value as Jinja};
use serde_json::Number;

use super::code;
use crate::diagnostic::Diagnostic;
use crate::yaml::{Budget, Entry, Node, Value};

/// Lists and maps are wrapped, not copied: a context is large and an expression reads little.
pub fn to_jinja(node: &Node) -> Jinja {
    match &node.value {
        Value::Null => Jinja::from(()),
        Value::Bool(value) => Jinja::from(*value),
        Value::Number(number) => (number.as_i64().map(Jinja::from))
            .or(number.as_u64().map(Jinja::from))
            .unwrap_or_else(|| Jinja::from(number.as_f64())),
        Value::Str(text) => Jinja::from(text.clone()),
        Value::Hole(hole) => Jinja::from(hole.to_string()),
        Value::List(_) | Value::Map(_) => Jinja::from_object(Tree::new(node)),
    }
}

/// Whether `value` is one of our trees, which are within the limits already.
pub fn is_tree(value: &Jinja) -> bool {
    value.downcast_object_ref::<Tree>().is_some()
}

pub fn invalid(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.into())
}

pub fn to_node(value: &Jinja) -> Result<Node, Error> {
    convert(value, 0, &mut Budget::default())
}

fn convert(value: &Jinja, depth: usize, budget: &mut Budget) -> Result<Node, Error> {
    let too_much = |_| Error::from(ErrorKind::OutOfFuel);
    if let Some(tree) = value.downcast_object_ref::<Tree>() {
        budget.spend_tree(depth, &tree.node).map_err(too_much)?;
        return Ok(tree.node.clone());
    }
    budget.spend(depth, value.as_str().map_or(0, str::len)).map_err(too_much)?;
    let converted = match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => Value::Null,
        ValueKind::Bool => Value::Bool(value.is_true()),
        ValueKind::Number => {
            let number = match value.is_integer() {
                true => i128::try_from(value.clone()).ok().and_then(Number::from_i128),
                false => f64::try_from(value.clone()).ok().and_then(Number::from_f64),
            };
            Value::Number(
                number.ok_or_else(|| {
                    invalid(format!("{value} is not a number that JSON can hold"))
                })?,
            )
        }
        ValueKind::String => Value::Str(
            super::engine::with_values(value.clone())?.as_str().unwrap_or_default().into(),
        ),
        ValueKind::Seq | ValueKind::Iterable => {
            let items = value.try_iter()?.checked().map(|item| convert(&item?, depth + 1, budget));
            Value::List(items.collect::<Result<_, _>>()?)
        }
        ValueKind::Map => {
            let mut entries = Vec::new();
            let mut seen = HashSet::new();
            for key in value.try_iter()? {
                let name = convert(&key, depth + 1, budget)?.text();
                entries
                    .push(Entry::new(&name, convert(&value.get_item(&key)?, depth + 1, budget)?));
                if let Some(name) = seen.replace(name) {
                    return Err(invalid(format!("duplicate key `{name}`")));
                }
            }
            Value::Map(entries.into())
        }
        other => return Err(invalid(format!("a value of type {other} is not data"))),
    };
    Ok(converted.into())
}

/// A map above this size gets an index, since a loop may look up every key.
const SMALL_MAP: usize = 200;

/// Building the index costs more than a few searches do.
const LOOKUPS_BEFORE_INDEX: usize = 8;

#[derive(Debug)]
struct Tree {
    node: Node,
    lookups: AtomicUsize,
    index: OnceLock<HashMap<Arc<str>, usize>>,
}

impl Tree {
    fn new(node: &Node) -> Self {
        Self { node: node.clone(), lookups: Default::default(), index: Default::default() }
    }
}

impl Object for Tree {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.node.is_map() { ObjectRepr::Map } else { ObjectRepr::Seq }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        match key.as_str() {
            Some(key) => self.get_value_by_str(key),
            None => self.node.items().get(key.as_usize()?).map(to_jinja),
        }
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Jinja> {
        let entries = self.node.entries();
        if entries.len() <= SMALL_MAP
            || self.lookups.fetch_add(1, Ordering::Relaxed) < LOOKUPS_BEFORE_INDEX
        {
            return self.node.get(key).map(to_jinja);
        }
        let index = self
            .index
            .get_or_init(|| entries.iter().map(|entry| entry.key.clone()).zip(0..).collect());
        Some(to_jinja(&entries[*index.get(key)?].value))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.node.value {
            Value::Map(entries) => {
                Enumerator::Values(entries.iter().map(|entry| entry.key.clone().into()).collect())
            }
            _ => Enumerator::Seq(self.node.items().len()),
        }
    }
}

/// Names resolved on demand.
pub struct Names<F>(pub F);

impl<F> fmt::Debug for Names<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Names")
    }
}

impl<F: Fn(&str) -> Option<Jinja> + Send + Sync> Object for Names<F> {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        (self.0)(key.as_str()?)
    }
}

/// `~` spells none, booleans, lists and maps as Python does, and cannot be told otherwise.
pub fn misjoined(
    code: &str,
    text: &str,
    lookup: &dyn Fn(&str) -> Option<Node>,
) -> Option<Diagnostic> {
    let mut operands = code::mentions(code);
    operands.retain(|word| {
        (word.before.ends_with('~') || word.after.starts_with('~'))
            && !word.after.starts_with(['|', '[', '('])
    });
    operands.iter().find_map(|word| {
        let root = Node::map([(word.name(), lookup(word.name())?)]);
        let value = root.at(word.path)?;
        let spelled = to_jinja(value).to_string();
        if !text.contains(&spelled) || spelled == value.text() {
            return None;
        }
        let error = Diagnostic::error(format!(
            "`~` cannot join `{}`, which is {}",
            word.path,
            value.type_name()
        ));
        Some(error.hint(match value.is_null() {
            true => "test `is not none` first".to_owned(),
            false => format!("write `({} | string)`", word.path),
        }))
    })
}
