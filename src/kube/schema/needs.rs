//! Fields that the API server requires though the published schemas cannot say so: one of several,
//! one further down, or one that depends on another.

use When::{Always, Has, Is, Omits, Unless};

use crate::yaml::Node;

/// A field that the server requires, although its published schema does not say so.
pub struct Need {
    /// The name of the definition that has it; `Definition.list` for the items of that one list.
    owner: &'static str,
    when: When,
    /// Dotted paths, of which one must be set.
    pub any_of: &'static [&'static str],
}

enum When {
    Always,
    Has(&'static str),
    /// The key is absent altogether. Server-side apply needs the key, even with an empty value.
    Omits(&'static str),
    Is(&'static str, &'static str),
    Unless(&'static [(&'static str, &'static str)]),
}

const fn need(owner: &'static str, when: When, any_of: &'static [&'static str]) -> Need {
    Need { owner, when, any_of }
}

#[rustfmt::skip]
static NEEDS: &[Need] = &[
    need("Probe", Always, &["httpGet", "exec", "tcpSocket", "grpc"]),
    need("LifecycleHandler", Always, &["exec", "httpGet", "sleep", "tcpSocket"]),
    need("EnvFromSource", Always, &["configMapRef", "secretRef"]),
    need("EnvVarSource", Always, &[
        "secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef",
    ]),
    need("DownwardAPIVolumeFile", Always, &["fieldRef", "resourceFieldRef"]),
    need("PodResourceClaim", Always, &["resourceClaimName", "resourceClaimTemplateName"]),
    need("JobSpec", Has("template.spec"), &["template.spec.restartPolicy"]),
    need("SuccessPolicyRule", Always, &["succeededCount", "succeededIndexes"]),
    need("PodFailurePolicyRule", Always, &["onExitCodes", "onPodConditions"]),
    need("PersistentVolumeClaimSpec", Always, &["resources.requests.storage"]),
    need("PersistentVolumeSpec", Always, &["capacity.storage"]),
    need("PersistentVolumeSpec", Always, &[
        "csi", "nfs", "local", "hostPath", "awsElasticBlockStore", "azureDisk", "azureFile",
        "cephfs", "cinder", "fc", "flexVolume", "flocker", "gcePersistentDisk", "glusterfs",
        "iscsi", "photonPersistentDisk", "portworxVolume", "quobyte", "rbd", "scaleIO", "storageos",
        "vsphereVolume",
    ]),
    need("TypedLocalObjectReference", Has("kind"), &["name"]),
    need("ServiceSpec", Unless(&[("clusterIP", "None"), ("type", "ExternalName")]), &["ports"]),
    need("ServiceSpec", Is("type", "ExternalName"), &["externalName"]),
    need("EndpointSubset", Always, &["addresses", "notReadyAddresses"]),
    need("IngressSpec", Always, &["rules", "defaultBackend"]),
    need("HTTPIngressPath", Is("pathType", "Prefix"), &["path"]),
    need("HTTPIngressPath", Is("pathType", "Exact"), &["path"]),
    need("IngressBackend", Always, &["service", "resource.kind"]),
    need("IngressServiceBackend", Always, &["port.number", "port.name"]),
    need("NetworkPolicyPeer", Always, &["podSelector", "namespaceSelector", "ipBlock"]),
    need("MetricSpec", Is("type", "Resource"), &["resource"]),
    need("MetricSpec", Is("type", "ContainerResource"), &["containerResource"]),
    need("MetricSpec", Is("type", "Pods"), &["pods"]),
    need("MetricSpec", Is("type", "Object"), &["object"]),
    need("MetricSpec", Is("type", "External"), &["external"]),
    need("MetricTarget", Always, &["averageUtilization", "averageValue", "value"]),
    need("PolicyRule", Always, &["apiGroups", "nonResourceURLs"]),
    need("PolicyRule", Has("apiGroups"), &["resources"]),
    need("ClusterRoleBinding.subjects", Is("kind", "ServiceAccount"), &["namespace"]),
    need("ServiceAccount.secrets", Omits("name"), &["name"]),
    need("StatefulSetSpec.volumeClaimTemplates", Always, &["metadata.name"]),
    need("PolicyRulesWithSubjects.subjects", Always, &["group", "user", "serviceAccount"]),
    need("DeviceRequest", Always, &["exactly", "firstAvailable", "deviceClassName"]),
    need("WebhookClientConfig", Always, &["service", "url"]),
    need("ValidatingAdmissionPolicySpec", Always, &["matchConstraints.resourceRules"]),
    need("ValidatingAdmissionPolicySpec", Always, &["validations", "auditAnnotations"]),
    need("CustomResourceDefinitionVersion", Always, &["schema.openAPIV3Schema"]),
    need("PriorityLevelConfigurationSpec", Is("type", "Limited"), &["limited.limitResponse"]),
];

/// The needs of a definition, or those of the items of its `list` if that is not empty.
pub fn of(definition: &str, list: &str) -> Vec<&'static Need> {
    let owner = |need: &Need| need.owner.split_once('.').unwrap_or((need.owner, ""));
    NEEDS.iter().filter(|need| owner(need) == (definition, list)).collect()
}

/// The server decodes a built-in kind into Go values, where empty and absent are the same.
pub fn is_unset(node: &Node) -> bool {
    node.is_null() || node.as_str() == Some("") || node.is_list() && node.items().is_empty()
}

/// What is set at a dotted path, or else a deferred token on the way that may yet supply it.
fn find<'a>(node: &'a Node, path: &str) -> Option<&'a Node> {
    let found = path.split('.').try_fold(node, |node, key| {
        let deferred_key = || node.entries().iter().find(|entry| entry.key_hole.is_some());
        match node.as_hole() {
            Some(_) => Some(node),
            None => node.get(key).or_else(|| Some(&deferred_key()?.value)),
        }
    });
    found.filter(|found| !is_unset(found))
}

impl Need {
    pub fn is_unmet(&self, node: &Node) -> bool {
        let applies = match self.when {
            Always => true,
            Has(path) => find(node, path).is_some(),
            Omits(key) => node.get(key).is_none(),
            Is(key, value) => node.str_at(key) == Some(value),
            Unless(cases) => !cases.iter().any(|(key, value)| {
                node.get(key)
                    .is_some_and(|found| found.as_str() == Some(value) || found.as_hole().is_some())
            }),
        };
        applies && self.any_of.iter().all(|path| find(node, path).is_none())
    }
}
