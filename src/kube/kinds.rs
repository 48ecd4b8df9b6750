//! The kinds that are built into Kubernetes.

pub use super::table::{ALL, Kind, find};
use super::{KubeVersion, ObjectId};

/// The API group of roles and their bindings.
pub const RBAC: &str = "rbac.authorization.k8s.io";

/// Those of one release.
pub fn of_release(version: KubeVersion) -> impl Iterator<Item = &'static Kind> + Clone {
    ALL.iter().filter(move |kind| kind.releases.contains(version))
}

/// The kind at just the version of `id`, in any release.
pub fn exact(id: &ObjectId) -> Option<&'static Kind> {
    ALL.iter().find(|kind| kind.name == id.kind && kind.api_version == id.api_version)
}

/// Whether the kind lives in namespaces, if we know it without seeing its CRD.
pub fn is_namespaced(id: &ObjectId) -> Option<bool> {
    let is_argo = ["Application", "AppProject", "ApplicationSet"]
        .iter()
        .any(|kind| id.is("argoproj.io", kind));
    find(id.group(), &id.kind).map(|kind| kind.namespaced).or(is_argo.then_some(true))
}

/// The plural that CRDs give a kind by convention.
pub fn usual_plural(id: &ObjectId) -> String {
    let lower = id.kind.to_lowercase();
    match lower.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if lower.ends_with(['s', 'x']) || lower.ends_with("ch") || lower.ends_with("sh") => {
            lower + "es"
        }
        None => lower + "s",
    }
}
