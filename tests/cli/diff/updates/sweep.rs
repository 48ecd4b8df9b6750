//! Updates that nobody picked: each field of an object dropped, added and changed.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Update, objects};
use crate::manual::platform::gco;
use crate::support::Project;

/// Of the fixtures and of a real platform's objects of built-in kinds.
pub fn updates() -> Vec<Update> {
    let project = Project::empty();
    let is_built_in = |object: &Value| {
        let group = object["apiVersion"].as_str().unwrap().split('/').next().unwrap();
        !group.contains('.') || group.ends_with(".k8s.io")
    };
    let real = gco(&project).objects().into_iter().filter(is_built_in);
    let real = real.map(|object| (format!("real {}", object["kind"].as_str().unwrap()), object));
    let (mut updates, mut seen) = (Vec::new(), HashSet::new());
    for (name, mut object) in objects().into_iter().chain(real) {
        // Every kind lets it change, and it could make a second default class.
        object.as_object_mut().unwrap().remove("metadata");
        // One that the test's cluster has.
        if let Some(class) = object.pointer_mut("/spec/storageClassName") {
            *class = json!("rigid");
        }
        for (pointer, edit, edited) in edits(&object) {
            if !seen.insert((name.clone(), pointer.clone(), edit)) {
                continue;
            }
            for (way, sides) in [("", [&object, &edited]), (", undone", [&edited, &object])] {
                let title = format!("{name}: {pointer} {edit}{way}");
                updates.push(Update::new(updates.len(), title, sides));
            }
        }
    }
    updates
}

fn edits(object: &Value) -> Vec<(String, &'static str, Value)> {
    let mut edits = Vec::new();
    for pointer in pointers(object, "") {
        if ["/apiVersion", "/kind"].contains(&pointer.as_str()) {
            continue;
        }
        let changed = match object.pointer(&pointer).unwrap() {
            Value::Bool(flag) => Some(json!(!flag)),
            Value::Number(number) => number.as_i64().map(|number| json!(number + 1)),
            Value::String(text) if text.starts_with(|c: char| c.is_ascii_digit()) => {
                Some(json!(format!("1{text}")))
            }
            Value::String(text) => Some(json!(format!("{text}x"))),
            _ => None,
        };
        let drop = ("dropped", json!({"op": "remove", "path": pointer}));
        let change =
            changed.map(|to| ("changed", json!({"op": "replace", "path": pointer, "value": to})));
        for (edit, operation) in [drop].into_iter().chain(change) {
            let mut edited = object.clone();
            json_patch::patch(&mut edited, &[serde_json::from_value(operation).unwrap()]).unwrap();
            edits.push((pointer.clone(), edit, edited));
        }
    }
    edits
}

/// The JSON pointers of all that is below `node`.
fn pointers(node: &Value, above: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match node {
        Value::Object(map) => map
            .iter()
            .map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child))
            .collect(),
        Value::Array(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = |(key, child): (String, &Value)| {
        let pointer = format!("{above}/{key}");
        pointers(child, &pointer).into_iter().chain([pointer])
    };
    children.into_iter().flat_map(below).collect()
}
