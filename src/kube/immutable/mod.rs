//! The changes that the API server will not make in place, by server-side apply: it refuses
//! them, or accepts them and goes on as before.
//!
//! Where the answer depends on live state, the object is taken to be in use: a Job has started,
//! a Service has its address, and a claim is bound, with the default class if it names none.

mod custom;
mod fixed;
mod network;
mod storage;
mod stored;
pub use stored::{DEFAULTS, MAY_BE_EMPTY, pull_policy, quantity};
mod update;
mod workload;

use update::{Obstacle, Update};

use super::schema::CustomKind;
use super::{Object, ObjectId, kinds};
use crate::yaml::Node;

/// The reasons why the object `id` cannot be updated from `old` to `new`. `crd` defines its kind,
/// if known. `bundle` is all objects that are deployed with it.
pub fn obstacles<'a>(
    id: &ObjectId,
    [old, new]: [&Node; 2],
    crd: Option<&CustomKind>,
    bundle: impl Iterator<Item = &'a Object>,
) -> Vec<Obstacle> {
    if kinds::find(id.group(), &id.kind).is_none() {
        let version = crd.and_then(|crd| crd.version(id.version()));
        return version.map_or_else(Vec::new, |version| custom::object(version, old, new));
    }
    let update = Update { id, old, new };
    let mut obstacles = fixed::fields(&update);
    obstacles.extend(workload::pod_template(&update));
    obstacles.extend(match id.kind.as_str() {
        "Deployment" => workload::deployment(&update),
        "ServiceCIDR" => network::service_ranges(&update),
        "StatefulSet" => workload::stateful_set(&update),
        "Job" => workload::job(&update),
        "Pod" => workload::pod(&update),
        "Service" => network::service(&update),
        "NetworkPolicy" => network::policy(&update),
        "PersistentVolumeClaim" => storage::claim(&update, bundle),
        "PersistentVolume" => storage::volume(&update),
        "Secret" | "ConfigMap" => storage::sealed_data(&update),
        "CustomResourceDefinition" => custom::definition(&update),
        _ => Vec::new(),
    });
    obstacles
}
