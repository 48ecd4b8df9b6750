//! Kinds and API versions that no current cluster serves.

use super::ObjectId;
use super::kinds::{self, KUBERNETES_VERSION};
use crate::diagnostic::{Diagnostic, words};

/// The release that removed an API version; with a kind where the version lost its kinds in stages.
const REMOVED: [(&str, &str, &str); 26] = [
    ("extensions/v1beta1", "Ingress", "1.22"),
    ("extensions/v1beta1", "", "1.16"),
    ("apps/v1beta1", "", "1.16"),
    ("apps/v1beta2", "", "1.16"),
    ("admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration", "1.22"),
    ("admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration", "1.22"),
    ("apiextensions.k8s.io/v1beta1", "", "1.22"),
    ("apiregistration.k8s.io/v1beta1", "", "1.22"),
    ("certificates.k8s.io/v1beta1", "", "1.22"),
    ("coordination.k8s.io/v1beta1", "", "1.22"),
    ("networking.k8s.io/v1beta1", "", "1.22"),
    ("rbac.authorization.k8s.io/v1beta1", "", "1.22"),
    ("scheduling.k8s.io/v1beta1", "", "1.22"),
    ("storage.k8s.io/v1beta1", "CSIStorageCapacity", "1.27"),
    ("storage.k8s.io/v1beta1", "", "1.22"),
    ("batch/v1beta1", "", "1.25"),
    ("discovery.k8s.io/v1beta1", "", "1.25"),
    ("events.k8s.io/v1beta1", "", "1.25"),
    ("autoscaling/v2beta1", "", "1.25"),
    ("policy/v1beta1", "", "1.25"),
    ("node.k8s.io/v1beta1", "", "1.25"),
    ("autoscaling/v2beta2", "", "1.26"),
    ("flowcontrol.apiserver.k8s.io/v1beta1", "", "1.26"),
    ("flowcontrol.apiserver.k8s.io/v1beta2", "", "1.29"),
    ("flowcontrol.apiserver.k8s.io/v1beta3", "", "1.32"),
    ("batch/v2alpha1", "", "1.21"),
];

/// An error if `id` is in one of Kubernetes' own groups but names nothing there.
///
/// A kind that resembles none that we know passes: it may be newer than we are.
pub fn fault(id: &ObjectId) -> Option<Diagnostic> {
    let ObjectId { api_version, kind, .. } = id;
    let in_group = || kinds::ALL.iter().filter(|known| known.group == id.group());
    // A custom resource's group always has a dot.
    let is_custom = id.group().contains('.') && in_group().next().is_none();
    let misspells = |known: &kinds::Kind| {
        known.name == kind && strsim::osa_distance(known.group, id.group()) == 1
    };
    let is_custom = is_custom && !kinds::ALL.iter().any(misspells);
    if is_custom || in_group().any(|known| known.name == kind && known.api_version == api_version) {
        return None;
    }
    let successor = kinds::find(id.group(), kind)
        .or_else(|| kinds::ALL.iter().find(|known| known.name == kind));
    let removed = REMOVED
        .iter()
        .find(|(version, only, _)| version == api_version && ["", kind].contains(only));
    let message = match removed {
        Some((_, _, release)) => {
            format!("`{api_version}` {kind} was removed in Kubernetes {release}")
        }
        None => format!("Kubernetes {KUBERNETES_VERSION} has no `{api_version}` {kind}"),
    };
    if let Some(successor) = successor {
        let error = Diagnostic::error(format!("{message}; use `{}`", successor.api_version));
        return Some(error.hint("change `apiVersion`, and check which fields that changes"));
    }
    if kind == "PodSecurityPolicy" {
        return Some(
            Diagnostic::error(message)
                .hint("its successor is Pod Security Admission, set by namespace labels"),
        );
    }
    let near = words::nearest(kind, in_group().map(|known| known.name));
    let near =
        near.filter(|near| strsim::osa_distance(&near.to_lowercase(), &kind.to_lowercase()) <= 2)?;
    Some(Diagnostic::error(message).hint(format!("did you mean `{near}`?")))
}
