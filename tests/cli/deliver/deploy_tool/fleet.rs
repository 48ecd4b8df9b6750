//! Several clusters in one run.

use serde_json::{Value, json};

use super::stage::{deployment, map};
use crate::support::{Cluster, DEPLOY_BINARY, Outcome, Project};

fn fleet() -> Project {
    let project = Project::new();
    let clusters = [("first", "2"), ("down", "2"), ("last", "10")]
        .map(|(name, wave)| (name, json!({"region": "eu", "labels": {"wave": wave}})));
    project.set("helmsynth.clusters", Value::from_iter(clusters)).template("a.yaml", &map("a"));
    project.run(&["synth"]).succeeds();
    project
}

#[test]
fn bad_input_is_refused_before_any_cluster_is_asked() {
    let project = fleet();
    let deploy = |args: &[&str]| Outcome::of(project.command_of(DEPLOY_BINARY).args(args));
    deploy(&["absent"]).fails_with(&["absent has no bundle.json"]);
    deploy(&["rendered", "context"]).fails_with(&["3 are selected"]);
    deploy(&["rendered", "--by", "wav"]).fails_with(&["did you mean `wave`"]);
    deploy(&["rendered", "--cluster", "frist"]).fails_with(&["matches no cluster"]);
    deploy(&["rendered/first"]).fails_with(&["kubeconfig"]);
    for (name, value) in [
        ("DEPLOY_TIMEOUT", "2m"),
        ("DEPLOY_HELM_FLAGS", "--kube-context=prod"),
        ("DEPLOY_HELM_FLAGS", "-nother"),
        ("HELM_DRIVER", "sql"),
    ] {
        Outcome::of(project.command_of(DEPLOY_BINARY).arg("rendered").env(name, value))
            .fails_with(&[name]);
    }
    std::fs::remove_file(project.path("rendered/last/pre-helm/a.yaml")).unwrap();
    deploy(&["rendered"]).fails_with(&["a.yaml, which is missing"]).never_says("kubeconfig");
}

#[test]
#[ignore = "needs an API server"]
fn a_failure_stops_the_later_waves_but_not_its_own() {
    let (project, cluster) = (fleet(), Cluster::start());
    cluster.kubectl(&["config", "rename-context", Cluster::CONTEXT, "first"]).succeeds();
    let deploy = |args: &[&str]| {
        Outcome::of(
            cluster
                .tools
                .command(DEPLOY_BINARY)
                .arg(project.path("rendered"))
                .args(args)
                .env("DEPLOY_TIMEOUT", "1"),
        )
    };
    let report = deploy(&["--by", "wave", "--format", "json"]).exits(1).json();
    assert_eq!(report["regions"]["first"]["summary"], json!({"created": 1}));
    assert!(
        report["regions"]["down"]["message"].as_str().unwrap().contains("no context named `down`")
    );
    assert!(report["regions"]["last"]["message"].as_str().unwrap().contains("skipped"));

    project
        .template("a.yaml", &(map("a") + &deployment("web", json!({}))))
        .run(&["synth"])
        .succeeds();
    deploy(&["--cluster", "first", "--wait"])
        .exits(1)
        .stderr_has(&["Deployment/default/web is not ready"]);
}
