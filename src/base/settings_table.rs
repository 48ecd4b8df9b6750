//! The one table of settings, which is the JSON Schema that editors get.
//!
//! The key check, the rule on what an override may set, and the reading of `-c` all come from it.
//! So a new setting is one entry in `config/cdk.schema.json`, and its reader.

use std::sync::LazyLock;

use serde_json::Value;

pub const SCHEMA: &str = include_str!("../../config/cdk.schema.json");

static DEFINITIONS: LazyLock<Value> = LazyLock::new(|| {
    let mut schema: Value = serde_json::from_str(SCHEMA).expect("the built-in schema is JSON");
    schema["definitions"].take()
});

/// The schema of the setting at these keys. Any key stands for an entry of a map or a list's item.
fn schema_at<'a>(keys: impl IntoIterator<Item = &'a str>) -> Option<&'static Value> {
    keys.into_iter().try_fold(&DEFINITIONS["context"], |parent, key| {
        let child = parent["properties"]
            .get(key)
            .or(parent.get("additionalProperties"))
            .or(parent.get("items"))?;
        let name = child["$ref"].as_str().and_then(|reference| reference.rsplit('/').next());
        Some(name.map_or(child, |name| &DEFINITIONS[name]))
    })
}

/// The keys that the object at a dotted path may have, as in `helmsynth.releases.*`.
pub fn keys(path: &str) -> Vec<&'static str> {
    let properties = schema_at(path.split('.')).and_then(|schema| schema["properties"].as_object());
    properties
        .expect("the schema has each setting that is read")
        .keys()
        .map(String::as_str)
        .collect()
}

/// The keys of the object at a dotted path that are the same for all clusters, so that neither an
/// override nor a cluster's `context` may set them.
pub fn fleet_keys(path: &str) -> Vec<&'static str> {
    let schema =
        path.split('.').fold(&DEFINITIONS["override"], |schema, key| &schema["properties"][key]);
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.filter(|(_, schema)| **schema == false).map(|(key, _)| key.as_str()).collect()
}

/// Whether the setting takes text, and neither a list nor a map, so that `-c` must not parse it.
pub fn takes_text(keys: &[&str]) -> bool {
    let Some(schema) = schema_at(keys.iter().copied()) else { return false };
    let types =
        schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    types.iter().any(|name| name == "string") && types.iter().all(|name| name != "array")
}
