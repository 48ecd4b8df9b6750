//! A helmsynth project in a temporary folder.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Bundle, Outcome, Snapshot, repo_path};

pub const BINARY: &str = env!("CARGO_BIN_EXE_helmsynth");

/// The one region of a new project.
pub const REGION: &str = "eu-west-1";

/// The id of the root Application, under the default tenancy.
pub const ROOT_APPLICATION: &str = "argoproj.io/v1alpha1/Application/argocd/gco-gitops-root";

/// Variables that would make a run depend on where the tests run.
const AMBIENT: &[&str] = &[
    "CI",
    "CLICOLOR",
    "CLICOLOR_FORCE",
    "COLUMNS",
    "FORCE_COLOR",
    "GITHUB_ACTIONS",
    "GITHUB_STEP_SUMMARY",
    "GITHUB_WORKSPACE",
    "HELMSYNTH_CACHE",
    "HELMSYNTH_HELM",
    "HELMSYNTH_HELM_TIMEOUT",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "KUBECONFIG",
    "KUBERNETES_SERVICE_HOST",
    "NO_COLOR",
];

thread_local! {
    static USES_FAKE_HELM: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Makes `tests/tools/fake-helm/helm` the Helm of this test's projects, unless
/// `HELMSYNTH_TEST_REAL_HELM` is set.
pub fn use_fake_helm() {
    USES_FAKE_HELM.set(std::env::var_os("HELMSYNTH_TEST_REAL_HELM").is_none());
}

pub struct Project {
    dir: TempDir,
    has_fake_helm: bool,
}

impl Project {
    /// A folder with nothing in it, not even a config.
    pub fn empty() -> Self {
        Self { dir: TempDir::new().unwrap(), has_fake_helm: USES_FAKE_HELM.get() }
    }

    /// The smallest project: one cluster, whose name and region are both [`REGION`].
    pub fn new() -> Self {
        let project = Self::empty();
        let context = json!({"helmsynth": {"clusters": {REGION: {"region": REGION}}}});
        project.write_json("cdk.json", &json!({"context": context}));
        project
    }

    /// The smallest project that lists regions, and so has the built-in Argo CD: only [`REGION`].
    pub fn of_regions() -> Self {
        let project = Self::empty();
        let context = json!({"deployment_regions": {"regional": [REGION]}});
        project.write_json("cdk.json", &json!({"context": context}));
        project
    }

    /// The smallest project, plus `block` as `helm.argocd`.
    pub fn with_argocd(block: Value) -> Self {
        let project = Self::of_regions();
        project.set("helm.argocd", block);
        project
    }

    /// A copy of `examples/minimal`: three regions, Argo CD on, automated sync.
    pub fn minimal_example() -> Self {
        let project = Self::empty();
        project.write("cdk.json", fs::read(repo_path("examples/minimal/cdk.json")).unwrap());
        project
    }

    /// Delivered by Argo CD, with the release `app` of `charts/app`. That and `charts/next` have
    /// nested files that the other lacks. A run needs Helm, and fills the cache.
    pub fn with_local_charts() -> Self {
        let project = Self::new();
        let delivery = json!({"repo_url": "https://git.example.com/a.git", "path": "rendered"});
        project
            .set("helmsynth.deliver.argocd", delivery)
            .set("helmsynth.charts", json!("charts.yaml"));
        project.write(
            "charts.yaml",
            "charts:\n  app: {path: charts/app, namespace: apps, hydrate: false}\n",
        );
        for name in ["app", "next"] {
            let object = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n");
            project
                .write(
                    &format!("charts/{name}/Chart.yaml"),
                    "apiVersion: v2\nname: app\nversion: 1.0.0\n",
                )
                .write(&format!("charts/{name}/templates/a.yaml"), object)
                .write(&format!("charts/{name}/files/{name}/deep/a.txt"), name.repeat(1000));
        }
        project
    }

    /// Sets one dotted key of the context in `cdk.json`.
    pub fn set(&self, key: &str, value: Value) -> &Self {
        let mut config: Value = serde_json::from_str(&self.read("cdk.json")).unwrap();
        *key.split('.').fold(&mut config["context"], |node, part| &mut node[part]) = value;
        self.write_json("cdk.json", &config)
    }

    /// One cluster in each region, in the project's own way of listing them.
    pub fn regions(&self, regions: &[&str]) -> &Self {
        if !self.read("cdk.json").contains("deployment_regions") {
            let clusters = regions.iter().map(|region| (*region, json!({"region": region})));
            return self.set("helmsynth.clusters", clusters.collect());
        }
        self.set("deployment_regions.regional", json!(regions))
    }

    /// Writes `templates/<name>`, and points `helmsynth.templates` at that folder.
    pub fn template(&self, name: &str, text: &str) -> &Self {
        self.write(&format!("templates/{name}"), text)
            .set("helmsynth.templates", json!(["templates"]))
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn write_json(&self, relative: &str, value: &Value) -> &Self {
        self.write(relative, format!("{value:#}\n"))
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative))
            .unwrap_or_else(|error| panic!("cannot read {relative}: {error}"))
    }

    pub fn root(&self) -> &Path {
        self.dir.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(relative)
    }

    pub fn has(&self, relative: &str) -> bool {
        self.path(relative).symlink_metadata().is_ok()
    }

    /// The binary, ready to run in this folder. For [`Outcome::of`], after more set-up.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.command_of(BINARY);
        command.args(args);
        command
    }

    /// Any program, ready to run in this folder.
    pub fn command_of(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        // The project is also home, so that no run finds the developer's ~/.kube/config.
        command.current_dir(self.root()).env("HOME", self.root());
        if self.has_fake_helm {
            let search_path = std::env::var("PATH").unwrap();
            command.env(
                "PATH",
                format!("{}:{search_path}", repo_path("tests/tools/fake-helm").display()),
            );
        }
        for name in AMBIENT {
            command.env_remove(name);
        }
        command
    }

    /// Runs the binary from a shell that has first run `setup`, such as a `ulimit`.
    pub fn run_after(&self, setup: &str, args: &[&str]) -> Outcome {
        let mut shell = self.command_of("sh");
        shell.args(["-c", &format!("{setup}; exec \"$@\""), "sh", BINARY]).args(args);
        Outcome::of(&mut shell)
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// Runs `synth`, which must succeed, and returns the bundle of [`REGION`].
    #[track_caller]
    pub fn synth(&self) -> Bundle {
        self.synth_with(&[])
    }

    #[track_caller]
    pub fn synth_with(&self, flags: &[&str]) -> Bundle {
        self.run(&[&["synth"], flags].concat()).succeeds();
        self.bundle(REGION)
    }

    /// What `explain --format json` says of [`REGION`].
    #[track_caller]
    pub fn explain(&self) -> Value {
        self.run(&["explain", "--format", "json"]).succeeds().json()["regions"][REGION].take()
    }

    /// A bundle in the default output folder.
    pub fn bundle(&self, region: &str) -> Bundle {
        Bundle::at(self.path("rendered").join(region))
    }

    /// The default output folder as it is now.
    pub fn rendered(&self) -> Snapshot {
        Snapshot::of(&self.path("rendered"))
    }
}
