//! A real kube-apiserver on loopback, with RBAC and no nodes.

use std::path::PathBuf;

use serde_json::Value;

use super::{Bundle, Outcome, Tools, repo_path, wait_until};

/// Starts empty, and stops on drop.
pub struct Cluster {
    /// Programs run through this reach this cluster and no other.
    pub tools: Tools,
    script: PathBuf,
    has_controllers: bool,
}

impl Cluster {
    /// The name of the one context in `tools.kubeconfig()`.
    pub const CONTEXT: &str = "test";

    pub fn start() -> Self {
        Self::new(Tools::new(), false)
    }

    /// With the controllers that finish deletions, aggregate ClusterRoles and make accounts.
    pub fn with_controllers() -> Self {
        Self::new(Tools::new(), true)
    }

    /// With the APIs of an earlier version of Kubernetes, such as `1.32`.
    #[cfg(unix)]
    pub fn emulating(version: &str) -> Self {
        let mut tools = Tools::new();
        tools.add_flag("kube-apiserver", &format!("--emulated-version={version}"));
        Self::new(tools, false)
    }

    fn new(tools: Tools, has_controllers: bool) -> Self {
        let script = repo_path("tests/tools/apiserver.sh");
        let cluster = Self { tools, script, has_controllers };
        cluster.start_again();
        cluster
    }

    #[cfg(feature = "cluster")]
    pub fn stop(&self) {
        self.server("stop").succeeds();
    }

    /// Empty, and with a new address and token in the same kubeconfig.
    pub fn start_again(&self) {
        self.server("start").succeeds();
    }

    pub fn kubectl(&self, args: &[&str]) -> Outcome {
        self.kubectl_with_input(args, "")
    }

    pub fn kubectl_with_input(&self, args: &[&str], input: &str) -> Outcome {
        // A fresh cache each time: a stale one hides kinds that came or went.
        let cache = tempfile::tempdir_in(self.tools.home()).unwrap();
        let mut command = self.tools.command("kubectl");
        Outcome::with_input(command.arg("--cache-dir").arg(cache.path()).args(args), input)
    }

    /// Applies `yaml` as someone other than helmsynth.
    #[track_caller]
    pub fn apply(&self, yaml: &str) {
        let args = ["apply", "--server-side", "--force-conflicts", "-f", "-"];
        self.kubectl_with_input(&args, yaml).succeeds();
    }

    /// One live object, such as `get("argocd", "deployment/x")`. Cluster scope is `""`.
    #[track_caller]
    pub fn get(&self, namespace: &str, object: &str) -> Option<Value> {
        let args = ["get", object, "--namespace", namespace, "--ignore-not-found", "-o", "json"];
        let outcome = self.kubectl(&args).succeeds();
        (!outcome.stdout.is_empty()).then(|| outcome.json())
    }

    /// Waits until the server has established every CRD.
    pub fn await_crds(&self) {
        wait_until("the CRDs", || {
            let outcome = self.kubectl(&["wait", "--for=condition=Established", "crds", "--all"]);
            if outcome.code == 0 { Ok(()) } else { Err(outcome.to_string()) }
        });
    }

    /// Runs `helmsynth-deploy`.
    pub fn deploy(&self, bundle: &Bundle) -> Outcome {
        Outcome::of(&mut self.tools.deploy_command(&bundle.dir, Self::CONTEXT))
    }

    fn server(&self, verb: &str) -> Outcome {
        let mut command = self.tools.command("bash");
        let controllers = (self.has_controllers && verb == "start").then_some("controllers");
        Outcome::of(command.arg(&self.script).arg(verb).arg(self.tools.home()).args(controllers))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let outcome = self.server("stop");
        if outcome.code != 0 {
            eprintln!("the API server may still be running:\n{outcome}");
        }
    }
}
