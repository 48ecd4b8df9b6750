//! The kinds that are built into Kubernetes.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::table::{self, TypeDefinition, Releases};
use super::{KubeVersion, ObjectId};

/// The API group of roles and their bindings.
pub const RBAC: &str = "rbac.authorization.k8s.io";

/// One version of one kind.
pub struct Kind {
    pub group: &'static str,
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    pub definition: TypeDefinition,
    pub releases: Releases,
}

impl Kind {
    pub fn is_stable(&self) -> bool {
        !self.api_version.contains("alpha") && !self.api_version.contains("beta")
    }

    /// Whether a cluster serves it unless told otherwise. No alpha API is on by default, and no
    /// beta API that came after 1.23, other than new versions of those that were on then.
    pub fn is_on_by_default(&self) -> bool {
        self.is_stable() || self.api_version == "flowcontrol.apiserver.k8s.io/v1beta3"
    }
}

/// Those of all the releases that we know. Within a group, the better version comes first.
pub static ALL: LazyLock<Vec<Kind>> = LazyLock::new(table::kinds);

/// Those of one release.
pub fn of_release(version: KubeVersion) -> impl Iterator<Item = &'static Kind> + Clone {
    ALL.iter().filter(move |kind| kind.releases.contains(version))
}

/// The kind at its best version, in any release.
pub fn find(group: &str, name: &str) -> Option<&'static Kind> {
    static BEST: LazyLock<HashMap<(&str, &str), &Kind>> =
        LazyLock::new(|| ALL.iter().rev().map(|kind| ((kind.group, kind.name), kind)).collect());
    let best: &HashMap<(&str, &str), &'static Kind> = &BEST;
    best.get(&(group, name)).copied()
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
