//! Small objects and local charts, for the tests of every way to deploy.

use serde_json::{Value, json};

use crate::support::Project;

pub const WIDGET_CRD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
";

pub fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> String {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}});
    json_patch::merge(&mut object, &rest);
    format!("---\n{}", serde_yaml::to_string(&object).unwrap())
}

pub fn map(name: &str) -> String {
    object("v1", "ConfigMap", name, json!({"data": {"a": "1"}}))
}

pub fn claim(name: &str) -> String {
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", name, json!({"spec": spec}))
}

/// A Deployment, with more fields for its pod.
pub fn deployment(name: &str, mut pod: Value) -> String {
    pod["containers"] = json!([{"name": "a", "image": "a:1"}]);
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    object(
        "apps/v1",
        "Deployment",
        name,
        json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": template}}),
    )
}

impl Project {
    /// Makes the catalog hold these local releases: each one's name, its more keys, and its one template.
    pub fn releases(&self, releases: &[(&str, &str, &str)]) -> &Self {
        let mut catalog = "charts: {\n".to_owned();
        for (name, keys, template) in releases {
            catalog += &format!("  {name}: {{path: charts/{name}, namespace: default, {keys}}},\n");
            self.write(
                &format!("charts/{name}/Chart.yaml"),
                format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"),
            );
            self.write(&format!("charts/{name}/templates/all.yaml"), template);
        }
        self.write("charts.yaml", catalog + " }\n").set("helmsynth.charts", json!("charts.yaml"))
    }
}
