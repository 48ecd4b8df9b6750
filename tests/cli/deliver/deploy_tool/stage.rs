//! A project with local charts, and the cluster that it is deployed to.

use std::process::Command;

use serde_json::Value;

pub use crate::deliver::objects::{claim, deployment, map, object};
use crate::support::{Cluster, Helm, Outcome, Project, REGION};

pub struct Stage {
    pub project: Project,
    pub cluster: Cluster,
}

impl Project {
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
