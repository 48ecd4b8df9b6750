//! Delivery by an Argo CD with cluster-wide rights, which reads the committed bundles from Git.

pub mod applications;
pub mod checks;
mod crds;
pub mod files;
pub mod forecast;
mod hooks;
mod objects;
pub mod overlay;
pub mod plan;
pub mod record;
pub mod settings;
mod stored;
mod traps;

use settings::ArgoCdSettings;

use super::inputs::DeliveryInputs;
use crate::base::Diagnostics;
use crate::model::{BundleMetadata, Deployment};

/// Plans and checks the cluster's Applications, and adds them to its bundle.
pub fn deliver(
    settings: &ArgoCdSettings,
    deployment: Deployment,
    inputs: &DeliveryInputs,
    faults: &mut Diagnostics,
) -> Deployment {
    let deployment = objects::adapted(deployment, faults);
    let applications = plan::plan(settings, &deployment, inputs, faults);
    checks::check(&deployment, &applications, inputs, faults);
    traps::check(&deployment, &applications, faults);
    let delivery = applications.additions(files::files(&deployment, &applications));
    Deployment { metadata: BundleMetadata { delivery, ..deployment.metadata }, ..deployment }
}
