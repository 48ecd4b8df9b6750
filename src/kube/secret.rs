//! Rewrites a Secret's `stringData` as `data`, as a deploy does before it applies the Secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::yaml::Node;

pub fn is_secret(object: &Node) -> bool {
    object.str_at("apiVersion") == Some("v1") && object.str_at("kind") == Some("Secret")
}

/// A Secret with its `stringData` in `data`, since the server never removes a key that was applied
/// as `stringData`. Any other object stays as it is.
pub fn as_sent(object: &Node) -> Node {
    if !is_secret(object) {
        return object.clone();
    }
    let encoded = |value: &Node| match value.is_null() {
        true => Node::from(""),
        false => Node::from(&*STANDARD.encode(value.text())),
    };
    let data = object.entries_at("data").iter().map(|entry| (&*entry.key, entry.value.clone()));
    let strings = object.entries_at("stringData").iter();
    let strings = strings.map(|entry| (&*entry.key, encoded(&entry.value)));
    let data = Node::map(data).merged(&Node::map(strings));
    object.without(&["stringData"]).merged(&data.nested(&["data"]))
}
