//! Finds the ids that a switched-off template applied while it was on, so that they can be pruned.

use std::collections::HashMap;
use std::sync::Arc;

use super::file::in_namespace;
use crate::base::{Diagnostic, Diagnostics};
use crate::kube::{Object, ObjectId};
use crate::template::{Piece, ScopeReader};
use crate::yaml::Node;

const WAY_OUT: &str = "list the id that it had while the token was on in `helmsynth.removed`; or \
                       give it an id that is the same in every state";

/// What the templates that are off would have applied.
#[derive(Clone, Default)]
pub struct SwitchedOff {
    /// Those whose ids do not depend on an off token, and whether each asks to be kept.
    pub objects: Vec<(Arc<Object>, bool)>,
    pub doubtful: Vec<Doubtful>,
}

/// An object whose id is not known, so that it cannot be pruned.
#[derive(Clone)]
pub struct Doubtful {
    kind: Option<String>,
    /// The error to report, unless `helmsynth.removed` names the object.
    pub error: Diagnostic,
}

impl Doubtful {
    pub fn may_be(&self, id: &ObjectId) -> bool {
        self.kind.as_ref().is_none_or(|kind| *kind == id.kind)
    }
}

impl SwitchedOff {
    pub fn of(
        piece: &Piece,
        namespace: Option<&str>,
        reader: &ScopeReader,
        faults: &mut Diagnostics,
    ) -> Self {
        let ways = match piece.render_off(reader, faults) {
            Ok(ways) => ways,
            Err(errors) => {
                faults.extend(errors.iter().map(while_off).collect::<Diagnostics>());
                return Self::default();
            }
        };
        let Some((usual, others)) = ways.split_first() else { return Self::default() };
        let others: Vec<HashMap<String, Object>> = others.iter().map(|way| by_id(way)).collect();
        let mut found = Self::default();
        for document in &usual.iter().flat_map(Object::unlisted).collect::<Vec<_>>() {
            let mut errors = Diagnostics::default();
            let object = Object::collect(std::slice::from_ref(document), &mut errors).pop();
            let Some(object) = object else {
                if others.is_empty() && !has_hole_in_id(document) {
                    faults.extend(errors);
                } else {
                    found.doubtful.push(doubtful(document));
                }
                continue;
            };
            let twins: Option<Vec<&Object>> =
                others.iter().map(|way| way.get(&object.id.to_string())).collect();
            match twins.filter(|_| !has_hole_in_id(document)) {
                Some(twins) => {
                    let is_kept = twins
                        .into_iter()
                        .chain([&object])
                        .any(|object| object.asks_to_be_kept() || object.takes_its_claims());
                    found.objects.push((Arc::new(in_namespace(object, namespace)), is_kept));
                }
                None => found.doubtful.push(doubtful(document)),
            }
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.doubtful.is_empty()
    }

    pub fn extend(&mut self, other: &Self) {
        self.objects.extend_from_slice(&other.objects);
        self.doubtful.extend_from_slice(&other.doubtful);
    }
}

fn while_off(error: &Diagnostic) -> Diagnostic {
    let hint = format!(
        "{}. The file is off, and runs only to tell what to prune: to skip that, wrap it in \
         {{% if TOKEN %}} and list its ids in `helmsynth.removed`",
        error.words().1
    );
    error.clone().hint(hint)
}

fn by_id(documents: &[Node]) -> HashMap<String, Object> {
    let objects = Object::collect(documents, &mut Diagnostics::default()).into_iter();
    let sure = objects.filter(|object| !has_hole_in_id(&object.node));
    sure.map(|object| (object.id.to_string(), object)).collect()
}

fn hole_in_id(document: &Node) -> Option<&Node> {
    let fields = ["apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"];
    let mut parts = fields.iter().filter_map(|path| document.at(path)).chain([document]);
    // A key that is an off token could be `namespace`.
    let open = document
        .get("metadata")
        .filter(|metadata| metadata.has_key_hole() && metadata.get("namespace").is_none());
    parts.find(|part| part.as_hole().is_some()).or(open)
}

fn has_hole_in_id(document: &Node) -> bool {
    hole_in_id(document).is_some()
}

fn doubtful(document: &Node) -> Doubtful {
    let kind = document.str_at("kind");
    let place = hole_in_id(document).or(document.at("metadata.name")).unwrap_or(document);
    let error = Diagnostic::error(format!(
        "this {} cannot be pruned: an off or deferred token decides part of an object's id, or \
         whether it exists",
        kind.unwrap_or("object")
    ));
    Doubtful { kind: kind.map(str::to_owned), error: error.at(&place.span).hint(WAY_OUT) }
}
