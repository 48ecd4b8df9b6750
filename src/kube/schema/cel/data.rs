//! A part of an object as CEL sees it: typed by its schema, with its deferred values marked.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kube_cel::cel::Value;
use kube_cel::cel::objects::{Key, Map, Opaque};

use super::{corrections, guard, library};
use crate::kube::go;
use crate::kube::schema::doubt::Doubt;
use crate::yaml::{self, Node};

/// The value that rules call `self`. It is converted when the first of them runs.
pub struct CelSubject<'a> {
    node: &'a Node,
    schema: &'a Node,
    data: OnceCell<Data>,
}

/// A converted [`CelSubject`].
#[derive(Default)]
pub struct Data {
    pub value: Option<Value>,
    /// The lists of type `set` or `map`, whose order means nothing.
    unordered: HashSet<*const Vec<Value>>,
}

/// Stands for a value that we do not have. A rule that looks at it has no verdict.
#[derive(Debug, PartialEq, Eq)]
pub struct UnknownValue {
    pub doubt: Doubt,
    /// It could turn out to be `null`, which makes its field absent.
    pub may_be_absent: bool,
}

impl Opaque for UnknownValue {
    fn runtime_type_name(&self) -> &str {
        "unknown"
    }
}

impl UnknownValue {
    pub fn of(value: &Value) -> Option<&Self> {
        match value {
            Value::Opaque(opaque) => opaque.downcast_ref(),
            _ => None,
        }
    }

    pub fn value(doubt: Doubt, may_be_absent: bool) -> Value {
        Value::Opaque(Arc::new(Self { doubt, may_be_absent }))
    }
}

impl<'a> CelSubject<'a> {
    pub fn new(node: &'a Node, schema: &'a Node) -> Self {
        Self { node, schema, data: OnceCell::new() }
    }

    pub(super) fn data(&self) -> &Data {
        self.data.get_or_init(|| {
            let mut data = Data::default();
            data.value = Some(data.convert(self.node, self.schema));
            data
        })
    }
}

impl Data {
    pub fn is_unordered(&self, list: &Arc<Vec<Value>>) -> bool {
        self.unordered.contains(&Arc::as_ptr(list))
    }

    pub fn convert(&mut self, node: &Node, schema: &Node) -> Value {
        let none = Node::default();
        match &node.value {
            yaml::Value::Null => Value::Null,
            yaml::Value::Bool(value, _) => Value::Bool(*value),
            yaml::Value::Hole(hole) => UnknownValue::value(Doubt::Deferred, hole.bare),
            yaml::Value::Number(number, _) => {
                let float = number.as_f64().unwrap_or(f64::NAN);
                // Through JSON, 2.0 becomes 2.
                let is_whole = float.fract() == 0.0 && float.abs() < 2f64.powi(63);
                match number.as_i64().or(is_whole.then_some(float as i64)) {
                    Some(whole) if schema.str_at("type") != Some("number") => Value::Int(whole),
                    _ => Value::Float(float),
                }
            }
            yaml::Value::Str(text) => guard::quietly(|| typed(text, schema.str_at("format")))
                .flatten()
                .unwrap_or_else(|| UnknownValue::value(Doubt::Unsupported, false)),
            yaml::Value::List(items) => {
                let item_schema = schema.get("items").unwrap_or(&none);
                let list =
                    Arc::new(items.iter().map(|item| self.convert(item, item_schema)).collect());
                if matches!(schema.str_at("x-kubernetes-list-type"), Some("set" | "map")) {
                    self.unordered.insert(Arc::as_ptr(&list));
                }
                Value::List(list)
            }
            yaml::Value::Map(_) if node.has_key_hole() => {
                UnknownValue::value(Doubt::Deferred, false)
            }
            yaml::Value::Map(entries) => {
                let mut map = HashMap::with_capacity(entries.len());
                for entry in entries.iter() {
                    let field = schema.get("properties").and_then(|all| all.get(&entry.key));
                    if field.is_none() || !entry.value.is_null() {
                        let field_schema =
                            field.or(schema.get("additionalProperties")).unwrap_or(&none);
                        map.insert(
                            Key::from(&*entry.key),
                            self.convert(&entry.value, field_schema),
                        );
                    }
                }
                Value::Map(Map { map: Arc::new(map) })
            }
        }
    }
}

/// Some formats make a string a value of another type.
fn typed(text: &str, format: Option<&str>) -> Option<Value> {
    let parse = |function, text: &str| library::library(function, None, &[text.into()]).ok();
    match format {
        Some("date-time") => parse("timestamp", text),
        Some("date") => parse("timestamp", &format!("{text}T00:00:00Z")),
        Some("duration") => corrections::duration(text).ok(),
        Some("byte") => Some(Value::Bytes(Arc::new(go::base64(text)?))),
        _ => Some(text.into()),
    }
}

/// The field that a rule means by `name`, which is escaped if it is no identifier.
pub fn unescaped(name: &str) -> String {
    const ESCAPES: [(&str, &str); 4] =
        [("__dash__", "-"), ("__dot__", "."), ("__slash__", "/"), ("__underscores__", "__")];
    let field = ESCAPES.iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to));
    let keyword = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    keyword.filter(|_| field == name).map_or(field, str::to_owned)
}
