//! The Pod Security level that each Namespace of a deployment enforces.

use std::collections::HashMap;

use super::deployment::Deployment;
use crate::base::Diagnostic;
use crate::kube::Object;
use crate::kube::pod_security::Policy;

/// The levels that a deployment's Namespaces enforce.
pub struct PodSecurityLevels<'a> {
    by_namespace: HashMap<&'a str, Policy>,
}

impl<'a> PodSecurityLevels<'a> {
    pub fn of(deployment: &'a Deployment) -> Self {
        let version = deployment.cluster.version();
        let policies = deployment
            .all_objects()
            .filter_map(|object| Some((&*object.id.name, Policy::of(object, version)?)));
        Self { by_namespace: policies.collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.by_namespace.is_empty()
    }

    /// What `object` breaks if it stands in `namespace`. A workload counts too: the server accepts
    /// it, and then refuses each of its pods.
    pub fn faults(&self, object: &Object, namespace: &str) -> Vec<Diagnostic> {
        let policy = self.by_namespace.get(namespace);
        policy.map_or_else(Vec::new, |policy| policy.faults(object))
    }
}
