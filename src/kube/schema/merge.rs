//! Which lists a strategic merge patch merges, and by which keys.

use crate::kube::schema::model::ListMerge;

/// The lists outside `status` whose `x-kubernetes-patch-strategy` has `merge`.
pub(super) fn of(owner: &str, field: &str) -> ListMerge {
    use ListMerge::{Keyed, Replace, Set};
    match (owner, field) {
        ("ObjectMeta", "finalizers") | ("NodeSpec", "podCIDRs") => Set,
        ("ObjectMeta", "ownerReferences") => Keyed(&["uid"]),
        ("Container" | "EphemeralContainer", "ports") => Keyed(&["containerPort", "protocol"]),
        ("Container" | "EphemeralContainer", "volumeDevices") => Keyed(&["devicePath"]),
        ("Container" | "EphemeralContainer", "volumeMounts") => Keyed(&["mountPath"]),
        ("PodSpec", "hostAliases") => Keyed(&["ip"]),
        ("PodSpec", "topologySpreadConstraints") => Keyed(&["topologyKey", "whenUnsatisfiable"]),
        ("ServiceSpec", "ports") => Keyed(&["port", "protocol"]),
        ("Container" | "EphemeralContainer", "env")
        | ("PodSpec", "containers" | "initContainers" | "ephemeralContainers" | "volumes")
        | ("PodSpec", "imagePullSecrets" | "resourceClaims" | "schedulingGates")
        | ("ServiceAccount", "secrets")
        | ("CSINodeSpec", "drivers")
        | ("MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration", "webhooks")
        | ("MutatingWebhook" | "ValidatingWebhook", "matchConditions")
        | ("ValidatingAdmissionPolicySpec", "matchConditions" | "variables") => Keyed(&["name"]),
        _ => Replace,
    }
}
