//! Checks that a workload's selector matches its own pod labels. No schema catches a misspelt label
//! there.

use crate::base::Diagnostic;
use crate::kube::Object;
use crate::yaml::Node;

const WORKLOADS: [&str; 4] = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"];

/// The messages quote no label, since after `finalize` any could be a deferred value.
pub fn fault(object: &Object) -> Option<Diagnostic> {
    let (id, node) = (&object.id, &object.node);
    WORKLOADS.iter().find(|kind| id.is("apps", kind))?;
    let (selector, template) = (node.at("spec.selector")?, node.at("spec.template")?);
    let labels = template.at("metadata.labels");
    let is_deferred = |node: &Node| !node.holes().is_empty();
    if is_deferred(selector)
        || labels.is_some_and(is_deferred)
        || [Some(template), template.get("metadata")]
            .iter()
            .flatten()
            .any(|node| node.as_hole().is_some() || node.has_key_hole())
    {
        return None;
    }
    let wanted = selector.entries_at("matchLabels");
    if wanted.is_empty() && selector.items_at("matchExpressions").is_empty() {
        let error = Diagnostic::error(format!("`spec.selector` is empty in {id}"));
        return Some(error.at(&selector.span).hint("put the pods' labels under `matchLabels`"));
    }
    fn text(value: &Node) -> &str {
        value.as_str().unwrap_or("")
    }
    let unmatched = wanted.iter().find(|entry| {
        labels.and_then(|labels| labels.get(&entry.key)).map(text) != Some(text(&entry.value))
    })?;
    let error =
        Diagnostic::error(format!("`spec.selector` asks for a label that the pods lack in {id}"));
    Some(
        error
            .at(&unmatched.key_span)
            .hint("give `spec.template.metadata.labels` the same key and value"),
    )
}
