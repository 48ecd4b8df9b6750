//! Holds a cluster's pods to the Pod Security level of their Namespace.

use std::collections::HashMap;

use super::objects::is_exempt;
use super::schemas::of_chart;
use crate::config::Settings;
use crate::deployment::Deployment;
use crate::diagnostic::{Diagnostic, Diagnostics};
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
            .filter_map(|own| Some((&*own.id.name, Policy::of(own, version)?)));
        Self { by_namespace: policies.collect() }
    }

    /// What `object` breaks if it stands in `namespace`. A workload counts too: the server accepts
    /// it, and then refuses each of its pods.
    pub fn faults(&self, object: &Object, namespace: &str) -> Vec<Diagnostic> {
        let policy = self.by_namespace.get(namespace);
        policy.map_or_else(Vec::new, |policy| policy.faults(object))
    }
}

pub fn check(deployment: &Deployment, settings: &Settings, faults: &mut Diagnostics) {
    let policies = PodSecurityLevels::of(deployment);
    if policies.by_namespace.is_empty() {
        return;
    }
    for object in deployment.objects().filter(|own| !is_exempt(own, settings)) {
        policies
            .faults(object, &object.id.namespace)
            .into_iter()
            .for_each(|fault| faults.push(fault));
    }
    for (release, object) in
        deployment.chart_objects().filter(|(_, own)| !is_exempt(&own.manifest, settings))
    {
        for fault in policies.faults(&object.manifest, &object.manifest.id.namespace) {
            faults.push(of_chart(fault, release, object, deployment.cluster.version()));
        }
    }
}
