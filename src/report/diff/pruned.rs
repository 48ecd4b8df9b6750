//! The reasons for which an id is in `prune.yaml`.

use crate::config::{Removal, Settings};
use crate::deployment::Deployment;
use crate::kube::ObjectId;

/// Why a bundle prunes an object.
#[derive(PartialEq, Eq)]
pub enum Pruned {
    /// `helmsynth.removed` names it.
    ByName,
    WithItsTemplate,
    /// It is of a hydrated release that is `removed`.
    WithItsRelease,
}

impl Pruned {
    pub fn of(id: &ObjectId, new: &Deployment, settings: &Settings) -> Self {
        let is_it = |other: &ObjectId| new.scopes.identity(other) == new.scopes.identity(id);
        if settings
            .removed
            .iter()
            .any(|own| matches!(&own.value, Removal::Object(own) if is_it(own)))
        {
            Self::ByName
        } else if new.switched_off.iter().any(|own| is_it(&own.id)) {
            Self::WithItsTemplate
        } else {
            Self::WithItsRelease
        }
    }
}
