//! The form of errors, and of the summary that a good run prints.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::Project;
use crate::support::builders::SECRET;

#[test]
fn every_error_comes_at_once_and_once_for_all_regions() {
    let project = Project::empty();
    project.write(
        "cdk.json",
        r#"{
  "context": {
    "deployment_regions": {"regional": ["us-east-1", "eu-west-1"]},
    "helm": {
      "argocd": {
        "enabeld": true,
        "gitops": {"sync_policy": "automatic"},
        "repo_server": {"replicas": 2.0}
      }
    },
    "helmsynth": {"tenancy": {"namespaces": ["kube-system"]}}
  }
}
"#,
    );
    assert_snapshot!(project.run(&["synth"]));
}

#[test]
fn an_error_points_at_the_layer_that_set_the_value() {
    let project = Project::minimal_example();
    project.write(
        "prod.json",
        "{\n  \"helm\": {\"argocd\": {\"repo_server\": {\"replicas\": 51}}}\n}\n",
    );
    let flag = "helm.argocd.enabled=yes";
    assert_snapshot!(project.run(&["synth", "--context-file", "prod.json", "-c", flag]));
}

#[test]
fn an_unreadable_config_is_refused_in_plain_words() {
    let duplicate = r#"{"deployment_regions": {"regional": ["a"]},
        "helm": {"argocd": {"enabled": true, "enabled": false}}}"#;
    for (text, words) in [
        ("", &["cdk.json", "empty"][..]),
        (" \n", &["cdk.json", "empty"]),
        ("{\n  \"context\": {},\n}", &["cdk.json:2", "trailing comma"]),
        (duplicate, &["cdk.json:2", "duplicate", "helm.argocd.enabled"]),
        ("[]", &["cdk.json:1", "object"]),
        ("{\n  \"context\": {", &["cdk.json:2"]),
    ] {
        Project::empty().write("cdk.json", text).run(&["synth"]).fails_with(words);
    }
    Project::empty().run(&["synth"]).fails_with(&["cdk.json", "--config"]);
    Project::new().run(&["synth", "--context-file", "gone.json"]).fails_with(&["gone.json"]);
}

#[test]
fn a_misspelt_setting_gets_the_nearest_name() {
    Project::new().set("helmsynth.tempaltes", json!([])).run(&["validate"]).fails_with(&[
        "helmsynth.tempaltes",
        "did you mean",
        "templates",
    ]);
}

#[test]
fn a_good_run_says_what_it_wrote_kept_removed_and_skipped() {
    let project = Project::minimal_example();
    let first = project.run(&["synth"]);
    let second = project.run(&["synth", "-c", "helm.argocd.gitops.repo_url="]);
    assert_snapshot!(format!("{first}\n{second}"));
}

#[test]
fn a_missing_catalog_hides_no_other_error() {
    Project::with_argocd(json!({"enabled": 1}))
        .set("project_name", json!("a b"))
        .set("helmsynth.charts", json!("gone.yaml"))
        .run(&["validate"])
        .fails_with(&["cannot read gone.yaml", "`project_name`", "`helm.argocd.enabled`"]);
}

#[test]
fn an_unknown_key_in_a_flag_is_underlined_not_its_value() {
    Project::new()
        .run(&["validate", "-c", "helmsynth.oot=x"])
        .fails_with(&["1 | -c helmsynth.oot=x\n  |    ^^^^^^^^^^^^^\n"]);
}

#[test]
fn the_error_for_a_misspelt_token_does_not_show_its_value() {
    let project = Project::new();
    project.inputs("tokens:\n  DSN: {deferred: true}\n").tokens(json!({"DNS": SECRET}));
    project.validate().fails_with(&["nothing declares or uses", "\"DNS\": "]).never_says(SECRET);
}
