//! The changes that the API server refuses, so that the object must be deleted and made again.
//!
//! Where the answer depends on live state, the object is taken to be in use: a Job has started,
//! a claim is bound, and a Service has its address.

use super::{ObjectId, kinds, names};
use crate::yaml::Node;

/// Kinds, and their fields that never change. After `=` is what an absent field means.
const FIXED: [(&[&str], &[&str]); 18] = [
    (&["Deployment", "DaemonSet", "ReplicaSet"], &["spec.selector"]),
    (
        &["StatefulSet"],
        &[
            "spec.selector",
            "spec.serviceName",
            "spec.volumeClaimTemplates",
            "spec.podManagementPolicy=OrderedReady",
        ],
    ),
    (
        &["Job"],
        &[
            "spec.template",
            "spec.selector",
            "spec.completionMode=NonIndexed",
            "spec.managedBy",
            "spec.podFailurePolicy",
            "spec.backoffLimitPerIndex",
            "spec.successPolicy",
        ],
    ),
    (
        &["StorageClass"],
        &["provisioner", "parameters", "reclaimPolicy=Delete", "volumeBindingMode=Immediate"],
    ),
    (
        &["PersistentVolumeClaim"],
        &[
            "spec.accessModes",
            "spec.volumeMode=Filesystem",
            "spec.volumeName",
            "spec.selector",
            "spec.dataSource",
            "spec.dataSourceRef",
            "spec.resources.limits",
        ],
    ),
    (
        &["PersistentVolume"],
        &[
            "spec.volumeMode=Filesystem",
            "spec.csi",
            "spec.nfs",
            "spec.hostPath",
            "spec.local",
            "spec.iscsi",
            "spec.fc",
        ],
    ),
    (&["RoleBinding", "ClusterRoleBinding"], &["roleRef.kind", "roleRef.name"]),
    (&["Secret"], &["type=Opaque"]),
    (&["IngressClass"], &["spec.controller"]),
    (&["PriorityClass"], &["value=0", "preemptionPolicy=PreemptLowerPriority"]),
    (&["RuntimeClass"], &["handler"]),
    (&["CSIDriver"], &["spec.attachRequired=true", "spec.volumeLifecycleModes"]),
    (&["VolumeAttributesClass"], &["driverName", "parameters"]),
    (&["ResourceQuota"], &["spec.scopes"]),
    (&["EndpointSlice"], &["addressType"]),
    (&["ResourceClaim", "ResourceClaimTemplate"], &["spec"]),
    (&["ControllerRevision"], &["data"]),
    (&["CustomResourceDefinition"], &["spec.scope", "spec.names.kind"]),
];

/// The fields whose change from `old` to `new` forces a replacement.
pub fn forcing_fields(id: &ObjectId, old: &Node, new: &Node) -> Vec<String> {
    if kinds::find(id.group(), &id.kind).is_none() {
        return Vec::new();
    }
    let update = Update { old, new };
    let fixed = FIXED
        .iter()
        .filter(|(kinds, _)| kinds.contains(&&*id.kind))
        .flat_map(|(_, fields)| *fields);
    let mut fields: Vec<&str> = fixed.filter(|field| update.changes(field)).copied().collect();
    let conditional = match id.kind.as_str() {
        "Job" => vec![("spec.completions", update.job_completions())],
        "Service" => update.service(),
        "PersistentVolumeClaim" => update.claim(),
        "PersistentVolume" => {
            vec![("spec.nodeAffinity", update.changes_once_set("spec.nodeAffinity"))]
        }
        "Pod" => vec![("spec", fixed_part_of_pod(old) != fixed_part_of_pod(new))],
        "Secret" | "ConfigMap" if old.get("immutable").and_then(Node::as_bool) == Some(true) => {
            ["data", "stringData", "binaryData", "immutable"]
                .map(|field| (field, update.changes(field)))
                .into()
        }
        _ => Vec::new(),
    };
    fields.extend(conditional.into_iter().filter(|(_, forces)| *forces).map(|(field, _)| field));
    fields.iter().filter_map(|field| field.split('=').next()).map(str::to_owned).collect()
}

