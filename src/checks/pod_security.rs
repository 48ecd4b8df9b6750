//! Holds a cluster's pods to the Pod Security level of their Namespace.

use super::context::CheckContext;
use super::schemas::of_chart;
use crate::base::Diagnostics;
use crate::model::PodSecurityLevels;

pub fn check(context: &CheckContext, faults: &mut Diagnostics) {
    let deployment = context.deployment;
    let policies = PodSecurityLevels::of(deployment);
    if policies.is_empty() {
        return;
    }
    for object in deployment.objects().filter(|object| !context.is_exempt(object)) {
        policies
            .faults(object, &object.id.namespace)
            .into_iter()
            .for_each(|fault| faults.push(fault));
    }
    for (release, object) in
        deployment.chart_objects().filter(|(_, object)| !context.is_exempt(&object.manifest))
    {
        for fault in policies.faults(&object.manifest, &object.manifest.id.namespace) {
            faults.push(of_chart(fault, release, object, deployment.cluster.version()));
        }
    }
}
