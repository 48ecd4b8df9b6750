//! The result of a CEL expression, and two views of a value.

use kube_cel::cel::Value;
use kube_cel::cel::objects::{Key, OptionalValue};

use crate::kube::schema::doubt::Doubt;

/// A value, or why there is none.  Of the rule's own errors, only a missing field is told apart.
pub type RuleOutcome<T = Value> = Result<T, Doubt>;

pub fn key(value: &Value) -> RuleOutcome<Key> {
    value.clone().try_into().map_err(|_| Doubt::Unsupported)
}

pub fn as_optional(value: &Value) -> Option<Option<&Value>> {
    match value {
        Value::Opaque(opaque) => opaque.downcast_ref().map(OptionalValue::value),
        _ => None,
    }
}
