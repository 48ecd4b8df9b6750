//! Whether a release of Kubernetes has a kind or a field, and what to say if not.

use super::kinds::{self, Kind};
use super::table::TypeDefinition;
use super::{KubeVersion, ObjectId};
use crate::base::{Code, Diagnostic, words};

/// The hint for what only later releases have.
const IF_NEWER: &str = "if the cluster runs one of those, say so in `kube_version`";

/// The API versions that were gone before the table starts, with the release that removed each;
/// with a kind where the version lost its kinds in stages.
const REMOVED: [(&str, &str, &str); 25] = [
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
    ("batch/v2alpha1", "", "1.21"),
];

/// An error if `id` is in one of Kubernetes' own groups but names nothing there in this `version`.
/// It is a warning if the version is newer than our schemas and may have brought the API.
///
/// A kind that resembles none that we know passes only in a group where a CRD could define it.
pub fn fault(id: &ObjectId, version: KubeVersion) -> Option<Diagnostic> {
    let ObjectId { api_version, kind, .. } = id;
    let removed =
        |release: &str| format!("`{api_version}` {kind} was removed in Kubernetes {release}");
    if let Some(Kind { releases, .. }) = kinds::exact(id) {
        if releases.contains(version) {
            return None;
        }
        if version < releases.first {
            let message = format!(
                "Kubernetes {version} has no `{api_version}` {kind}, which is in {releases}"
            );
            return Some(Diagnostic::error(message).hint(IF_NEWER));
        }
        let next = KubeVersion { minor: releases.last.minor + 1 };
        return Some(gone(removed(&format!("{next} (it is in {releases})")), id, version));
    }
    let in_group = || kinds::ALL.iter().filter(|known| known.group == id.group());
    // A custom resource's group always has a dot.
    let is_custom = id.group().contains('.') && in_group().next().is_none();
    let misspells =
        |known: &Kind| known.name == kind && strsim::osa_distance(known.group, id.group()) == 1;
    if is_custom && !kinds::ALL.iter().any(misspells) {
        return None;
    }
    let near = words::nearest(kind, in_group().map(|known| known.name));
    let near =
        near.filter(|near| strsim::osa_distance(&near.to_lowercase(), &kind.to_lowercase()) <= 2);
    let is_known = kinds::ALL.iter().any(|known| known.name == kind);
    let is_closed = !id.group().contains('.') && in_group().next().is_some();
    if !is_known && near.is_none() && !is_closed && kind != "PodSecurityPolicy" {
        return None;
    }
    let suggest = |error: Diagnostic| match near.filter(|_| !is_known) {
        Some(near) => error.hint(format!("did you mean `{near}`?")),
        None => error,
    };
    let is_removed = |(removed_api, only, _): &&(&str, &str, &str)| {
        removed_api == api_version && ["", kind].contains(only)
    };
    if let Some((_, _, release)) = REMOVED.iter().find(is_removed) {
        return Some(suggest(gone(removed(release), id, version)));
    }
    let message = format!("Kubernetes {} has no `{api_version}` {kind}", version.nearest_known());
    // An API that we have never seen may be the successor of an alpha or beta one.
    let error = match successor(id, version).filter(|kind| kind.is_stable()) {
        Some(successor) => replaced(message, successor),
        None => suggest(
            Diagnostic::error(message)
                .hint("check `apiVersion`; if the cluster is newer, say so in `kube_version`"),
        ),
    };
    Some(if version.is_newer_than_known() { perhaps_newer(error, id, version) } else { error })
}

/// A warning if `id` is in an API that a cluster serves only once it has been turned on.
pub fn off_by_default(id: &ObjectId, version: KubeVersion) -> Option<Diagnostic> {
    kinds::exact(id).filter(|kind| kind.releases.contains(version) && !kind.is_on_by_default())?;
    let message =
        format!("`{}` {} is off by default in Kubernetes {version}", id.api_version, id.kind);
    let allow = "if the cluster has turned it on, add this warning to `helmsynth.allow`";
    let hint = match successor(id, version).filter(|kind| kind.is_on_by_default()) {
        Some(successor) => format!("use `{}`; or, {allow}", successor.api_version),
        None => allow.to_owned(),
    };
    Some(Diagnostic::warning(Code::ApiOffByDefault, message).about(id).hint(hint))
}

/// For a field that `owner` has only in other releases than this one: which, and what to do.
pub(super) fn field_hint(
    owner: TypeDefinition,
    field: &str,
    version: KubeVersion,
) -> Option<String> {
    let releases = owner.releases_with(field)?;
    let advice = if version < releases.first { IF_NEWER } else { "remove it" };
    Some(format!("Kubernetes {version} lacks this field, which is in {releases}; {advice}"))
}

/// The `error` about something unknown in `id`, as a warning for a release that we do not know.
pub(super) fn perhaps_newer(error: Diagnostic, id: &ObjectId, version: KubeVersion) -> Diagnostic {
    let (problem, newest) = (error.words().0, version.nearest_known());
    let message =
        format!("{problem} (helmsynth's schemas end at {newest}, and {version} may differ)");
    error.reworded(message).downgraded(Code::NewerKubernetes).about(id)
}

/// The best version of the kind in a release; of another group's only if its own never had it.
fn successor(id: &ObjectId, version: KubeVersion) -> Option<&'static Kind> {
    let has_moved = kinds::find(id.group(), &id.kind).is_none();
    kinds::of_release(version)
        .find(|kind| kind.name == id.kind && (has_moved || kind.group == id.group()))
}

/// The error for an API that has been removed.
fn gone(message: String, id: &ObjectId, version: KubeVersion) -> Diagnostic {
    match successor(id, version) {
        Some(successor) => replaced(message, successor),
        None if id.kind == "PodSecurityPolicy" => Diagnostic::error(message)
            .hint("its successor is Pod Security Admission, set by namespace labels"),
        None => Diagnostic::error(message).hint("remove it: no other API has this kind"),
    }
}

fn replaced(message: String, successor: &Kind) -> Diagnostic {
    Diagnostic::error(format!("{message}; use `{}`", successor.api_version))
        .hint("change `apiVersion`, and check which fields that changes")
}
