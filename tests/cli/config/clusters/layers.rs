//! A cluster's context, and the variable `cluster`.

use serde_json::json;

use super::{edit, fleet, info, probe};
use crate::support::builders::{PROBE, PROBE_ID};
use crate::support::{Bundle, Project};

#[test]
fn a_clusters_context_is_above_the_overrides_and_below_the_flags() {
    let project = fleet();
    let flags = ["--cluster", "prod-usw2-blue", "-c", "nodes.min=9", "--format", "json"];
    let report = project.run(&[&["explain", "nodes.min"], &flags[..]].concat()).succeeds().json();
    let layers = report["regions"]["prod-usw2-blue"]["layers"].as_array().unwrap().iter();
    let layers: Vec<_> =
        layers.map(|layer| json!([layer["layer"], layer["line"], layer["value"]])).collect();
    let wanted = json!([["config", 2, 1], ["override", 31, 3], ["cluster", 17, 5], ["-c", 1, 9]]);
    assert_eq!(json!(layers), wanted);
}

#[test]
fn files_and_flags_can_add_to_the_clusters() {
    let project = fleet();
    project.write("more.yml", "helmsynth: {clusters: {lab: {region: no, labels: {env: dev}}}}");
    let label = "helmsynth.clusters.lab.labels.env=true";
    let nodes = "helmsynth.clusters.lab.context.nodes.min=4";
    project.run(&["synth", "--context-file", "more.yml", "-c", label, "-c", nodes]).succeeds();
    let lab = info(&project, "lab");
    assert_eq!([&lab["region"], &lab["env"], &lab["nodes"]], ["no", "true", "4"]);
    assert_eq!(info(&project, "dev-use1")["nodes"], "1");
}

#[test]
fn no_cluster_gets_anothers_value() {
    let project = fleet();
    edit(&project, "{nodes: {min: 3}}", "{helmsynth: {kube_version: 1.40}}");
    // The first three share a profile.
    let clusters = ["dev-use1", "dev-euw1", "staging-use2", "prod-euw1", "prod-sae1"];
    let seen = probe(&project, "{{ cluster | tojson }}", clusters);
    let labels = json!({"env": "dev", "wave": "0"});
    let first = json!({"name": "dev-use1", "region": "us-east-1", "labels": labels, "kube_version": "1.34"});
    assert_eq!(seen[0], first);
    assert_eq!(seen.each_ref().map(|cluster| &cluster["name"]), clusters);
    assert_eq!(
        seen.map(|cluster| cluster["kube_version"].clone()),
        ["1.34", "1.33", "1.33", "1.40", "1.32"]
    );
    let envs = clusters.map(|cluster| info(&project, cluster)["env"].take());
    assert_eq!(envs, ["dev", "dev", "staging", "prod", "prod"]);
}

#[test]
fn when_rules_and_deferred_tokens_see_the_cluster() {
    let project = fleet();
    let inputs = project.read("inputs.yaml")
        + "  HOST: {deferred: true, when: \"cluster.labels.env == 'dev'\", from: 'outputs[cluster.name]'}\n\
           rules: [{assert: cluster.labels.env != 'prod' or MIN_NODES > 2, message: too few}]\n";
    project
        .write("inputs.yaml", inputs)
        .write("templates/p.yaml", format!("{PROBE}  a: {{{{HOST}}}}"));
    project.run(&["synth", "--strict"]).succeeds();
    assert_eq!(project.bundle("staging-use2").pruned_ids(), [PROBE_ID]);
    project.write("outputs.json", r#"{"dev-use1": "one", "dev-euw1": "two"}"#);
    let flags = ["finalize", "--cluster", "dev-euw1", "--outputs", "outputs.json", "--to", "to"];
    project.run(&flags).succeeds();
    assert_eq!(Bundle::at(project.path("to")).object(PROBE_ID)["spec"]["a"], "two");
    project.run(&["validate", "-c", "nodes.min=2"]).fails_with(&["too few"]).never_says("dev-");
}

#[test]
fn a_key_named_cluster_stays_the_projects_own() {
    let project = fleet();
    edit(&project, "nodes: {min: 5}", "cluster: {labels: {env: mine}}");
    let clusters = ["prod-usw2-blue", "prod-usw2-green"];
    let seen = probe(&project, "a: {{ cluster is defined }}", clusters);
    assert_eq!(seen, [json!({"a": false}), json!({"a": true})]);
    assert_eq!(clusters.map(|cluster| info(&project, cluster)["env"].take()), ["mine", "prod"]);
    let regions = Project::new();
    regions.probe("a.yaml.j2", "  a: {{ cluster is defined }}");
    assert_eq!(regions.probed(), json!({"a": true}));
}
