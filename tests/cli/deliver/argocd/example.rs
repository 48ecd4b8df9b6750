//! `examples/fleet` is current, and a real Argo CD deploys it.

use std::fs;

use serde_json::json;

use super::hub::{git, merge, register, settle, start_argocd};
use crate::manual::docs::files_below;
use crate::support::{Cluster, Outcome, Project, repo_path};

#[test]
#[ignore = "needs Helm, API servers and Argo CD"]
fn the_fleet_example_deploys_through_argocd() {
    let (project, example) = (Project::empty(), repo_path("examples/fleet"));
    for path in files_below(&example) {
        project.write(
            path.strip_prefix(&example).unwrap().to_str().unwrap(),
            fs::read(&path).unwrap(),
        );
    }
    project.run(&["check", "--strict"]).succeeds();

    // Its own repository is made up, and the hub gets one of its clusters.
    let url = format!("file://{}", project.root().display());
    let mut config: serde_json::Value =
        serde_yaml::from_str(&project.read("helmsynth.yaml")).unwrap();
    config["helmsynth"]["deliver"]["argocd"]["repo_url"] = json!(url);
    project.write("helmsynth.yaml", serde_yaml::to_string(&config).unwrap());
    git(&project, &["init", "--quiet", "--initial-branch=main"]);
    let commit = merge(&project);

    let (hub, cluster) = (Cluster::start(), Cluster::start());
    let _argocd = start_argocd(&hub);
    register(&hub, "prod-euw1", &cluster);
    hub.apply(&project.read("rendered/argocd-root.yaml"));
    let parts = ["pre-helm", "manifests.secrets-operator", "gateway", "shop", "post-helm"];
    let others = ["dev-use1", "staging-use1", "prod-use1"]
        .map(|name| parts.map(|part| format!("{name}.{part}")));
    settle(&hub, &commit, &others.iter().flatten().map(String::as_str).collect::<Vec<_>>());

    let mut drift =
        project.command(&["drift", "--cluster", "prod-euw1", "--kube-context", Cluster::CONTEXT]);
    Outcome::of(drift.env("KUBECONFIG", cluster.tools.kubeconfig()))
        .succeeds()
        .stdout_has(&["11 unchanged"]);
    let gateway = cluster.get("edge", "deployment/gateway").unwrap();
    assert_eq!(gateway["spec"]["template"]["spec"]["priorityClassName"], "platform");
}
