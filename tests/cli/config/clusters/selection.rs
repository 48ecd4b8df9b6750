//! `--region`, `--cluster` and `--select`, and the same three in an override.

use serde_json::json;

use super::{edit, fleet, info};
use crate::support::Project;

/// The names that `flags` pick, sorted and joined by spaces.
fn picked(project: &Project, flags: &[&str]) -> String {
    let report = project.run(&[&["explain", "--format", "json"], flags].concat()).succeeds().json();
    let mut names: Vec<&str> =
        report["regions"].as_object().unwrap().keys().map(|key| &**key).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn the_flags_pick_by_all_that_they_say() {
    let project = fleet();
    let cases: [(&[&str], &str); 11] = [
        (&["--region", "us-west-2"], "prod-usw2-blue prod-usw2-green"),
        (&["--cluster", "dev-*", "--cluster", "*-blue"], "dev-euw1 dev-use1 prod-usw2-blue"),
        (&["--cluster", "prod-*", "--region", "eu-west-?"], "prod-euw1 prod-euw2"),
        (&["--select", "env==dev"], "dev-euw1 dev-use1"),
        (&["--select", "canary"], "prod-usw2-blue"),
        (&["--select", "canary=yes"], "prod-usw2-blue"),
        (&["--select", "!canary", "--region", "us-west-2"], "prod-usw2-green"),
        (&["--select", "canary != yes", "--region", "us-west-2"], "prod-usw2-green"),
        (&["--select", "env notin (prod, staging)"], "dev-euw1 dev-use1"),
        (&["--select", " wave in(1,9) , env = prod"], "prod-usw2-blue"),
        (&["--select", "wave=0", "--select", "env!=staging"], "dev-euw1 dev-use1"),
    ];
    for (flags, names) in cases {
        assert_eq!(picked(&project, flags), names, "{flags:?}");
    }
}

#[test]
fn a_selector_that_is_wrong_is_an_error_as_a_flag_and_in_an_override() {
    for (selector, cause) in [
        ("evn=prod", "did you mean `env`?"),
        ("!canry", "did you mean `canary`?"),
        ("team", "the labels are canary, env, wave"),
        ("env=prd", "did you mean `prod`?"),
        ("env!=prd", "the label `env=prd`, which no cluster has"),
        ("env notin (prod,stagng)", "did you mean `staging`?"),
        ("env in (a,b)", "the values of `env` are dev, staging, prod"),
        ("env=prod,", "a requirement is empty"),
        ("env in prod", "parentheses"),
        ("env in (prod", "parentheses"),
        ("env=prod wave=1", "is not a label's value"),
        ("env=prod*", "is not a label's value"),
        ("wave>1", "does not start with"),
        ("!env=prod", "is not a label's key"),
    ] {
        let project = fleet();
        project.run(&["validate", "--select", selector]).fails_with(&["`--select`", cause]);
        edit(&project, "select: env=prod", &format!("select: {selector:?}"));
        project.validate().fails_with(&["helmsynth.yaml:30", cause]);
    }
}

#[test]
fn flags_that_pick_nothing_are_an_error() {
    let project = fleet();
    project.run(&["synth", "--select", ""]).fails_with(&["empty"]);
    project.run(&["synth", "--cluster", "prod-use"]).fails_with(&["did you mean `prod-use1`?"]);
    project.run(&["synth", "--region", "prod-use1"]).fails_with(&["matches no region"]);
    let flags = ["synth", "--cluster", "dev-*", "--select", "env=prod"];
    project.run(&flags).fails_with(&["no cluster meets all of", "dev-*", "env=prod"]);
    assert!(!project.has("rendered"));
}

#[test]
fn a_partial_run_leaves_the_other_bundles_alone() {
    let project = fleet();
    project.run(&["synth"]).succeeds();
    for (flag, value, nodes) in [("--cluster", "dev-use1", "7"), ("--select", "env=dev", "8")] {
        project.run(&["synth", flag, value, "-c", &format!("nodes.min={nodes}")]).succeeds();
        assert_eq!(info(&project, "dev-use1")["nodes"], nodes);
        assert_eq!(info(&project, "prod-use1")["nodes"], "3");
    }
}

#[test]
fn an_override_picks_by_all_that_it_says() {
    let project = fleet();
    let all = "- select: wave=2\n      regions: [us-*]\n      clusters: ['*-use?']";
    edit(&project, "- select: env=prod", all).run(&["synth", "--strict"]).succeeds();
    let clusters = ["prod-use1", "dev-use1", "prod-euw1", "prod-usw2-green"];
    assert_eq!(clusters.map(|name| info(&project, name)["nodes"].take()), ["3", "1", "1", "1"]);
    edit(&project, "[us-*]", "[eu-*]").validate().warns(&["overrides[0]` picks no cluster"]);
}

#[test]
fn regions_have_cluster_names_but_no_labels() {
    let project = Project::of_regions();
    let renamed = json!([{"regions": ["b"], "context": {"project_name": "other"}}]);
    project.regions(&["a", "b"]).set("helmsynth.overrides", renamed);
    assert_eq!(picked(&project, &["--cluster", "gco-*"]), "a");
    assert_eq!(picked(&project, &["--cluster", "other-b"]), "b");
    project.run(&["validate", "--select", "env=prod"]).fails_with(&["which no cluster has"]);
}
