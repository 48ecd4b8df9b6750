//! A tree from plain values, and as JSON.

use serde::{Serialize, Serializer};

use super::{Node, Value};
use crate::base::Span;

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value, _) => serializer.serialize_bool(*value),
            Value::Number(number, _) => number.serialize(serializer),
            Value::Str(text) => serializer.serialize_str(text),
            Value::Hole(hole) => serializer.collect_str(hole),
            Value::List(items) => serializer.collect_seq(items.iter()),
            Value::Map(entries) => {
                serializer.collect_map(entries.iter().map(|entry| (&*entry.key, &entry.value)))
            }
        }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { value, span: Span::default() }
    }
}

impl From<serde_json::Number> for Value {
    fn from(number: serde_json::Number) -> Self {
        Self::Number(number, None)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value, None)
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Value::Str(text.into()).into()
    }
}

impl From<&serde_json::Value> for Node {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::default(),
            Json::Bool(value) => Value::from(*value).into(),
            Json::Number(number) => Value::from(number.clone()).into(),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Value::List(items.iter().map(Self::from).collect()).into(),
            Json::Object(map) => Self::map(map.iter().map(|(key, value)| (&**key, value.into()))),
        }
    }
}
