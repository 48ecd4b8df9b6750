//! The API server's rules on values in built-in kinds: what a schema cannot say.
//!
//! Each file restates the rules of a few types, as [`table::Table`]s for single fields and as
//! functions where fields depend on each other. They see only objects of the right shape. A rule
//! refuses only what is known to be wrong, so a deferred value passes, and so does whatever a
//! cluster's flags or feature gates could allow.

mod autoscaling;
mod containers;
mod crds;
mod cron;
mod data;
mod env;
mod faults;
mod field;
mod forms;
mod ingress;
mod jobs;
mod metadata;
mod network;
mod pods;
mod quotas;
mod rbac;
mod report;
mod resources;
mod scheduling;
mod security;
mod services;
mod storage;
mod table;
mod volume_sources;
mod volumes;
mod webhooks;
mod workloads;

use faults::RuleFaults;
use field::ObjectField;
use table::Table;

use super::Object;
use super::kinds::RBAC;
use super::value_display::ValueDisplay;
use crate::base::Diagnostics;

/// What the server of Kubernetes 1.`minor` would refuse in the values of a built-in `object`.
pub fn check(object: &Object, values: ValueDisplay, minor: u32) -> Diagnostics {
    let report = RuleFaults::new(object, values, minor);
    let root = ObjectField::root(&report);
    root.get("metadata").check(metadata::OBJECT);
    root.check(of_kind(object.id.group(), &object.id.kind));
    report.into_faults()
}

fn of_kind(group: &str, kind: &str) -> Table {
    match (group, kind) {
        ("", "ConfigMap") => data::CONFIG_MAP,
        ("", "LimitRange") => quotas::LIMIT_RANGE,
        ("", "Namespace") => metadata::NAMESPACE,
        ("", "PersistentVolume") => storage::VOLUME,
        ("", "PersistentVolumeClaim") => storage::CLAIM,
        ("", "Pod") => pods::POD,
        ("", "PodTemplate") => pods::POD_TEMPLATE,
        ("", "ReplicationController") => workloads::REPLICATION_CONTROLLER,
        ("", "ResourceQuota") => quotas::QUOTA,
        ("", "Secret") => data::SECRET,
        ("", "Service") => services::SERVICE,
        ("admissionregistration.k8s.io", "MutatingWebhookConfiguration")
        | ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration") => {
            webhooks::CONFIGURATION
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => crds::CRD,
        ("apps", "DaemonSet") => workloads::DAEMON_SET,
        ("apps", "Deployment") => workloads::DEPLOYMENT,
        ("apps", "ReplicaSet") => workloads::REPLICA_SET,
        ("apps", "StatefulSet") => workloads::STATEFUL_SET,
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaling::AUTOSCALER,
        ("batch", "CronJob") => jobs::CRON_JOB,
        ("batch", "Job") => jobs::JOB,
        ("networking.k8s.io", "Ingress") => ingress::INGRESS,
        ("networking.k8s.io", "IngressClass") => ingress::CLASS,
        ("networking.k8s.io", "NetworkPolicy") => network::POLICY,
        ("node.k8s.io", "RuntimeClass") => scheduling::RUNTIME_CLASS,
        ("policy", "PodDisruptionBudget") => workloads::DISRUPTION_BUDGET,
        (RBAC, "ClusterRole") => rbac::CLUSTER_ROLE,
        (RBAC, "ClusterRoleBinding") => rbac::CLUSTER_ROLE_BINDING,
        (RBAC, "Role") => rbac::ROLE,
        (RBAC, "RoleBinding") => rbac::ROLE_BINDING,
        ("scheduling.k8s.io", "PriorityClass") => scheduling::PRIORITY_CLASS,
        ("storage.k8s.io", "CSIDriver") => storage::CSI_DRIVER,
        ("storage.k8s.io", "StorageClass") => storage::CLASS,
        _ => &[],
    }
}
