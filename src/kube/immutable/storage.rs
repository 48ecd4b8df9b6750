//! The kinds that hold data: volumes, their claims, and Secrets and ConfigMaps.

use super::stored;
use super::update::{Obstacle, Update};
use crate::kube::{Object, secret};
use crate::yaml::Node;

const ATTRIBUTES_CLASS: &str = "spec.volumeAttributesClassName";

pub fn claim<'a>(update: &Update, bundle: impl Iterator<Item = &'a Object>) -> Vec<Obstacle> {
    const SIZE: &str = "spec.resources.requests.storage";
    let [old, new] = [update.old, update.new].map(|claim| stored::quantity(claim.at(SIZE)?));
    let growth = old.zip(new).map_or(0.0, |(old, new)| new - old);
    let mut obstacles =
        update.immutable([(SIZE, growth < 0.0), (ATTRIBUTES_CLASS, drops_attributes(update))]);
    if growth > 0.0 && !can_grow(update.new, bundle) {
        obstacles.push(Obstacle::new(
            SIZE,
            "can grow only in a StorageClass with `allowVolumeExpansion`",
            "allow that in the class if the claim has one; else add a larger claim under a new \
             name, and move the data over",
        ));
    }
    obstacles
}

/// Whether the claim's storage class allows expansion. A class that is not in the bundle is assumed
/// to.
fn can_grow<'a>(claim: &Node, mut bundle: impl Iterator<Item = &'a Object>) -> bool {
    let Some(name) = claim.str_at("spec.storageClassName") else { return true };
    let class = bundle
        .find(|object| object.id.is("storage.k8s.io", "StorageClass") && object.id.name == name);
    let expands = |class: &Object| {
        let flag = class.node.get("allowVolumeExpansion");
        flag.is_some_and(|flag| flag.as_bool() == Some(true) || flag.as_hole().is_some())
    };
    !name.is_empty() && class.is_none_or(expands)
}

fn drops_attributes(update: &Update) -> bool {
    matches!(update.stored(ATTRIBUTES_CLASS), [Some(_), None])
}

pub fn volume(update: &Update) -> Vec<Obstacle> {
    /// The rest of `spec` is the volume's mode and its source, of which there are some twenty.
    const MUTABLE: [&str; 7] = [
        "accessModes",
        "capacity",
        "claimRef",
        "mountOptions",
        "persistentVolumeReclaimPolicy",
        "storageClassName",
        "volumeAttributesClassName",
    ];
    let [old, mut new] = update.stored("spec").map(Option::unwrap_or_default);
    for once in [&["nodeAffinity"][..], &["csi", "controllerExpandSecretRef"]] {
        if old.at(&once.join(".")).is_none() {
            new = new.without(once);
        }
    }
    let added = new.entries().iter().filter(|entry| old.get(&entry.key).is_none());
    let keys = old.entries().iter().chain(added).map(|entry| &*entry.key);
    let changed: Vec<String> = keys
        .filter(|key| !MUTABLE.contains(key) && old.get(key) != new.get(key))
        .map(|key| format!("spec.{key}"))
        .collect();
    let changed = changed.iter().map(|field| (field.as_str(), true));
    update.immutable(changed.chain([(ATTRIBUTES_CLASS, drops_attributes(update))]))
}

/// A Secret or ConfigMap that was marked `immutable`.
pub fn sealed_data(update: &Update) -> Vec<Obstacle> {
    if update.old.get("immutable").and_then(Node::as_bool) != Some(true) {
        return Vec::new();
    }
    let has_other_bytes =
        update.id.kind != "Secret" || secret_data(update.old) != secret_data(update.new);
    update.immutable([
        ("data", has_other_bytes && update.changes("data")),
        ("stringData", has_other_bytes && update.changes("stringData")),
        ("binaryData", update.changes("binaryData")),
        ("immutable", update.changes("immutable")),
    ])
}

/// `data`, with `stringData` encoded into it as the server does.
fn secret_data(secret: &Node) -> Node {
    let given = |key| secret.get(key).filter(|data| !data.is_null()).cloned();
    let [data, text] = ["data", "stringData"].map(|key| given(key).unwrap_or(Node::map([])));
    match data.is_map() && text.is_map() {
        true => secret::as_sent(secret).get("data").cloned().unwrap_or_default(),
        // One of the two fields is a deferred token, so they cannot be merged yet.
        false => Node::map([("data", data), ("stringData", text)]),
    }
}
