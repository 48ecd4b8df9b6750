//! Where the API server differs from Kubernetes' published definitions, or asks for more.

use super::{Leniency, SchemaId, Schemas, TextRule, merge, needs};

/// Published as required, but the server fills them in or takes them for empty.
const OPTIONAL: &[(&str, &[&str])] = &[
    ("RoleRef", &["apiGroup"]),
    ("HTTPHeader", &["value"]),
    ("Sysctl", &["value"]),
    ("PriorityClass", &["value"]),
    ("EndpointSlice", &["endpoints"]),
    ("PreferredSchedulingTerm", &["preference"]),
    ("PodFailurePolicyOnPodConditionsPattern", &["status"]),
    ("PodFailurePolicy", &["rules"]),
    ("LocalObjectReference", &["name"]),
    ("TypedLocalObjectReference", &["kind", "name"]),
    ("SleepAction", &["seconds"]),
    ("ISCSIVolumeSource", &["lun"]),
    ("ISCSIPersistentVolumeSource", &["lun"]),
    ("LimitRangeSpec", &["limits"]),
    ("CSIDriver", &["spec"]),
    ("TokenRequest", &["audience"]),
    ("CSINode", &["spec"]),
    ("CSINodeSpec", &["drivers"]),
    ("ControllerRevision", &["revision"]),
    ("CustomResourceDefinitionVersion", &["served", "storage"]),
    ("DeviceClass", &["spec"]),
    ("ResourceClaim", &["spec"]),
    ("ResourceClaimTemplate", &["spec"]),
    ("ResourceClaimTemplateSpec", &["spec"]),
    ("ResourcePool", &["generation"]),
];

/// Published as optional, but the server refuses an object without them.
const REQUIRED: &[(&str, &[&str])] = &[
    ("Deployment", &["spec"]),
    ("DaemonSet", &["spec"]),
    ("StatefulSet", &["spec"]),
    ("ReplicaSet", &["spec"]),
    ("Job", &["spec"]),
    ("CronJob", &["spec"]),
    ("JobTemplateSpec", &["spec"]),
    ("Pod", &["spec"]),
    ("PodTemplateSpec", &["spec"]),
    ("Service", &["spec"]),
    ("Ingress", &["spec"]),
    ("IngressClass", &["spec"]),
    ("IngressClassSpec", &["controller"]),
    ("HorizontalPodAutoscaler", &["spec"]),
    ("PersistentVolume", &["spec"]),
    ("PersistentVolumeSpec", &["accessModes"]),
    ("PersistentVolumeClaim", &["spec"]),
    ("PersistentVolumeClaimSpec", &["accessModes"]),
    ("VolumeNodeAffinity", &["required"]),
    ("VolumeAttributesClass", &["parameters"]),
    ("Container", &["image"]),
    ("ExecAction", &["command"]),
    ("PodDNSConfigOption", &["name"]),
    ("SecretVolumeSource", &["secretName"]),
    ("EphemeralVolumeSource", &["volumeClaimTemplate"]),
    ("PodTemplate", &["template"]),
    ("ReplicaSetSpec", &["template"]),
    ("ReplicationController", &["spec"]),
    ("ReplicationControllerSpec", &["template"]),
    ("ControllerRevision", &["data"]),
    ("AggregationRule", &["clusterRoleSelectors"]),
    ("RuleWithOperations", &["apiGroups", "apiVersions", "operations", "resources"]),
    ("NamedRuleWithOperations", &["apiGroups", "apiVersions", "operations", "resources"]),
    ("ValidatingAdmissionPolicy", &["spec"]),
    ("ValidatingAdmissionPolicyBinding", &["spec"]),
    ("ValidatingAdmissionPolicyBindingSpec", &["policyName", "validationActions"]),
    ("APIService", &["spec"]),
    ("ServiceReference", &["name", "namespace"]),
    ("FlowSchema", &["spec"]),
    ("PriorityLevelConfiguration", &["spec"]),
    ("DeviceSelector", &["cel"]),
    ("DeviceClassConfiguration", &["opaque"]),
];

