//! The fields that differ between two renders of the same inputs: random passwords, certificates,
//! their checksums, the time.

use std::collections::HashMap;
use std::sync::Arc;

use crate::kube::Object;
use crate::model::{ChartObject, Manifest, Release, VOLATILE};
use crate::yaml::{Node, Path};

/// Marks the fields of each of `objects` that differ in a second render.
pub fn mark(objects: &mut [ChartObject], second: &[ChartObject]) {
    let is_twin = |object: &ChartObject, twin: &ChartObject| {
        object.file == twin.file && object.manifest.id.kind == twin.manifest.id.kind
    };
    // Pair the objects by position. Helm's order is stable, and a name may be volatile.
    let mut twins = second.iter();
    let mut namesakes = HashMap::new();
    for object in objects {
        let mut rest = twins.clone();
        let Some(twin) = rest.find(|twin| is_twin(object, twin)) else { continue };
        twins = rest;
        if !Arc::ptr_eq(&object.manifest, &twin.manifest) {
            object.volatile = object.manifest.node.places_unlike(&twin.manifest.node);
        }
        if !object.volatile.is_empty() {
            let mut steady = steadied(&object.manifest, &twin.manifest, &object.volatile);
            // Without their random parts, several may have one name.
            let count =
                namesakes.entry(steady.id.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 && steady.id != object.manifest.id {
                steady.id.name += &format!("({count})");
            }
            object.steady = Manifest::new(steady);
        }
    }
}

fn steadied(object: &Object, twin: &Object, volatile: &[Path]) -> Object {
    let mut id = object.id.clone();
    if id.name != twin.id.name {
        let parts = id.name.split_inclusive('-').zip(twin.id.name.split_inclusive('-'));
        id.name = parts
            .take_while(|(part, other)| part == other)
            .map(|(part, _)| part)
            .collect::<String>()
            + "*";
    }
    let blank = |node: Node, path: &Path| {
        let texts = [object, twin].map(|side| side.node.at_path(path).and_then(Node::as_str));
        let by_line = texts[0].zip(texts[1]).and_then(|(text, twin)| steady_lines(text, twin));
        node.replaced(path, Some(&by_line.as_deref().unwrap_or(VOLATILE).into()))
    };
    Object { id, node: volatile.iter().fold(object.node.clone(), blank) }
}

/// An embedded file with [`VOLATILE`] for just the lines that differ, so that a change to another
/// line shows. Not for a key or certificate, whose lines may agree by chance.
fn steady_lines(first: &str, twin: &str) -> Option<String> {
    let [first_lines, twin] = [first, twin].map(|text| text.split('\n').collect::<Vec<_>>());
    let is_pem = first_lines.iter().any(|line| line.contains("-----BEGIN"));
    let lines = first_lines
        .iter()
        .zip(&twin)
        .map(|(line, twin)| if line == twin { *line } else { VOLATILE });
    (first_lines.len() == twin.len() && !is_pem).then(|| lines.collect::<Vec<_>>().join("\n"))
}

/// Whether `other` is `object` but for its volatile parts.
pub fn is_same(object: &ChartObject, other: &Object) -> bool {
    let differences = object.manifest.node.places_unlike(&other.node);
    let agrees = |path: &Path| {
        let [steady, other] = [&object.steady.node, &other.node]
            .map(|side| side.at_path(path).and_then(Node::as_str));
        let [steady, other] = [steady.unwrap_or(VOLATILE), other.unwrap_or("")]
            .map(|text| text.split('\n').collect::<Vec<_>>());
        let is_alike = |(line, other): (&&str, &&str)| *line == VOLATILE || line == other;
        object.volatile.contains(path)
            && (steady == [VOLATILE]
                || steady.len() == other.len() && steady.iter().zip(&other).all(is_alike))
    };
    differences.iter().all(agrees)
        && other.node.places_unlike(&object.manifest.node).len() == differences.len()
}

/// The release with the volatile fields that its `second` render shows.
pub fn marked_release(mut release: Release, second: &[ChartObject]) -> Release {
    if let Some(contents) = &mut release.contents {
        mark(&mut contents.objects, second);
    }
    release
}
