//! `helmfile sync` of a finalized bundle, on a real API server.

use serde_json::json;

use crate::support::{ChartRepo, Cluster, Helm, Outcome, Project, Tools};

#[test]
#[ignore = "needs an API server, helmfile, Helm 3 and Helm 4"]
fn sync_undoes_a_hand_edit_with_either_helm() {
    let (mut cluster, charts, project) =
        (Cluster::start(), ChartRepo::start(), Project::of_regions());
    let pin = json!({"repo_url": charts.url(), "namespace": "default"});
    project.charts(&[("echo", "values: {a: 1}")]).set("helmsynth.releases.echo", pin).synth();
    // The second run must take both of helmfile's files for its own.
    for _ in 0..2 {
        project.finalize("{}", "deploy").succeeds();
    }
    let assert_syncs = |cluster: &Cluster, variables: &[(&str, &str)]| {
        let mut helmfile = cluster.tools.command("helmfile");
        helmfile.arg("--file").arg(project.path("deploy/helmfile.yaml"));
        helmfile.args(["--kube-context", Cluster::CONTEXT, "sync"]).envs(variables.iter().copied());
        Outcome::of(&mut helmfile).succeeds();
        let config_map = cluster.get("default", "configmap/echo").unwrap();
        assert_eq!(Tools::echoed_values(&config_map), json!({"a": 1}));
        let edit = r#"--patch={"data": {"values": "e30="}}"#;
        cluster.kubectl(&["patch", "configmap/echo", edit]).succeeds();
    };
    // Each follows itself, and the other.
    for helm in [Helm::V4, Helm::V4, Helm::V3, Helm::V3, Helm::V4] {
        cluster.tools.use_helm(helm);
        assert_syncs(&cluster, &[]);
    }
    let helm3 = std::env::var("HELMSYNTH_TEST_HELM3").unwrap();
    assert_syncs(&cluster, &[("HELMFILE_HELM_BINARY", &helm3)]);
    cluster.tools.use_helm(Helm::V3);
    assert_syncs(&cluster, &[("HELMFILE_DISABLE_INSECURE_FEATURES", "true")]);
}
