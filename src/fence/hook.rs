//! What an object's hook annotations make Argo CD do with it.

use crate::kube::Object;

const ARGO_CD_PHASES: [&str; 6] =
    ["PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete"];
const HELM_PHASES: [&str; 6] =
    ["pre-install", "pre-upgrade", "post-install", "post-upgrade", "pre-delete", "post-delete"];

/// How Argo CD treats one object of an Application.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    Applied,
    /// Created at some phase of a sync or of a deletion.
    Hook,
    /// Never written: `Skip`, or a hook that Argo CD has no phase for, such as Helm's `test`.
    Skipped,
}

impl Treatment {
    pub fn of(object: &Object) -> Self {
        let argo_cds = object.annotation("argocd.argoproj.io/hook");
        let helms = object.annotation("helm.sh/hook").filter(|hook| *hook != "crd-install");
        let names = |list: Option<&str>, phases: &[&str]| {
            list.is_some_and(|list| list.split(',').any(|name| phases.contains(&name.trim())))
        };
        if names(argo_cds, &ARGO_CD_PHASES) {
            Self::Hook
        } else if names(argo_cds, &["Skip"]) {
            Self::Skipped
        } else if names(helms, &HELM_PHASES) {
            Self::Hook
        } else if argo_cds.or(helms).is_some() {
            Self::Skipped
        } else {
            Self::Applied
        }
    }
}
