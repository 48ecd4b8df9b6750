//! A Kubernetes object, picked out of a YAML document.

use super::{ObjectId, kinds, names};
use crate::base;
use crate::base::{Diagnostic, Diagnostics, Span};
use crate::yaml::{Node, Value};

/// Stands for the characters that the server appends to a `generateName`.
const GENERATED: &str = "xxxxx";

/// A Kubernetes object whose id is known. Nothing else about it has been checked.
#[derive(Clone, Debug)]
pub struct Object {
    pub id: ObjectId,
    pub node: Node,
}

impl Object {
    /// The objects in `documents`, with lists unwrapped as kubectl unwraps them.
    pub fn collect(documents: &[Node], faults: &mut Diagnostics) -> Vec<Object> {
        let mut objects = Vec::new();
        for document in documents.iter().filter(|document| !document.is_null()) {
            if !is_list(document) {
                objects.extend(Self::new(document, faults));
                continue;
            }
            match document.get("items") {
                Some(items) if items.is_list() || items.is_null() => {
                    objects.extend(Self::collect(&typed_items(document), faults));
                }
                _ => faults.push(
                    Diagnostic::error("a List must have a list under `items`")
                        .at(&document.span)
                        .hint("put the objects under `items`"),
                ),
            }
        }
        objects
    }

    /// The items of a document that is a list of objects, or else the document itself.
    pub fn unlisted(document: &Node) -> Vec<Node> {
        match document.get("items").is_some_and(Node::is_list) && is_list(document) {
            true => typed_items(document).iter().flat_map(Self::unlisted).collect(),
            false => vec![document.clone()],
        }
    }

    /// One document as an object, even if it is a list.
    pub fn new(node: &Node, faults: &mut Diagnostics) -> Option<Self> {
        if !node.is_map() {
            let found = node.type_name();
            let error =
                Diagnostic::error(format!("a document must be a Kubernetes object, found {found}"));
            faults.push(
                error.at(&node.span).hint("start each object with `---`, then `apiVersion:`"),
            );
            return None;
        }
        let [api_version, kind, name] = ["apiVersion", "kind", "metadata.name"].map(|path| {
            let text = faults.take(id_part(node, path))?;
            if text.is_empty() {
                faults.push(missing(node, path));
            }
            Some(text).filter(|text| !text.is_empty())
        });
        let namespace = faults.take(id_part(node, "metadata.namespace"));
        let object =
            Self { id: ObjectId::new(api_version?, kind?, namespace?, name?), node: node.clone() };
        if !names::is_api_version(&object.id.api_version) {
            faults.push(
                Diagnostic::error(format!(
                    "`apiVersion` must be `v1` or `group/version`, found {:?}",
                    api_version?
                ))
                .at(object.span_of("apiVersion"))
                .hint("write, for example, `apps/v1`"),
            );
            return None;
        }
        Some(object)
    }

    /// `node`, with a stand-in for its name if it has only `generateName`. The server appends five
    /// characters to that.
    pub fn with_stand_in_name(node: &Node) -> Node {
        let Some(start) =
            node.str_at("metadata.generateName").filter(|_| node.at("metadata.name").is_none())
        else {
            return node.clone();
        };
        let span = &node.get("metadata").unwrap_or(node).span;
        let name = Node::from(&*format!("{start}{GENERATED}")).with_span(span);
        node.merged(&name.nested(&["metadata", "name"])).with_span(&node.span)
    }

    /// Whether the name in its id is only that stand-in.
    pub fn has_generated_name(&self) -> bool {
        let start = self.id.name.strip_suffix(GENERATED);
        start.is_some() && start == self.node.str_at("metadata.generateName")
    }

    /// The object as its author wrote it, without that stand-in. Its id keeps it.
    pub fn without_stand_in_name(self) -> Self {
        match self.has_generated_name() {
            true => Self { node: self.node.without(&["metadata", "name"]), id: self.id },
            false => self,
        }
    }

    /// Puts it into `namespace` if it has none and may need one, as `kubectl apply -n` does.
    pub fn defaulted_to(mut self, namespace: &str) -> Self {
        if self.id.namespace.is_empty() && kinds::is_namespaced(&self.id) != Some(false) {
            namespace.clone_into(&mut self.id.namespace);
            let namespace_node = Node::from(namespace).with_span(self.span_of("metadata"));
            let node = self.node.merged(&namespace_node.nested(&["metadata", "namespace"]));
            self.node = node.with_span(&self.node.span);
        }
        self
    }

