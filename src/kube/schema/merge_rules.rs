//! Walks a kind's schema beside a patch, to tell how each list merges.

use super::built_in;
use super::model::{ListMerge, SchemaId};
use crate::kube::id::ObjectId;
use crate::kube::kinds;
use crate::kube::schema::Schemas;

/// A place in a kind's schema. A custom resource has none, so all its lists are replaced.
#[derive(Clone, Copy)]
pub struct MergeRules(Option<(&'static Schemas, SchemaId)>);

impl MergeRules {
    pub fn of(id: &ObjectId) -> Self {
        // Merge keys never change, so the newest release that has the kind will do for all.
        let schemas = kinds::exact(id).and_then(|kind| built_in::schemas(id, kind.releases.last));
        Self(schemas.map(|schemas| (schemas, 0)))
    }

    pub fn field(self, key: &str) -> Self {
        Self(self.0.and_then(|(all, id)| Some((all, *all.0[id].properties.get(key)?))))
    }

    pub fn items(self) -> Self {
        Self(self.0.and_then(|(all, id)| Some((all, all.0[id].elements?))))
    }

    pub fn list(self) -> ListMerge {
        self.0.map_or(ListMerge::Replace, |(all, id)| all.0[id].list_merge)
    }
}
