//! One spelling for all the ways to write what the API server stores as one value: `1Gi` and
//! `1024Mi`, or a default that is spelled out and one that is left out.

use serde_json::Value as Json;

use crate::kube::table::{Type, TypeDefinition};
use crate::kube::{ObjectId, kinds, names};
use crate::yaml::{Node, Value};

/// The server's defaults, as JSON, by type and field. The published schemas lack them. They also do
/// not say in which fields `false`, `0` or `{}` means the same as absence.
pub const DEFAULTS: &[(&str, &str, &str)] = &[
    ("CSIDriverSpec", "attachRequired", "true"),
    ("CSIDriverSpec", "volumeLifecycleModes", r#"["Persistent"]"#),
    ("CSIPersistentVolumeSource", "readOnly", "false"),
    ("ConfigMapVolumeSource", "defaultMode", "420"),
    ("Container", "resources", "{}"),
    ("Container", "stdin", "false"),
    ("Container", "stdinOnce", "false"),
    ("Container", "terminationMessagePath", r#""/dev/termination-log""#),
    ("Container", "terminationMessagePolicy", r#""File""#),
    ("Container", "tty", "false"),
    ("ContainerPort", "hostPort", "0"),
    ("ContainerPort", "protocol", r#""TCP""#),
    ("DownwardAPIVolumeSource", "defaultMode", "420"),
    ("ExactDeviceRequest", "allocationMode", r#""ExactCount""#),
    ("ExactDeviceRequest", "count", "1"),
    ("FCVolumeSource", "readOnly", "false"),
    ("HTTPGetAction", "path", r#""/""#),
    ("HTTPGetAction", "scheme", r#""HTTP""#),
    ("ISCSIPersistentVolumeSource", "iscsiInterface", r#""default""#),
    ("ISCSIPersistentVolumeSource", "readOnly", "false"),
    ("JobSpec", "completionMode", r#""NonIndexed""#),
    ("NFSVolumeSource", "readOnly", "false"),
    ("ObjectFieldSelector", "apiVersion", r#""v1""#),
    ("PersistentVolumeClaim", "status", "{}"),
    ("PersistentVolumeClaimSpec", "volumeMode", r#""Filesystem""#),
    ("PersistentVolumeClaimStatus", "phase", r#""Pending""#),
    ("PersistentVolumeClaimTemplate", "metadata", "{}"),
    ("PersistentVolumeClaimVolumeSource", "readOnly", "false"),
    ("PersistentVolumeSpec", "volumeMode", r#""Filesystem""#),
    ("PodFailurePolicyOnPodConditionsPattern", "status", r#""True""#),
    ("PodSpec", "dnsPolicy", r#""ClusterFirst""#),
    ("PodSpec", "hostIPC", "false"),
    ("PodSpec", "hostNetwork", "false"),
    ("PodSpec", "hostPID", "false"),
    ("PodSpec", "restartPolicy", r#""Always""#),
    ("PodSpec", "schedulerName", r#""default-scheduler""#),
    ("PodSpec", "securityContext", "{}"),
    ("PodSpec", "terminationGracePeriodSeconds", "30"),
    ("PodTemplateSpec", "metadata", "{}"),
    ("PriorityClass", "preemptionPolicy", r#""PreemptLowerPriority""#),
    ("PriorityClass", "value", "0"),
    ("Probe", "failureThreshold", "3"),
    ("Probe", "initialDelaySeconds", "0"),
    ("Probe", "periodSeconds", "10"),
    ("Probe", "successThreshold", "1"),
    ("Probe", "timeoutSeconds", "1"),
    ("ProjectedVolumeSource", "defaultMode", "420"),
    ("ResourceFieldSelector", "divisor", "0"),
    ("Secret", "type", r#""Opaque""#),
    ("SecretVolumeSource", "defaultMode", "420"),
    ("ServiceAccountTokenProjection", "expirationSeconds", "3600"),
    ("ServiceSpec", "externalTrafficPolicy", r#""Cluster""#),
    ("ServiceSpec", "healthCheckNodePort", "0"),
    ("StatefulSetSpec", "podManagementPolicy", r#""OrderedReady""#),
    ("StorageClass", "reclaimPolicy", r#""Delete""#),
    ("StorageClass", "volumeBindingMode", r#""Immediate""#),
    ("Volume", "emptyDir", "{}"),
    ("VolumeMount", "readOnly", "false"),
];

/// The string fields in which `""` is a value. In all others it means the same as absence.
pub const MAY_BE_EMPTY: &[(&str, &str)] = &[("PersistentVolumeClaimSpec", "storageClassName")];

/// The lists whose order the server ignores.
const SETS: &[(&str, &str)] = &[("ResourceQuotaSpec", "scopes")];

/// The value at a dotted path of the built-in object `id`, or `None` if it has the default.
pub fn field(id: &ObjectId, object: &Node, path: &str) -> Option<Node> {
    let keys: Vec<&str> = path.split('.').collect();
    let alone = object.at(path)?.clone().nested(&keys);
    let kind = kinds::find(id.group(), &id.kind)?;
    normal_fields(&alone, kind.definition).at(path).cloned()
}

/// `node` as the server stores it. `holds` is its field's type, or `None` if no release has the
/// field.
fn normal(node: &Node, holds: Option<&Type>) -> Node {
    match holds {
        Some(Type::Struct(definition)) => normal_fields(node, *definition),
        Some(Type::Quantity) => quantity(node).map_or_else(|| node.clone(), |size| Node::of(&size)),
        Some(Type::List(element) | Type::Map(element)) => {
            node.map_children(|_, child| Some(normal(child, Some(element))))
        }
        _ => node.clone(),
    }
}

fn normal_fields(node: &Node, definition: TypeDefinition) -> Node {
    let name = definition.name();
    let node = &if name == "PodSpec" { with_one_account(node) } else { node.clone() };
    node.map_children(|key, child| {
        let Some(key) = key else { return Some(child.clone()) };
        let holds = definition.fields().find(|field| field.name == key).map(|field| field.holds);
        let child = normal(child, holds.as_ref());
        let is_absent = match &child.value {
            Value::Null => true,
            Value::Str(text) if text.is_empty() => !MAY_BE_EMPTY.contains(&(name, key)),
            // An empty struct, unlike an empty list or map, can mean something.
            Value::List(_) | Value::Map(_) => {
                !matches!(holds, Some(Type::Struct(_) | Type::Any)) && !child.has_children()
            }
            _ => false,
        };
        let is_kept = !is_absent && !is_default(name, node, key, &child);
        is_kept.then(|| if SETS.contains(&(name, key)) { sorted(&child) } else { child })
    })
}

/// `serviceAccount` is the old name of `serviceAccountName`.
fn with_one_account(pod: &Node) -> Node {
    let Some(account) = pod.get("serviceAccount") else { return pod.clone() };
    account.clone().nested(&["serviceAccountName"]).merged(&pod.without(&["serviceAccount"]))
}

/// Whether `value` is what `parent`, of the type `name`, would get for `key` anyway.
fn is_default(name: &str, parent: &Node, key: &str, value: &Node) -> bool {
    match (name, key) {
        ("Container", "imagePullPolicy") => {
            value.as_str() == parent.str_at("image").map(pull_policy)
        }
        // The server drops these from a claim template.
        ("PersistentVolumeClaim", "apiVersion" | "kind") => true,
        _ => DEFAULTS.iter().any(|(parent, field, json)| {
            (*parent, *field) == (name, key)
                && serde_json::from_str::<Json>(json).is_ok_and(|json| Node::from(&json) == *value)
        }),
    }
}

/// The default `imagePullPolicy` for an image.
pub fn pull_policy(image: &str) -> &'static str {
    let (name, has_digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let last = name.rsplit('/').next().unwrap_or(name);
    match last.split_once(':') {
        Some((_, "latest")) => "Always",
        None if !has_digest => "Always",
        _ => "IfNotPresent",
    }
}

/// The size of a quantity, to 15 digits: `0.3` and `300m` must not differ by a float's rounding.
pub fn quantity(node: &Node) -> Option<f64> {
    let size = node.as_str().map_or_else(|| node.as_number()?.as_f64(), names::quantity)?;
    format!("{size:.14e}").parse().ok().filter(|size: &f64| size.is_finite())
}

/// A list, with its items in an order that depends on them alone.
pub fn sorted(list: &Node) -> Node {
    if !list.is_list() {
        return list.clone();
    }
    let mut items = list.items().to_vec();
    items.sort_by_cached_key(|item| {
        let mut json = item.to_json_value();
        json.sort_all_objects();
        json.to_string()
    });
    Value::List(items.into()).into()
}
