//! Holds a cluster's pods to the Pod Security level of their Namespace.

use std::collections::HashMap;

use super::context::CheckContext;
use super::schemas::of_chart;
use crate::base::{Diagnostic, Diagnostics};
use crate::kube::Object;
use crate::kube::pod_security::Policy;
use crate::model::{Deployment, PodSecurityLevels};
use crate::project::Settings;

pub fn check(context: &CheckContext, faults: &mut Diagnostics) {
    let deployment = context.deployment;
    let policies = PodSecurityLevels::of(deployment);
    if policies.is_empty() {
        return;
    }
    for object in deployment.objects().filter(|own| !context.is_exempt(own)) {
        policies
            .faults(object, &object.id.namespace)
            .into_iter()
            .for_each(|fault| faults.push(fault));
    }
    for (release, object) in
        deployment.chart_objects().filter(|(_, own)| !context.is_exempt(&own.manifest))
    {
        for fault in policies.faults(&object.manifest, &object.manifest.id.namespace) {
            faults.push(of_chart(fault, release, object, deployment.cluster.version()));
        }
    }
}
