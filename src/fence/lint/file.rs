//! One file's objects, as Argo CD's repo server parses them.

use std::ops::Range;
use std::sync::Arc;

use crate::base::{Code, Diagnostic, Diagnostics, Source};
use crate::kube::Object;
use crate::yaml::{self, Dialect, Duplicates, Node, json};

pub fn left_out(name: &str, why: &str) -> Diagnostic {
    Diagnostic::warning(Code::IgnoredFile, format!("Argo CD leaves out {name}: {why}"))
}

/// The objects of a file in the tenant's folder.
pub fn objects(source: &Arc<Source>, faults: &mut Diagnostics) -> Vec<Object> {
    if source.name.ends_with(".json") {
        let document = faults.take(json::read(source)).map(|document| document.root);
        return collect(document.as_slice(), faults);
    }
    let mut documents = Vec::new();
    let Err(fault) = read_yaml(source, &mut documents) else { return collect(&documents, faults) };
    if !documents.is_empty() || looks_like_a_manifest(&source.text) || fault.ends_the_run() {
        faults.extend(fault);
    } else {
        faults.push(
            left_out(&source.name, "it does not start with a Kubernetes object")
                .hint("move it out of the folder, or add `apiVersion`, `kind` and `metadata`"),
        );
    }
    Vec::new()
}

/// The objects that a build has printed.
pub fn built(source: &Arc<Source>, faults: &mut Diagnostics) -> Vec<Object> {
    let mut documents = Vec::new();
    faults.take(read_yaml(source, &mut documents));
    collect(&documents, faults)
}

/// Whether Argo CD takes a file that it cannot parse for a broken manifest. Quoted keys count too,
/// since Argo CD also reads a stream of JSON objects, which is not YAML.
fn looks_like_a_manifest(text: &str) -> bool {
    ["apiVersion", "kind", "metadata"]
        .iter()
        .all(|key| text.contains(&format!("{key}:")) || text.contains(&format!("\"{key}\"")))
}

/// Adds documents up to the first that is broken or has no `kind`. Argo CD cuts the text at each
/// line that starts with `---` before it parses any of it.
fn read_yaml(source: &Arc<Source>, documents: &mut Vec<Node>) -> Result<(), Diagnostics> {
    // Read the whole file once to enforce the size limits. Each piece alone could stay under them.
    if let Err(fault) = yaml::read(source)
        && fault.ends_the_run()
    {
        return Err(fault);
    }
    let (mut start, mut at) = (0, 0);
    for line in source.text.split_inclusive('\n') {
        let end = at + line.len();
        if let Some(rest) = line.strip_prefix("---").map(str::trim) {
            if !rest.is_empty() && !rest.starts_with('#') {
                let error = Diagnostic::error("Argo CD takes only a comment after `---`");
                return Err(error.at(&source.span(at..at + 3)).hint("start a new line").into());
            }
            documents.extend(document(source, start..at)?);
            start = end;
        }
        at = end;
    }
    documents.extend(document(source, start..at)?);
    Ok(())
}

fn document(source: &Arc<Source>, piece: Range<usize>) -> Result<Option<Node>, Diagnostics> {
    let locate =
        |range: Range<usize>| source.span(piece.start + range.start..piece.start + range.end);
    let found = yaml::read_marked(
        &source.text[piece.clone()],
        &locate,
        Duplicates::LastWins,
        Dialect::Kubernetes,
    )
    .map_err(|faults| source.merge_conflict().map_or(faults, Into::into))?;
    match &found[..] {
        [] => Ok(None),
        [only] => Ok(Some(with_kind(only)?.clone())),
        [_, second, ..] => Err(Diagnostic::error("Argo CD never reads what follows `...`")
            .at(&second.span)
            .hint("start each object with `---`")
            .into()),
    }
}

fn with_kind(document: &Node) -> Result<&Node, Diagnostic> {
    if document.str_at("kind").is_some_and(|kind| !kind.is_empty()) {
        return Ok(document);
    }
    Err(Diagnostic::error("this has no `kind`, so Argo CD fails the whole Application")
        .at(&document.span)
        .hint("add `kind`, or move the file out of the folder if it is no manifest"))
}

fn collect(documents: &[Node], faults: &mut Diagnostics) -> Vec<Object> {
    let mut objects = Vec::new();
    for node in documents.iter().flat_map(unlisted) {
        if let Some(node) = faults.take(with_kind(node)) {
            objects.extend(object(node, faults));
        }
    }
    objects
}

/// To Argo CD, whatever has `items` is a list, whichever kind it names. It unwraps one level.
fn unlisted(document: &Node) -> &[Node] {
    let is_object = ["spec", "status"].iter().any(|key| document.get(key).is_some());
    match document.get("items") {
        Some(items) if items.is_list() || items.is_null() && !is_object => items.items(),
        _ => std::slice::from_ref(document),
    }
}

/// `generateName` stands in for a missing name in the id, but not in the tree.
fn object(node: &Node, faults: &mut Diagnostics) -> Option<Object> {
    let named = match node.at("metadata.generateName").filter(|_| !has_name(node)) {
        Some(prefix) => node.merged(&prefix.clone().nested(&["metadata", "name"])),
        None => node.clone(),
    };
    Some(Object { node: node.clone(), ..Object::new(&named, faults)? })
}

pub fn has_name(node: &Node) -> bool {
    node.at("metadata.name").is_some_and(|name| !name.is_null() && name.as_str() != Some(""))
}
