//! Finds what is wrong with a deployment. It changes nothing, and reads no file.

mod charts;
mod custom;
pub mod delivery;
mod embedded;
mod objects;
mod order;
mod pod_security;
mod removed;
mod schemas;
mod unresolved;
mod urls;
mod values;

pub use custom::undecided;
pub use pod_security::PodSecurityLevels;
pub use schemas::unchecked;

use crate::config::{Inputs, Settings};
use crate::deployment::Deployment;
use crate::diagnostic::Diagnostics;
use crate::kube::Object;
use crate::kube::schema::ValueDisplay;
use crate::redact::{self, Secrecy};
use crate::template::Tokens;
use crate::yaml::Node;

/// Every check, for a deployment that is fresh from its project.
pub fn check(
    deployment: &Deployment,
    settings: &Settings,
    inputs: &Inputs,
    faults: &mut Diagnostics,
) {
    deployment.all_releases().for_each(|release| values::check(release, inputs, faults));
    objects::check(deployment, settings, faults);
    charts::check(deployment, settings, faults);
    order::check(deployment, faults);
    pod_security::check(deployment, settings, faults);
    removed::check(deployment, settings, faults);
    schemas::check(deployment, settings, ValueDisplay::ShownUnless(&is_secret), faults);
}

/// The checks that had to wait for the deferred `tokens`, with which `open` became `filled`.
pub fn check_filled(
    [open, filled]: [&Deployment; 2],
    tokens: &Tokens,
    settings: &Settings,
    faults: &mut Diagnostics,
) {
    let is_map = |token: &str| Some(tokens.state(token)?.value()?.is_map());
    for release in open.releases() {
        values::refuse_lost_maps(&release.values.layers, &is_map, faults);
    }
    embedded::check_filled([open, filled], faults);
    for (before, object) in open.objects().zip(filled.objects()) {
        if !before.deferred.is_empty() {
            faults.about(&object.id, |faults| unresolved::check_object(object, faults));
        }
    }
    schemas::check(filled, settings, ValueDisplay::Hidden, faults);
    pod_security::check(filled, settings, faults);
    filled.releases().for_each(|release| values::check_filled(release, faults));
}

/// Whether `part` of `object` stands where a secret does.
fn is_secret(object: &Object, part: &Node) -> bool {
    let literals = redact::literals(&object.node, Secrecy::Likely);
    literals.iter().any(|(_, literal)| std::ptr::eq(*literal, part))
}
