//! An update of one object, and what can stand in its way.

use crate::kube::id::ObjectId;
use crate::kube::immutable::stored;
use crate::yaml::Node;

/// One reason why an object cannot be updated in place. It never quotes a value.
pub struct Obstacle {
    /// The field, and what the server does about its change.
    pub reason: String,
    pub way_out: &'static str,
    /// Whether the server refuses the update because of a field that only a new object can set.
    pub is_immutable: bool,
}

impl Obstacle {
    pub(super) fn new(field: &str, what_happens: &str, way_out: &'static str) -> Self {
        Self { reason: format!("{field} {what_happens}"), way_out, is_immutable: false }
    }

    pub(super) fn immutable(field: &str, way_out: &'static str) -> Self {
        Self {
            is_immutable: true,
            ..Self::new(field, "is immutable, which forces a replacement", way_out)
        }
    }
}

pub const RECREATE: &str = "delete the object before the deploy, or give it a new name";

/// An object of a built-in kind, as it was last applied and as it is about to be.
pub struct Update<'a> {
    pub(super) id: &'a ObjectId,
    pub(super) old: &'a Node,
    pub(super) new: &'a Node,
}

impl Update<'_> {
    /// The old and the new value at a dotted path, as the server stores them. A default is `None`.
    pub(super) fn stored(&self, path: &str) -> [Option<Node>; 2] {
        [self.old, self.new].map(|object| stored::field(self.id, object, path))
    }

    pub(super) fn changes(&self, path: &str) -> bool {
        self.old.at(path) != self.new.at(path) && {
            let [old, new] = self.stored(path);
            old != new
        }
    }

    /// An obstacle for each of `fields` that is paired with `true`.
    pub(super) fn immutable<'f>(
        &self,
        fields: impl IntoIterator<Item = (&'f str, bool)>,
    ) -> Vec<Obstacle> {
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

pub const MOVE_DATA: &str =
    "deleting it may destroy its data: add one under a new name, and move the data over";
