//! A change to a CRD, as its versions and the fields that came or went.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::base::words;
use crate::deliver::Action;
use crate::model::Manifest;
use crate::print::{Block, Difference};
use crate::yaml::Node;

/// The most fields to list of one CRD.
const MOST_FIELDS: usize = 20;

/// The outcome of comparing two CRDs.
#[derive(Clone)]
pub struct Compared {
    pub action: Action,
    pub difference: Arc<Difference>,
    pub notes: Vec<String>,
    pub summary: Block,
}

/// CRDs are large and the same in most clusters, so each pair is compared once.
#[derive(Default)]
pub struct CrdDifferences(Mutex<HashMap<[usize; 2], ComparedPair>>);

type ComparedPair = ([Weak<Manifest>; 2], Option<Compared>);

impl CrdDifferences {
    pub fn get(
        &self,
        sides: [&Arc<Manifest>; 2],
        compare: impl FnOnce() -> Option<Compared>,
    ) -> Option<Compared> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = sides.map(|side| Arc::as_ptr(side).addr());
        if let Some((_, compared)) = known().get(&key) {
            return compared.clone();
        }
        let compared = compare();
        let mut known = known();
        // Forget the pairs that no cluster holds any more, to save memory.
        known.retain(|_, (sides, _)| sides.iter().all(|side| side.strong_count() > 0));
        // The weak pointers keep other objects from getting these addresses.
        known.insert(key, (sides.map(Arc::downgrade), compared.clone()));
        compared
    }
}

/// The keywords of a schema that can refuse, or change, an object that is fine today.
const RULES: [&str; 12] = [
    "default",
    "pattern",
    "format",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "nullable",
    "x-kubernetes-validations",
    "x-kubernetes-preserve-unknown-fields",
];

/// Either side may be absent.
pub fn summary(sides: [Option<&Node>; 2]) -> Block {
    let [old, new] = sides.map(|crd| {
        let versions = crd.iter().flat_map(|crd| crd.items_at("spec.versions"));
        versions
            .filter_map(|version| Some((version.str_at("name")?, version)))
            .collect::<BTreeMap<_, _>>()
    });
    let mut block = Block::default();
    let mut fields = Vec::new();
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let states =
            [&old, &new].map(|versions| versions.get(name).map(|version| state(name, version)));
        if states[0] != states[1] {
            ['-', '+']
                .into_iter()
                .zip(&states)
                .for_each(|(sign, lines)| lines.iter().for_each(|line| block.names(sign, line)));
        }
        if let Some((old, new)) = old.get(name).zip(new.get(name)) {
            let [old, new] = [old, new]
                .map(|version| version.at("schema.openAPIV3Schema").cloned().unwrap_or_default());
            compare_fields(&old, &new, &format!("{name}: "), &mut fields);
        }
    }
    // What goes can break objects that exist.
    fields.sort_by_key(|(sign, _)| *sign == '+');
    fields.iter().take(MOST_FIELDS).for_each(|(sign, field)| block.names(*sign, field));
    if let more @ 1.. = fields.len().saturating_sub(MOST_FIELDS) {
        block.remark(&format!("… and {}", words::count(more, "more field")));
    }
    block
}

fn state(name: &str, version: &Node) -> String {
    let has = |key, value| version.get(key).and_then(Node::as_bool) == Some(value);
    let marks = [
        (has("storage", true), ", stored"),
        (has("served", false), ", not served"),
        (has("deprecated", true), ", deprecated"),
    ];
    format!(
        "version {name}{}",
        marks.iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| *mark).collect::<String>()
    )
}

/// A field that came or went stands for all below it.
fn compare_fields(old: &Node, new: &Node, path: &str, found: &mut Vec<(char, String)>) {
    let dot = if path.ends_with(' ') { "" } else { "." };
    if let Some((before, after)) =
        old.str_at("type").zip(new.str_at("type")).filter(|(a, b)| a != b)
    {
        return found.push(('~', format!("{path}: from {before} to {after}")));
    }
    let [before, after] =
        [old, new].map(|schema| schema.get("properties").map(Node::index).unwrap_or_default());
    for entry in old.entries_at("properties") {
        let path = format!("{path}{dot}{}", entry.key);
        match after.get(&*entry.key) {
            Some(now) if **now == entry.value => {}
            Some(now) => compare_fields(&entry.value, now, &path, found),
            None => found.push(('-', path)),
        }
    }
    let added =
        new.entries_at("properties").iter().filter(|entry| !before.contains_key(&*entry.key));
    found.extend(added.map(|entry| ('+', format!("{path}{dot}{}", entry.key))));
    let required =
        new.items_at("required").iter().filter(|key| !old.items_at("required").contains(key));
    found.extend(required.map(|key| ('~', format!("{path}{dot}{}: now required", key.text()))));
    let dropped = old.items_at("enum").iter().filter(|item| !new.items_at("enum").contains(item));
    let dropped: Vec<String> =
        dropped.filter(|_| new.get("enum").is_some()).map(Node::text).collect();
    if !dropped.is_empty() {
        found.push(('~', format!("{path}: no longer takes {}", words::some(&dropped, 5))));
    }
    let rules: Vec<&str> = RULES.into_iter().filter(|key| old.get(key) != new.get(key)).collect();
    if !rules.is_empty() {
        found.push(('~', format!("{path}: changes its {}", rules.join(", "))));
    }
    for (key, mark) in [("items", "[]"), ("additionalProperties", ".*")] {
        if let Some((old, new)) = old.get(key).zip(new.get(key)) {
            compare_fields(old, new, &format!("{path}{mark}"), found);
        }
    }
}
