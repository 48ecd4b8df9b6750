//! What a deploy with Helm cannot do.

use crate::base::{Diagnostic, Diagnostics};
use crate::model::Deployment;

/// Refuses a hydrated release that keeps its delete hooks. Only Argo CD knows when to run them; any
/// other tool would apply them on the first deploy.
pub fn refuse_hooks_for_leaving(deployment: &Deployment, faults: &mut Diagnostics) {
    for release in &deployment.hydrated {
        let steps =
            deployment.manifests().filter(|step| step.origin.release() == Some(&release.name));
        for object in steps.flat_map(|step| &step.objects) {
            let Some(events) = object.annotation("helm.sh/hook") else { continue };
            if !events.contains("install") && !events.contains("upgrade") {
                let error = format!(
                    "{} is a `{events}` hook, which a deploy would apply at once",
                    object.id
                );
                let hint = "delete it with a patch, set `hooks: skip`, or let Argo CD deliver";
                faults.push(Diagnostic::error(error).at(&release.span).hint(hint));
            }
        }
    }
}
