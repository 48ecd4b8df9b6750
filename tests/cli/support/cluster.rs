//! A real kube-apiserver on loopback, with RBAC and no nodes or controllers.

use std::path::PathBuf;

use serde_json::Value;

use super::{Bundle, Outcome, Tools, shared_path};

/// Starts empty, and stops on drop.
pub struct Cluster {
    /// Programs run through this reach this cluster and no other.
    pub tools: Tools,
    script: PathBuf,
}

impl Cluster {
    /// The name of the one context in `tools.kubeconfig()`.
    pub const CONTEXT: &str = "test";

    pub fn start() -> Self {
        let cluster = Self { tools: Tools::new(), script: shared_path("tools/apiserver.sh") };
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

    /// Runs `examples/deploy.sh`.
    pub fn deploy(&self, bundle: &Bundle) -> Outcome {
        Outcome::of(&mut self.tools.deploy_command(&bundle.dir, Self::CONTEXT))
    }

    fn server(&self, verb: &str) -> Outcome {
        let mut command = self.tools.command("bash");
        Outcome::of(command.arg(&self.script).arg(verb).arg(self.tools.home()))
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
