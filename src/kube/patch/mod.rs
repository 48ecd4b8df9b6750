//! Patches to one object, as kustomize applies those that have a `target`.
//!
//! Where kustomize would silently ignore a part of a patch, or damage the object, we refuse.
//! Messages quote no value, since a patch may hold a secret.

mod directive;
mod operations;
mod refusal;
mod strategic;
#[cfg(test)]
mod tests;

use super::Object;
use crate::base::Diagnostic;
use crate::kube::patch::refusal::refusal;
use crate::yaml::{Node, Value};

/// `object` after `patch`, or `None` if the patch deletes it.
///
/// A map is a strategic merge. A list is RFC 6902, which alone can change the object's id. What the
/// patch sets keeps the patch's spans and holes, and all else keeps its own spans and order.
pub fn apply(object: &Object, patch: &Node) -> Result<Option<Node>, Diagnostic> {
    match &patch.value {
        Value::Map(_) => strategic::apply(object, patch),
        Value::List(operations) => operations::apply(&object.node, operations).map(Some),
        _ => Err(refusal(
            &patch.span,
            format!("a patch must be a map or a list, found {}", patch.type_name()),
            "write the fields to merge, or a list of `{op, path, value}`, as YAML and not as text",
        )),
    }
}