    pub fn without_namespace(&self) -> Self {
        let id = ObjectId { namespace: String::new(), ..self.id.clone() };
        Self { id, node: self.node.without(&["metadata", "namespace"]) }
    }

    /// The place of the field at a dotted path, or of the object if it has none.
    pub fn span_of(&self, path: &str) -> &Span {
        &self.node.at(path).unwrap_or(&self.node).span
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.node.at("metadata.annotations")?.get(key)?.as_str()
    }

    /// Whether it asks not to be deleted with its release, or may do so once it is filled in.
    pub fn asks_to_be_kept(&self) -> bool {
        let Some(annotations) = self.node.at("metadata.annotations") else { return false };
        let is_unfilled = annotations.as_hole().is_some() || annotations.has_key_hole();
        is_unfilled
            || annotations.get("helm.sh/resource-policy").is_some_and(|policy| {
                policy.as_str().is_none_or(|text| text.trim().eq_ignore_ascii_case("keep"))
            })
    }

    /// Whether it is a StatefulSet whose retention policy deletes its claims with it.
    pub fn takes_its_claims(&self) -> bool {
        self.node.str_at("spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == Some("Delete")
    }

    /// Whether it is a Job that is deleted some time after it has run.
    pub fn deletes_itself(&self) -> bool {
        self.id.is("batch", "Job")
            && self.node.at("spec.ttlSecondsAfterFinished").is_some_and(|ttl| !ttl.is_null())
    }

    /// Whether Helm runs it as a hook at an event that ends in `suffix`, such as `-upgrade`.
    pub fn is_hook_of(&self, suffix: &str) -> bool {
        let events = self.annotation("helm.sh/hook").unwrap_or("");
        events.split(',').any(|event| event.trim().to_lowercase().ends_with(suffix))
    }

    /// The line that best stands for the object in a message.
    pub fn span(&self) -> &Span {
        self.span_of("metadata.name")
    }
}

fn is_list(node: &Node) -> bool {
    match node.str_at("kind") {
        Some("List") => true,
        Some(kind) => kind.ends_with("List") && node.get("items").is_some_and(Node::is_list),
        None => false,
    }
}

/// The items of a list object. As in kubectl, an item of a `ConfigMapList` that has no `kind` is a
/// ConfigMap.
fn typed_items(list: &Node) -> Vec<Node> {
    let kind = list.str_at("kind").and_then(|kind| kind.strip_suffix("List"));
    let of_list = list.str_at("apiVersion").zip(kind.filter(|kind| !kind.is_empty()));
    let typed = |item: &Node| match of_list {
        Some((version, kind))
            if item.is_map() && item.get("apiVersion").or(item.get("kind")).is_none() =>
        {
            let head = Node::map([("apiVersion", version.into()), ("kind", kind.into())]);
            head.placed(&item.span).merged(item)
        }
        _ => item.clone(),
    };
    list.items_at("items").iter().map(typed).collect()
}

/// One string of the id; empty if it is absent.
fn id_part<'a>(object: &'a Node, path: &str) -> Result<&'a str, Diagnostic> {
    let unfilled =
        object.get("metadata").filter(|node| path.contains('.') && node.as_hole().is_some());
    let Some(node) = unfilled.or(object.at(path)) else { return Ok("") };
    let error = match &node.value {
        Value::Null => return Ok(""),
        Value::Str(text) => return Ok(text),
        Value::Hole(hole) => Diagnostic::error(format!(
            "`{path}` uses {hole}, but an off or deferred token cannot be part of an object's id"
        ))
        .hint(
            "use a name that is known in every state, so that the object can be diffed and pruned",
        ),
        _ => Diagnostic::error(format!("`{path}` must be a string, found {}", node.describe()))
            .hint("write the value in quotes"),
    };
    Err(error.at(&node.span))
}

fn missing(object: &Node, path: &str) -> Diagnostic {
    let (parent, key) = match path.split_once('.') {
        Some((parent, key)) => (object.get(parent).unwrap_or(object), key),
        None => (object, path),
    };
    let error = Diagnostic::error(format!("this object has no `{path}`")).at(&parent.span);
    match base::nearest(key, parent.entries().iter().map(|entry| &entry.key)) {
        Some(typo) => error.hint(format!("did you mean `{key}` where it says `{typo}`?")),
        None => error.hint("every object needs `apiVersion`, `kind` and `metadata.name`"),
    }
}
