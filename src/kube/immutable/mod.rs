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
mod workload;

use super::schema::CustomKind;
use super::{Object, ObjectId, kinds};
use crate::yaml::Node;

/// One reason why an object cannot be updated in place. It never quotes a value.
pub struct Obstacle {
    /// The field, and what the server does about its change.
    pub reason: String,
    pub way_out: &'static str,
    /// Whether the server refuses the update because of a field that only a new object can set.
    pub is_immutable: bool,
}

const RECREATE: &str = "delete the object before the deploy, or give it a new name";
const MOVE_DATA: &str =
    "deleting it may destroy its data: add one under a new name, and move the data over";

impl Obstacle {
    fn new(field: &str, what_happens: &str, way_out: &'static str) -> Self {
        Self { reason: format!("{field} {what_happens}"), way_out, is_immutable: false }
    }

    fn immutable(field: &str, way_out: &'static str) -> Self {
        Self {
            is_immutable: true,
            ..Self::new(field, "is immutable, which forces a replacement", way_out)
        }
    }
}

/// What keeps the object `id` from going from `old` to `new`. `crd` defines its kind, if that is
/// known, and `bundle` is all that is deployed with it.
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

/// An object of a built-in kind, as it was last applied and as it is about to be.
struct Update<'a> {
    id: &'a ObjectId,
    old: &'a Node,
    new: &'a Node,
}

impl Update<'_> {
    /// The old and the new value at a dotted path, in a form in which equal ones are equal to
    /// the server too. A default is `None`.
    fn stored(&self, path: &str) -> [Option<Node>; 2] {
        [self.old, self.new].map(|object| stored::field(self.id, object, path))
    }

    fn changes(&self, path: &str) -> bool {
        self.old.at(path) != self.new.at(path) && {
            let [old, new] = self.stored(path);
            old != new
        }
    }

    /// An obstacle for each of `fields` that is paired with `true`.
    fn immutable<'f>(&self, fields: impl IntoIterator<Item = (&'f str, bool)>) -> Vec<Obstacle> {
        let way_out = match self.id.kind.as_str() {
            "CustomResourceDefinition" => {
                "deleting a CRD deletes all its objects: save them first, or define a new kind"
            }
            "StatefulSet" => {
                "delete it before the deploy; `kubectl delete --cascade=orphan` leaves its pods \
                 and claims"
            }
            _ if self.id.holds_data() => MOVE_DATA,
            _ => RECREATE,
        };
        let refused = fields.into_iter().filter(|(_, is_refused)| *is_refused);
        refused.map(|(field, _)| Obstacle::immutable(field, way_out)).collect()
    }
}
