//! CRDs, and the updates that a CRD forbids its objects.

use std::collections::HashMap;

use super::stored;
use super::update::{Obstacle, RECREATE, Update};
use crate::yaml::Node;

pub fn definition(update: &Update) -> Vec<Obstacle> {
    let is_storage = |version: &&Node| version.get("storage").and_then(Node::as_bool) == Some(true);
    let stored = update.old.items_at("spec.versions").iter().find(is_storage);
    let versions = update.new.at("spec.versions").filter(|versions| versions.is_list());
    let is_dropped = stored.zip(versions).is_some_and(|(stored, versions)| {
        versions.items().iter().all(|version| version.get("name") != stored.get("name"))
    });
    Vec::from_iter(is_dropped.then(|| {
        Obstacle::new(
            "spec.versions",
            "drops the version in which objects are stored, which the server refuses",
            "keep that version with `storage: false`, until its objects are rewritten and it has \
             left `status.storedVersions`; deleting the CRD would delete them all",
        )
    }))
}

/// `version` is the CRD's entry for the object's version.
pub fn object(version: &Node, old: &Node, new: &Node) -> Vec<Obstacle> {
    let Some(schema) = version.at("schema.openAPIV3Schema") else { return Vec::new() };
    // If `status` is a subresource, an apply never changes it.
    let ignored: &[&str] =
        if version.at("subresources.status").is_some() { &["status"] } else { &[] };
    let sides = [old, new].map(|object| object.without(ignored));
    let mut obstacles = Vec::new();
    let filled = sides.each_ref().map(|object| defaulted(object, schema));
    each_change(schema, filled.each_ref(), "", &mut |schema, _, path| {
        let is_fixed = schema.items_at("x-kubernetes-validations").iter().any(forbids_change);
        obstacles.extend(is_fixed.then(|| Obstacle::immutable(path, RECREATE)));
        !is_fixed
    });
    each_change(schema, sides.each_ref(), "", &mut |schema, sides, path| {
        if schema.str_at("x-kubernetes-map-type") == Some("atomic") {
            return false;
        }
        if turns_null(schema, sides) {
            let what_happens = "becomes `{}`, which server-side apply turns into a refused `null`";
            obstacles.push(Obstacle::new(path, what_happens, "leave the key out instead"));
        }
        true
    });
    obstacles.dedup_by(|a, b| a.reason == b.reason);
    obstacles
}

/// Calls `visit` for each field that both sides have and that differs, with its schema, values and
/// path. It descends if `visit` returns true. As in the server, it enters a list only if the list
/// has keys that pair its items.
fn each_change(
    schema: &Node,
    [old, new]: [&Node; 2],
    path: &str,
    visit: &mut impl FnMut(&Node, [&Node; 2], &str) -> bool,
) {
    if old == new || !visit(schema, [old, new], path) {
        return;
    }
    let new_values = new.index();
    for entry in old.entries() {
        let Some(value) = new_values.get(&*entry.key) else { continue };
        let Some((name, schema)) = child(schema, &entry.key) else { continue };
        let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        each_change(schema, [&entry.value, value], &path, visit);
    }
    let keys = schema.items_at("x-kubernetes-list-map-keys");
    let Some(items) = schema.get("items").filter(|_| !keys.is_empty()) else { return };
    let key_of = |item: &Node| -> Vec<_> {
        keys.iter().filter_map(Node::as_str).map(|key| item.get(key).map(Node::json)).collect()
    };
    let by_key: HashMap<_, _> = new.items().iter().rev().map(|item| (key_of(item), item)).collect();
    for old in old.items() {
        if let Some(new) = by_key.get(&key_of(old)) {
            each_change(items, [old, new], &format!("{path}[]"), visit);
        }
    }
}

/// Server-side apply leaves a `null` where it has removed the last key of a map.
fn turns_null(schema: &Node, [old, new]: [&Node; 2]) -> bool {
    let is_emptied = old.has_children() && new.is_map() && !new.has_children();
    let keeps_a_default = || defaulted(old, schema).entries().len() > old.entries().len();
    let takes_null = schema.get("nullable").and_then(Node::as_bool) == Some(true)
        || schema.get("default").is_some();
    is_emptied && schema.str_at("type") == Some("object") && !takes_null && !keeps_a_default()
}

/// Whether the schema has the rule `self == oldSelf`. No other CEL rule is interpreted here.
fn forbids_change(validation: &Node) -> bool {
    let sides = validation.str_at("rule").and_then(|rule| rule.split_once("=="));
    let sides = sides.map(|(left, right)| [left.trim(), right.trim()]);
    matches!(sides, Some(["self", "oldSelf"] | ["oldSelf", "self"]))
}

/// The name and schema of a map's value. A key that the user chose may be secret, so it is named
/// `*`.
fn child<'a>(schema: &'a Node, key: &'a str) -> Option<(&'a str, &'a Node)> {
    let named = schema.get("properties").and_then(|properties| properties.get(key));
    named
        .map(|property| (key, property))
        .or_else(|| Some(("*", schema.get("additionalProperties")?)))
}

/// `node` as a rule sees it: with defaults, without `null`s, and with no order in its sets.
fn defaulted(node: &Node, schema: &Node) -> Node {
    let mut node =
        node.map_children(|key, value| (key.is_none() || !value.is_null()).then(|| value.clone()));
    if node.is_map() {
        let properties = schema.entries_at("properties").iter();
        let absent = properties.filter(|property| node.get(&property.key).is_none());
        let defaults = absent
            .filter_map(|property| Some((&*property.key, property.value.get("default")?.clone())));
        node = node.merged(&Node::map(defaults));
    }
    let node = node.map_children(|key, value| {
        let child_schema =
            key.map_or_else(|| schema.get("items"), |key| Some(child(schema, key)?.1));
        Some(
            child_schema
                .map_or_else(|| value.clone(), |child_schema| defaulted(value, child_schema)),
        )
    });
    match schema.str_at("x-kubernetes-list-type") {
        Some("set" | "map") => stored::sorted(&node),
        _ => node,
    }
}
