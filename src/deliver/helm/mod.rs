//! Delivery by a deploy tool, which applies manifests and runs Helm.

mod checks;
pub mod forecast;

use crate::base::Diagnostics;
use crate::model::Deployment;

/// A deploy tool takes the bundle as it is.
pub fn deliver(deployment: Deployment, faults: &mut Diagnostics) -> Deployment {
    checks::refuse_hooks_for_leaving(&deployment, faults);
    checks::refuse_hooks_that_replace(&deployment, faults);
    for release in deployment.releases() {
        checks::refuse_generated_names(release, faults);
        checks::refuse_too_large(release, faults);
    }
    deployment
}
