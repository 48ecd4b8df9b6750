//! What bundles and reports say of clusters.

use serde_json::json;

use super::{edit, fleet};
use crate::support::Project;

fn synthesized() -> Project {
    let project = fleet();
    project.run(&["synth", "--strict"]).succeeds();
    project
}

#[test]
fn a_bundle_records_its_cluster() {
    let index = synthesized().bundle("prod-sae1").index();
    let found = ["region", "cluster_name", "labels", "kube_version"].map(|key| &index[key]);
    let labels = json!({"env": "prod", "wave": "3"});
    assert_eq!(found, [&json!("sa-east-1"), &json!("prod-sae1"), &labels, &json!("1.32")]);
}

#[test]
fn one_diff_covers_the_fleet_and_names_each_group_by_what_it_shares() {
    for (pick, name) in [
        ("select: env=prod", "in env=prod (9 clusters)"),
        ("select: env=dev", "in env=dev (dev-use1, dev-euw1)"),
        ("clusters: [prod-usw2-*]", "in prod-usw2-* (prod-usw2-blue, prod-usw2-green)"),
        ("select: 'wave in (1,2)'", "in wave in (1,2) (4 clusters)"),
        ("clusters: [dev-use1, prod-use1]", "in dev-use1, prod-use1"),
    ] {
        let project = synthesized();
        let pin = "context: {helmsynth: {releases: {traefik: {wait: true}}}}";
        edit(&project, "  overrides:\n", &format!("  overrides:\n    - {{{pick}, {pin}}}\n"));
        project.run(&["diff"]).stdout_has(&[name, "of 14 clusters"]);
    }
}

#[test]
fn a_dropped_cluster_is_orphaned_in_every_job_and_its_bundle_goes() {
    let project = synthesized();
    edit(&project, "    dev-euw1:", "    # dev-euw1:");
    let dropped = "a dropped cluster's bundle";
    project.run(&["diff", "--select", "env=dev"]).stdout_has(&[dropped, "dev-euw1"]);
    project.run(&["diff", "--select", "env=prod"]).stdout_has(&[dropped]);
    project.run(&["check"]).exits(1).stdout_has(&["this cluster is no longer in the config"]);
    project.run(&["synth", "-c", "project_name=other"]).fails_with(&["another project's"]);
    assert!(project.has("rendered/dev-euw1"));
    project.run(&["synth"]).succeeds();
    assert!(!project.has("rendered/dev-euw1"));
}

#[test]
fn a_move_from_regions_to_clusters_creates_and_orphans_nothing() {
    let project = Project::with_argocd(json!({"enabled": true}));
    project.regions(&["eu-west-1", "us-east-1"]).synth();
    let clusters = json!({
        "gco-eu-west-1": {"region": "eu-west-1"}, "gco-us-east-1": {"region": "us-east-1"},
    });
    project.set("deployment_regions", json!({})).set("helmsynth.clusters", clusters);
    for flags in [&[][..], &["--cluster", "gco-eu-*"]] {
        let args = [&["diff", "--base", "rendered", "--fail-on", "any"], flags].concat();
        project.run(&args).succeeds().stdout_has(&["No changes"]);
    }
    project.run(&["synth", "--strict"]).succeeds();
    assert!(project.has("rendered/gco-eu-west-1") && !project.has("rendered/eu-west-1"));
    project.run(&["check"]).succeeds();
}

#[test]
fn explain_lists_the_clusters_and_which_version_is_where() {
    let project = fleet();
    let outcome = project.run(&["explain"]).succeeds().never_says("gco").never_says("ARGO");
    outcome.stdout_has(&["canary=yes,env=prod,wave=1", "KUBERNETES", "CLUSTERS"]);
    let report = project.run(&["explain", "--format", "json"]).never_says("gco").json();
    assert_eq!(report["regions"]["dev-use1"]["cluster"]["kube_version"], "1.34");
    let args = ["finalize", "--to", "deploy", "--region", "us-west-2"];
    project.run(&args).fails_with(&["one cluster, but 2", "--cluster"]);
}

#[test]
fn a_gate_sees_a_new_region_and_a_cluster_whose_labels_left_with_it() {
    let project = synthesized();
    edit(&project, "{region: sa-east-1", "{region: sa-east-2");
    project.run(&["diff"]).stdout_has(&["replaced region in prod-sae1", "+ sa-east-2"]);
    edit(&project, "    dev-euw1:", "    # dev-euw1:");
    edit(&project, "    dev-use1:", "    # dev-use1:");
    project.run(&["diff", "--select", "env=staging"]).stdout_has(&["a dropped cluster's bundle"]);
}

#[test]
fn a_project_without_a_name_spares_a_folder_that_it_has_not_written_to() {
    let project = Project::empty();
    let list = |names: &[&str]| {
        let clusters = names.iter().map(|name| format!("{name}: {{region: r}}, "));
        project.write(
            "helmsynth.yaml",
            format!("helmsynth: {{clusters: {{{}}}}}", String::from_iter(clusters)),
        );
        project.run(&["synth"])
    };
    list(&["a", "b"]).succeeds();
    list(&["a"]).succeeds();
    assert!(!project.has("rendered/b"));
    list(&["c"]).fails_with(&["another project's"]);
    assert!(project.has("rendered/a"));
}
