//! Compares a live object with what a deploy would make of it.

use std::sync::Arc;

use super::expected::DriftSubject;
use super::status::{UNCHANGED, UPDATED};
use crate::base::words;
use crate::model::{ResourceId, without_ignored};
use crate::print::{Difference, Resource};
use crate::redact::Secrecy;
use crate::yaml::Node;

impl DriftSubject {
    /// `unchanged` or `updated`. `template` has holes where the two may hold deferred values.
    pub(super) fn compare(
        &self,
        id: ResourceId,
        template: &Node,
        live: &Node,
        deployed: &Node,
    ) -> Resource {
        let name = id.to_string();
        let heeded = |states: [&Node; 2]| without_ignored(states, &name, &self.ignore);
        // Compare before masking, so that masking cannot change the verdict.
        let [before, after] = heeded([live, deployed]);
        if before == after {
            return Resource::new(id, UNCHANGED, "");
        }
        let [live, deployed] = heeded(self.deferred.conceal(template, live, deployed).each_ref());
        if live == deployed {
            return Resource::new(id, UPDATED, "a deploy would change only what is masked");
        }
        let difference =
            Difference::between(Some(&live), Some(&deployed), Secrecy::Public, &self.secrets);
        let fields: Vec<&str> = difference.edits.iter().map(|edit| edit.path.as_str()).collect();
        let mut resource = Resource::new(
            id,
            UPDATED,
            format!("a deploy would change {}", words::some(&fields, 8)),
        );
        resource.difference = Some(Arc::new(difference));
        resource
    }
}
