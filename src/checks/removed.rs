//! Checks the ids of `helmsynth.removed` against one cluster's version of Kubernetes.

use super::context::CheckContext;
use crate::base::Diagnostics;
use crate::kube::{kinds, versions};
use crate::project::Removal;

/// An object that is named in an API that the cluster lacks would never be deleted. If the cluster
/// has no API for its kind at all, there is nothing to delete.
pub fn check(context: &CheckContext, faults: &mut Diagnostics) {
    let CheckContext { deployment, settings, .. } = *context;
    let version = deployment.cluster.version();
    for removal in &settings.removed {
        if let Removal::Object(id) = &removal.value
            && let Some(fault) = versions::fault(id, version)
            && kinds::of_release(version).any(|kind| id.is(kind.group, kind.name))
        {
            faults.push(fault.at(&removal.span));
        }
    }
}