/// A field as the server keeps it, to which `null` and an empty list or map are all absence.
fn stored(object: &Node, path: &str) -> Option<Node> {
    fn trimmed(node: &Node) -> Option<Node> {
        let node = node.map_children(|key, child| {
            if key.is_some() && child.is_null() {
                None
            } else {
                Some(trimmed(child).unwrap_or(child.clone()))
            }
        });
        let is_empty = (node.is_map() || node.is_list()) && !node.has_children();
        (!is_empty && !node.is_null()).then_some(node)
    }
    trimmed(object.at(path)?)
}

struct Update<'a> {
    old: &'a Node,
    new: &'a Node,
}

impl Update<'_> {
    fn changes(&self, field: &str) -> bool {
        let (path, default) = field.split_once('=').unwrap_or((field, ""));
        let is_default = |node: &Node| node.text() == default;
        let value = |object| stored(object, path).filter(|node| !is_default(node));
        value(self.old) != value(self.new)
    }

    fn changes_once_set(&self, path: &str) -> bool {
        stored(self.old, path).is_some() && self.changes(path)
    }

    /// The server keeps what it allocated if the field is left out, and refuses any other value.
    fn sets_anew(&self, path: &str) -> bool {
        stored(self.new, path).is_some() && self.changes(path)
    }

    fn job_completions(&self) -> bool {
        let completions = |job| {
            stored(job, "spec.completions")
                .or_else(|| stored(job, "spec.parallelism").is_none().then(|| Node::of(&1)))
        };
        let is_elastic = self.new.str_at("spec.completionMode") == Some("Indexed")
            && self.new.at("spec.completions") == self.new.at("spec.parallelism");
        completions(self.old) != completions(self.new) && !is_elastic
    }

    fn service(&self) -> Vec<(&'static str, bool)> {
        let [old_type, new_type] =
            [self.old, self.new].map(|service| service.str_at("spec.type").unwrap_or("ClusterIP"));
        if old_type == "ExternalName" || new_type == "ExternalName" {
            return Vec::new();
        }
        let first = |service: &Node, path| service.items_at(path).first().cloned();
        let old_address = stored(self.old, "spec.clusterIP").or(first(self.old, "spec.clusterIPs"));
        let moves = |address: Option<Node>| {
            address.is_some_and(|new| new.as_str() != Some("") && Some(new) != old_address)
        };
        let old_family = first(self.old, "spec.ipFamilies").unwrap_or("IPv4".into());
        let is_headless = old_address == Some("None".into());
        let still_checked =
            old_type == new_type && !self.changes("spec.externalTrafficPolicy=Cluster");
        vec![
            ("spec.clusterIP", moves(stored(self.new, "spec.clusterIP"))),
            ("spec.clusterIPs", moves(first(self.new, "spec.clusterIPs"))),
            (
                "spec.ipFamilies",
                first(self.new, "spec.ipFamilies").is_some_and(|new| new != old_family),
            ),
            ("spec.type", is_headless && new_type != "ClusterIP"),
            (
                "spec.loadBalancerClass",
                old_type == new_type && self.changes("spec.loadBalancerClass"),
            ),
            (
                "spec.healthCheckNodePort",
                still_checked && self.sets_anew("spec.healthCheckNodePort"),
            ),
        ]
    }

    fn claim(&self) -> Vec<(&'static str, bool)> {
        const SIZE: &str = "spec.resources.requests.storage";
        let size = |claim: &Node| {
            claim.at(SIZE).and_then(|size| {
                size.as_str().map_or_else(|| size.as_number()?.as_f64(), names::quantity)
            })
        };
        let class = self.old.str_at("spec.storageClassName");
        vec![
            (
                "spec.storageClassName",
                class.is_some() && class != self.new.str_at("spec.storageClassName"),
            ),
            (SIZE, size(self.old).zip(size(self.new)).is_some_and(|(old, new)| new < old)),
        ]
    }
}

fn fixed_part_of_pod(pod: &Node) -> Option<Node> {
    Some(stored(pod, "spec")?.map_children(|key, value| match key? {
        "tolerations" | "activeDeadlineSeconds" | "schedulingGates" => None,
        "containers" | "initContainers" => {
            Some(value.map_children(|_, container| Some(container.without(&["image"]))))
        }
        _ => Some(value.clone()),
    }))
}
