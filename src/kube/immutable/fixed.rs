//! The fields of built-in kinds that never change, whatever else the object says.

use super::update::{Obstacle, Update};

const FIXED: &[(&[&str], &[&str])] = &[
    (&["Deployment", "DaemonSet", "ReplicaSet"], &["spec.selector"]),
    (
        &["StatefulSet"],
        &[
            "spec.selector",
            "spec.serviceName",
            "spec.volumeClaimTemplates",
            "spec.podManagementPolicy",
        ],
    ),
    (
        &["Job"],
        &[
            "spec.template",
            "spec.selector",
            "spec.completionMode",
            "spec.managedBy",
            "spec.podFailurePolicy",
            "spec.backoffLimitPerIndex",
            "spec.successPolicy",
        ],
    ),
    (&["StorageClass"], &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]),
    (
        &["PersistentVolumeClaim"],
        &[
            "spec.accessModes",
            "spec.volumeMode",
            "spec.volumeName",
            "spec.storageClassName",
            "spec.selector",
            "spec.dataSource",
            "spec.dataSourceRef",
            "spec.resources.limits",
        ],
    ),
    (&["RoleBinding", "ClusterRoleBinding"], &["roleRef.kind", "roleRef.name"]),
    (&["Secret"], &["type"]),
    (&["IngressClass"], &["spec.controller"]),
    (&["PriorityClass"], &["value", "preemptionPolicy"]),
    (&["RuntimeClass"], &["handler"]),
    (&["CSIDriver"], &["spec.attachRequired", "spec.volumeLifecycleModes"]),
    (&["CSIStorageCapacity"], &["storageClassName", "nodeTopology"]),
    (&["VolumeAttributesClass"], &["driverName", "parameters"]),
    (&["ResourceQuota"], &["spec.scopes"]),
    (&["EndpointSlice"], &["addressType"]),
    (&["ResourceClaim", "ResourceClaimTemplate", "VolumeAttachment", "IPAddress"], &["spec"]),
    (&["ControllerRevision"], &["data"]),
    (&["CustomResourceDefinition"], &["spec.scope", "spec.names.kind"]),
];

pub fn fields(update: &Update) -> Vec<Obstacle> {
    let rows = FIXED.iter().filter(|(kinds, _)| kinds.contains(&update.id.kind.as_str()));
    let fields = rows.flat_map(|(_, fields)| *fields);
    update.immutable(fields.map(|field| (*field, update.changes(field))))
}
