//! `replaced`, against the verdicts of a real API server.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{change, changes, diff};
use crate::support::{Project, cases};

#[derive(Deserialize)]
struct Case {
    kind: String,
    field: String,
    to: Value,
    accepted: bool,
}

/// The object of a case before its update. `variant` is what stands in brackets after the kind.
fn object(kind: &str, variant: &str) -> Value {
    let template = json!({"metadata": {"labels": {"a": "1", "b": "2"}},
        "spec": {"containers": [{"name": "c", "image": "x"}]}});
    let workload = json!({"spec": {"selector": {"matchLabels": {"a": "1"}}, "template": template}});
    let rbac = "rbac.authorization.k8s.io";
    let (group, mut object) = match kind {
        "Deployment" | "DaemonSet" | "StatefulSet" => ("apps", workload),
        "Job" => {
            let rule = json!({"action": "Ignore",
                "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]});
            let mut template = template;
            template["spec"]["restartPolicy"] = json!("Never");
            let spec = json!({"template": template, "completions": 2, "parallelism": 2,
                "podFailurePolicy": {"rules": [rule]}});
            ("batch", json!({"spec": spec}))
        }
        "Service" => ("", json!({"spec": {"ports": [{"port": 80}], "selector": {"a": "1"}}})),
        "StorageClass" => {
            ("storage.k8s.io", json!({"provisioner": "a.b/c", "parameters": {"a": "1"}}))
        }
        "PersistentVolumeClaim" => {
            let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "s",
                "resources": {"requests": {"storage": "2Gi"}}});
            ("", json!({"spec": spec}))
        }
        "RoleBinding" | "ClusterRoleBinding" => {
            (rbac, json!({"roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "r"}}))
        }
        "Secret" | "ConfigMap" => ("", json!({"data": {"a": "YQ=="}})),
        "IngressClass" => ("networking.k8s.io", json!({"spec": {"controller": "a.b/c"}})),
        "PriorityClass" => ("scheduling.k8s.io", json!({"value": 1})),
        _ => panic!("no object for {kind}"),
    };
    let particular = match variant {
        "" | "unbound" | "bound, expandable class" => json!({}),
        "suspended, never started" => json!({"spec": {"suspend": true}}),
        "Indexed" => json!({"spec": {"completionMode": "Indexed", "backoffLimitPerIndex": 1}}),
        "headless" => json!({"spec": {"clusterIP": "None"}}),
        "LoadBalancer" => json!({"spec": {"type": "LoadBalancer", "loadBalancerClass": "a.b/c",
            "externalTrafficPolicy": "Local"}}),
        "no class" => json!({"spec": {"storageClassName": null}}),
        "immutable" => json!({"immutable": true}),
        _ => panic!("no object for the variant {variant}"),
    };
    json_patch::merge(&mut object, &particular);
    object["apiVersion"] = json!(format!("{group}/v1").trim_start_matches('/'));
    object["kind"] = json!(kind);
    if !kind.ends_with("Class") && !kind.starts_with("Cluster") {
        object["metadata"]["namespace"] = json!("apps");
    }
    object
}

impl Case {
    fn objects(&self, name: &str) -> (Value, Value) {
        let (kind, variant) = self.kind.split_once(" (").unwrap_or((&self.kind, ""));
        let mut old =
            object(&kind.replace("PVC", "PersistentVolumeClaim"), variant.trim_end_matches(')'));
        old["metadata"]["name"] = json!(name);
        let update = match self.field.as_str() {
            "spec.completions+parallelism" => {
                json!({"spec": {"completions": self.to, "parallelism": self.to}})
            }
            "spec.type(ExternalName)" => {
                json!({"spec": {"type": "ExternalName", "externalName": "example.com"}})
            }
            field => {
                let keys = field.split('(').next().unwrap().rsplit('.');
                keys.fold(self.to.clone(), |value, key| json!({key: value}))
            }
        };
        let mut new = old.clone();
        json_patch::merge(&mut new, &update);
        (old, new)
    }

    /// The verdict for an object in use: a Job that has started, or a claim that is bound.
    fn is_accepted_in_use(&self, all: &[Self]) -> bool {
        let in_use = match self.kind.as_str() {
            "Job (suspended, never started)" => "Job",
            "PVC (unbound)" => "PVC (bound, expandable class)",
            // It has been given the default class.
            "PVC (no class)" => "PVC (bound, expandable class)",
            kind => kind,
        };
        all.iter().find(|case| case.kind == in_use && case.field == self.field).unwrap().accepted
    }
}

#[test]
fn replaced_agrees_with_the_api_server() {
    let cases: Vec<Case> = cases("immutable-fields.json");
    let names: Vec<String> = (0..cases.len()).map(|number| format!("case-{number}")).collect();
    let (old, new): (Vec<_>, Vec<_>) =
        cases.iter().zip(&names).map(|(case, name)| case.objects(name)).unzip();
    let project = Project::new();
    // A patch of one field leaves a few objects that could not be created so.
    project.set("helmsynth.skip_validation", json!(["v1/Service/*", "batch/v1/Job/*"]));
    change(project.set("helmsynth.allow_secrets", json!(["*"])), &old, &new);
    let changes = changes(&project);
    for (case, name) in cases.iter().zip(&names) {
        let Case { kind, field, .. } = case;
        let (_, change) = changes.iter().find(|(id, _)| id.ends_with(name)).expect(field);
        // These were patched in. An apply of them is refused, or has no effect.
        let needs_a_patch = ["spec.strategy", "spec.clusterIP(removed)"].contains(&field.as_str())
            || kind == "StatefulSet" && field == "spec.updateStrategy";
        if case.is_accepted_in_use(&cases) && !needs_a_patch {
            assert_eq!(change["action"], "updated", "{kind} {field}");
        } else {
            assert_eq!(change["action"], "replaced", "{kind} {field}");
            let forcing = change["notes"][0].as_str().unwrap().split(' ').next().unwrap();
            assert!(field.starts_with(forcing), "{kind} {field} is put down to {forcing}");
        }
    }
}

#[test]
fn replaced_names_its_field_and_spares_a_default_that_is_spelled_out() {
    for (policy, text) in
        [("Retain", "! reclaimPolicy is immutable"), ("Delete", "updated storage.k8s.io")]
    {
        let (old, new) = Case {
            kind: "StorageClass".into(),
            field: "reclaimPolicy".into(),
            to: json!(policy),
            accepted: policy == "Delete",
        }
        .objects("fast");
        let project = Project::new();
        change(&project, &[old], &[new]);
        diff(&project, &[]).stdout_has(&[text]);
    }
}
