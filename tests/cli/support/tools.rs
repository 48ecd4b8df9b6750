//! kubectl, Helm and their peers, cut off from the developer's clusters and settings.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tempfile::TempDir;

use super::{Outcome, repo_path};

/// Cargo names this path even in a build without the feature that the binary needs.
pub const DEPLOY_BINARY: &str = env!("CARGO_BIN_EXE_helmsynth-deploy");

/// A major version of Helm. Helm 4 is on `PATH`, and `HELMSYNTH_TEST_HELM3` names Helm 3.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Helm {
    V3,
    V4,
}

impl Helm {
    pub const BOTH: [Self; 2] = [Self::V3, Self::V4];

    /// A `PATH` on which `helm` is this one, for any command: `.env("PATH", helm.path())`.
    pub fn path(self) -> OsString {
        let path = env::var_os("PATH").unwrap();
        let first = (self == Self::V3).then(|| {
            let binary = env::var_os("HELMSYNTH_TEST_HELM3").expect("set HELMSYNTH_TEST_HELM3");
            Path::new(&binary).parent().unwrap().to_owned()
        });
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&path))).unwrap();
        // A test of both must not pass by running one twice.
        let version = Outcome::of(Command::new("helm").arg("version").env("PATH", &path));
        version.stdout_has(&[if self == Self::V3 { "Version:\"v3." } else { "Version:\"v4." }]);
        path
    }
}

/// A home folder for those programs. Its kubeconfig is empty, unless a `Cluster` fills it.
pub struct Tools {
    home: TempDir,
    path: OsString,
}

impl Tools {
    pub fn new() -> Self {
        let tools = Self { home: TempDir::new().unwrap(), path: env::var_os("PATH").unwrap() };
        fs::write(tools.kubeconfig(), "").unwrap();
        tools
    }

    /// From now on, `helm` is this one, also for the programs that run it.
    pub fn use_helm(&mut self, helm: Helm) {
        self.path = helm.path();
    }

    /// From now on, `program` gets `flag` before its other arguments.
    #[cfg(unix)]
    pub fn add_flag(&mut self, program: &str, flag: &str) {
        use std::os::unix::fs::PermissionsExt;

        let folders = || env::split_paths(&self.path);
        let real = folders().map(|folder| folder.join(program)).find(|path| path.is_file());
        let real = real.unwrap_or_else(|| panic!("{program} is not on PATH"));
        let folder = self.home().join("bin");
        fs::create_dir_all(&folder).unwrap();
        let script = format!("#!/bin/sh\nexec '{}' '{flag}' \"$@\"\n", real.display());
        fs::write(folder.join(program), script).unwrap();
        fs::set_permissions(folder.join(program), fs::Permissions::from_mode(0o755)).unwrap();
        self.path = env::join_paths([folder].into_iter().chain(folders())).unwrap();
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.home().join("kubeconfig")
    }

    /// `program`, with nothing of this process's environment but `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", &self.path)
            .env("HOME", self.home())
            .env("KUBECONFIG", self.kubeconfig())
            .env("HELMFILE_UPGRADE_NOTICE_DISABLED", "1")
            .current_dir(self.home());
        command
    }

    /// `helmsynth-deploy`, set up for a loopback registry and a cluster without nodes.
    pub fn deploy_command(&self, bundle: &Path, context: &str) -> Command {
        let mut command = self.command(DEPLOY_BINARY);
        command.arg(bundle).arg(context).env("DEPLOY_HELM_FLAGS", "--no-hooks --plain-http");
        command
    }

    /// The objects in `yaml` as kubectl reads them, without a cluster.
    #[track_caller]
    pub fn kubectl_reads(&self, yaml: &str) -> Vec<Value> {
        let mut command = self.command("kubectl");
        // Removing an absent label changes nothing, and prints the object.
        command.args(["label", "--local", "-f", "-", "-o", "json", "no-such-label-"]);
        let stdout = Outcome::with_input(&mut command, yaml).succeeds().stdout;
        serde_json::Deserializer::from_str(&stdout).into_iter().map(Result::unwrap).collect()
    }

    /// The values in `yaml` as Helm gives them to a chart.
    #[track_caller]
    pub fn helm_reads(&self, yaml: &str) -> Value {
        let mut command = self.command("helm");
        command.args(["template", "--values", "-"]).arg(repo_path("tests/fixtures/charts/echo"));
        let manifest = Outcome::with_input(&mut command, yaml).succeeds().stdout;
        Self::echoed_values(&serde_yaml::from_str(&manifest).unwrap())
    }

    /// The values in the ConfigMap that the `echo` chart makes.
    pub fn echoed_values(config_map: &Value) -> Value {
        let encoded = config_map["data"]["values"].as_str().unwrap();
        serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
    }
}
