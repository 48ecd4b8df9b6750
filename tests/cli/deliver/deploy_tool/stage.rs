//! A project with local charts, and the cluster that it is deployed to.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Cluster, Helm, Outcome, Project, REGION};

pub struct Stage {
    pub project: Project,
    pub cluster: Cluster,
}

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

    /// Each change that `diff` finds against the output folder, as `ACTION KIND/NAME`.
    pub fn foretold(&self) -> Vec<String> {
        let diff = self.run(&["diff", "--format", "json"]).succeeds().json();
        let line = |change: &Value| {
            let parts: Vec<&str> = change["id"].as_str().unwrap().rsplit('/').collect();
            format!(
                "{} {}/{}",
                change["action"].as_str().unwrap(),
                parts[parts.len().min(3) - 1],
                parts[0]
            )
        };
        diff["changes"].as_array().unwrap().iter().map(line).collect()
    }
}

impl Stage {
    pub fn new(helm: Helm) -> Self {
        let mut cluster = Cluster::with_controllers();
        cluster.tools.use_helm(helm);
        let stage = Self { project: Project::new(), cluster };
        stage.manifests("");
        stage
    }

    /// Makes the project's one template hold these objects, beside one that always stays.
    pub fn manifests(&self, objects: &str) -> &Self {
        self.project.template("all.yaml", &(map("anchor") + objects));
        self
    }

    /// The deploy tool on the bundle as it is, with hooks.
    pub fn command(&self, flags: &[&str]) -> Command {
        let mut command =
            self.cluster.tools.deploy_command(&self.project.bundle(REGION).dir, Cluster::CONTEXT);
        command.args(flags).env("DEPLOY_HELM_FLAGS", "").env("DEPLOY_TIMEOUT", "20");
        command
    }

    #[track_caller]
    pub fn try_deploy(&self, flags: &[&str]) -> Outcome {
        self.project.synth();
        Outcome::of(&mut self.command(flags))
    }

    #[track_caller]
    pub fn deploy(&self) -> Outcome {
        self.try_deploy(&[]).succeeds()
    }

    pub fn drift(&self) -> Outcome {
        let mut command = self.project.command(&["drift", "--kube-context", Cluster::CONTEXT]);
        Outcome::of(command.env("KUBECONFIG", self.cluster.tools.kubeconfig()))
    }

    pub fn helm(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.cluster.tools.command("helm").args(args).current_dir(self.project.root()))
            .succeeds()
    }

    pub fn revision(&self, release: &str) -> Value {
        self.helm(&["status", release, "-o", "json"]).json()["version"].take()
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        self.cluster.get("default", object).unwrap_or_else(|| panic!("{object} is gone"))
    }

    pub fn has(&self, object: &str) -> bool {
        self.cluster.get("default", object).is_some()
    }

    /// Of an object that is not being deleted.
    #[track_caller]
    pub fn uid(&self, object: &str) -> Value {
        let mut metadata = self.get(object)["metadata"].take();
        assert_eq!(metadata["deletionTimestamp"], Value::Null, "{object}");
        metadata["uid"].take()
    }

    /// By `KIND/NAME`, the project's ConfigMaps and claims in the cluster.
    pub fn live(&self) -> std::collections::BTreeMap<String, Value> {
        let list = self
            .cluster
            .kubectl(&["get", "configmaps,persistentvolumeclaims", "-o", "json"])
            .succeeds()
            .json();
        let name = |item: &Value| {
            format!(
                "{}/{}",
                item["kind"].as_str().unwrap(),
                item["metadata"]["name"].as_str().unwrap()
            )
        };
        list["items"].as_array().unwrap().iter().map(|item| (name(item), item.clone())).collect()
    }
}
