//! Projects as released versions rendered them. Never change these fixtures: users' bundles cannot.

use std::fs;

use serde_json::{Value, json};

use crate::support::{ChartRepo, Project, Snapshot, repo_path};

/// The address at which the lock file of `format-2` was written.
const LOCKED_URL: &str = "http://127.0.0.1:18879";
const OUTPUTS: &str =
    r#"{"git_token": "a", "queue_url": "https://queue.example.com/a", "PASSWORD": "a"}"#;

fn fixture(name: &str, repository: &str) -> Project {
    let project = Project::empty();
    for (path, text) in Snapshot::of(&repo_path("tests/fixtures/released").join(name)).files() {
        project.write(path, text.replace(LOCKED_URL, repository));
    }
    project.write("outputs.json", OUTPUTS);
    project
}

/// Two environments of one config: `helm.yaml` and `argocd.yaml`. The remote chart `store` has a
/// claim, a CRD and a delete hook.
pub fn format_2() -> (Project, ChartRepo) {
    let repository = ChartRepo::empty();
    let archive = fs::read(repo_path("tests/fixtures/released/store-1.0.0.tgz")).unwrap();
    repository.publish_archive(
        json!({"apiVersion": "v2", "name": "store", "version": "1.0.0"}),
        &archive,
    );
    (fixture("format-2", &repository.url()), repository)
}

/// The changes from the committed bundles to today's render. None may be destructive.
fn changes(project: &Project, environment: &str, out: &str) -> Vec<Value> {
    let gate =
        ["diff", "--base", out, "--fail-on", "deleted,replaced,orphaned", "--format", "json"];
    let report =
        project.run(&[&gate[..], &["--context-file", environment]].concat()).succeeds().json();
    report["changes"].as_array().unwrap().clone()
}

fn finalize(project: &Project, environment: &str, cluster: &str) {
    let flags = ["--context-file", environment, "--cluster", cluster, "--outputs", "outputs.json"];
    project.run(&[&["finalize", "--to", "deploy"], &flags[..]].concat()).succeeds();
}

#[test]
fn bundles_of_format_1_open_whole() {
    let project = fixture("format-1", "");
    for environment in ["staging", "production"] {
        let file = format!("{environment}.json");
        assert_eq!(changes(&project, &file, &format!("rendered/{environment}")), [Value::Null; 0]);
        let other = ["diff", "--context-file", &file, "-c", "domain=example.org"];
        project.run(&other).succeeds().stdout_has(&["replaced input/DOMAIN", "release/traefik"]);
        finalize(&project, &file, "*-eu-west-1");
    }
}

#[test]
#[ignore = "needs Helm"]
fn bundles_of_format_2_and_their_lock_file_open_whole() {
    let (project, _repository) = format_2();
    for environment in ["helm", "argocd"] {
        let file = format!("{environment}.yaml");
        let changes = changes(&project, &file, &format!("rendered/{environment}"));
        assert!(changes.iter().all(|change| change["action"] != "created"), "{changes:#?}");
    }
    finalize(&project, "helm.yaml", "prod");
}

#[cfg(feature = "cluster")]
#[test]
#[ignore = "needs Helm and an API server"]
fn drift_reads_every_object_of_a_released_bundle() {
    use crate::support::{Cluster, Outcome};

    let cluster = Cluster::start();
    let (newer, _repository) = format_2();
    for (project, environment, name, id) in [
        (fixture("format-1", ""), "staging.json", "*-eu-west-1", "ResourceQuota"),
        (newer, "helm.yaml", "prod", "v1/PersistentVolumeClaim/store/data"),
    ] {
        let flags =
            ["--context-file", environment, "--cluster", name, "--kube-context", Cluster::CONTEXT];
        let mut command = project.command(&[&["drift", "--format", "json"], &flags[..]].concat());
        Outcome::of(command.env("KUBECONFIG", cluster.tools.kubeconfig()))
            .exits(1)
            .stdout_has(&[id]);
    }
}