/// Lists in which server-side apply refuses two items of one name. No keys: a set.
const LIST_KEYS: &[(&str, &str, &[&str])] = &[
    ("PodSpec", "containers", &["name"]),
    ("PodSpec", "initContainers", &["name"]),
    ("PodSpec", "volumes", &["name"]),
    ("Container", "env", &["name"]),
    ("Container", "volumeMounts", &["mountPath"]),
    ("Container", "ports", &["containerPort", "protocol"]),
    ("ServiceSpec", "ports", &["port", "protocol"]),
    ("Container", "volumeDevices", &["devicePath"]),
    ("PodSpec", "hostAliases", &["ip"]),
    ("PodSpec", "imagePullSecrets", &["name"]),
    ("PodSpec", "resourceClaims", &["name"]),
    ("PodSpec", "schedulingGates", &["name"]),
    ("PodSpec", "topologySpreadConstraints", &["topologyKey", "whenUnsatisfiable"]),
    ("ResourceRequirements", "claims", &["name"]),
    ("ServiceAccount", "secrets", &["name"]),
    ("ObjectMeta", "ownerReferences", &["uid"]),
    ("MutatingWebhookConfiguration", "webhooks", &["name"]),
    ("MutatingWebhook", "matchConditions", &["name"]),
    ("ValidatingWebhookConfiguration", "webhooks", &["name"]),
    ("ValidatingWebhook", "matchConditions", &["name"]),
    ("ValidatingAdmissionPolicySpec", "matchConditions", &["name"]),
    ("ValidatingAdmissionPolicySpec", "variables", &["name"]),
    ("CSINodeSpec", "drivers", &["name"]),
    ("PodStatus", "conditions", &["type"]),
    ("DeploymentStatus", "conditions", &["type"]),
    ("StatefulSetStatus", "conditions", &["type"]),
    ("DaemonSetStatus", "conditions", &["type"]),
    ("ObjectMeta", "finalizers", &[]),
    ("Endpoint", "addresses", &[]),
    ("PodFailurePolicyOnExitCodesRequirement", "values", &[]),
    ("ValidatingAdmissionPolicyBindingSpec", "validationActions", &[]),
    ("CSIDriverSpec", "volumeLifecycleModes", &[]),
    ("ResourcePolicyRule", "verbs", &[]),
    ("ResourcePolicyRule", "apiGroups", &[]),
    ("ResourcePolicyRule", "resources", &[]),
    ("ResourcePolicyRule", "namespaces", &[]),
    ("NonResourcePolicyRule", "verbs", &[]),
    ("NonResourcePolicyRule", "nonResourceURLs", &[]),
];

/// Fields in which the server stores a bad label, for a controller to stumble over later.
const UNREAD_TEXT: &[(&str, &str)] = &[
    ("StatefulSetSpec", "volumeClaimTemplates"),
    ("JobTemplateSpec", "metadata"),
    ("MetricIdentifier", "selector"),
];

/// Fields with a form for their keys, and for their value or values.
const TEXTS: &[(&str, &str, Option<TextRule>, Option<TextRule>)] = &[
    ("ObjectMeta", "labels", Some(TextRule::LabelKey), Some(TextRule::LabelValue)),
    ("ObjectMeta", "annotations", Some(TextRule::AnnotationKey), None),
    ("LabelSelector", "matchLabels", Some(TextRule::LabelKey), Some(TextRule::LabelValue)),
    ("LabelSelectorRequirement", "key", None, Some(TextRule::LabelKey)),
    ("PodSpec", "nodeSelector", Some(TextRule::LabelKey), Some(TextRule::LabelValue)),
    ("ServiceSpec", "selector", Some(TextRule::LabelKey), Some(TextRule::LabelValue)),
    ("Container", "name", None, Some(TextRule::Label)),
    ("ContainerPort", "name", None, Some(TextRule::PortName)),
    ("ServicePort", "name", None, Some(TextRule::Label)),
    ("ResourceRequirements", "limits", Some(TextRule::ResourceName), None),
    ("ResourceRequirements", "requests", Some(TextRule::ResourceName), None),
    ("NodeSelectorRequirement", "key", None, Some(TextRule::LabelKey)),
    ("Volume", "name", None, Some(TextRule::Label)),
    ("ConfigMap", "data", Some(TextRule::DataKey), None),
    ("ConfigMap", "binaryData", Some(TextRule::DataKey), None),
    ("Secret", "data", Some(TextRule::DataKey), None),
    ("Secret", "stringData", Some(TextRule::DataKey), None),
];

/// Corrects the schema at `id`, which is that of a type such as `PodSpec`.
pub fn correct(schemas: &mut Schemas, id: SchemaId, name: &str) {
    let schema = &mut schemas.0[id];
    let listed = |table: &[(&str, &'static [&'static str])]| {
        table.iter().find(|(type_name, _)| *type_name == name).map_or(&[][..], |(_, fields)| fields)
    };
    // Nested objects need no `metadata`. The top object's name is checked with its id.
    let is_optional = |field: &str| field == "metadata" || listed(OPTIONAL).contains(&field);
    // Remove those in `REQUIRED` too, or a release that publishes one as required would have it
    // twice.
    schema.required.retain(|field| !is_optional(field) && !listed(REQUIRED).contains(&&**field));
    schema.required.extend(listed(REQUIRED).iter().map(|field| field.to_string()));
    schema.needs = needs::of(name, "");
    let properties = schema.properties.clone();
    for (field, list) in &properties {
        if let Some(item) = schemas.0[*list].elements {
            schemas.0[item].needs.extend(needs::of(name, field));
            schemas.0[*list].list_merge = merge::of(name, field);
        }
    }
    for (_, field, keys) in LIST_KEYS.iter().filter(|(type_name, ..)| *type_name == name) {
        let list = &mut schemas.0[properties[*field]];
        list.list_keys = keys.iter().map(|key| key.to_string()).collect();
        list.is_set = keys.is_empty();
    }
    for (_, field) in UNREAD_TEXT.iter().filter(|(type_name, _)| *type_name == name) {
        schemas.relax(id, field, Leniency { text: true, ..Leniency::default() });
    }
    for (_, field, key_text, text) in TEXTS.iter().filter(|(type_name, ..)| *type_name == name) {
        let field = properties[*field];
        schemas.0[field].key_text = *key_text;
        let holder = schemas.0[field].elements.unwrap_or(field);
        schemas.0[holder].text = text.or(schemas.0[holder].text);
    }
}
