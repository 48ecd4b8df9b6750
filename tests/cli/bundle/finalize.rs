//! Deferred tokens, and `finalize`.

use serde_json::json;

use crate::support::builders::{PROBE_ID, SECRET, object};
use crate::support::{Bundle, Project, sha256};

/// A synthesized project whose probe has the deferred token `X`.
fn deferring(declaration: &str) -> Project {
    let project = Project::of_regions();
    project.inputs(&format!("tokens:\n  X: {{deferred: true, {declaration}}}\n"));
    project.probe("probe.yaml", "  bare: {{X}}\n  text: at {{X}}").synth();
    project
}

fn outputs() -> String {
    json!({"X": SECRET}).to_string()
}

#[test]
fn a_deferred_token_stays_in_the_bundle_until_finalize_fills_it() {
    let project = deferring("from: 'outputs[cluster_name].Ports'");
    let committed = project.charts(&[("web", "values: {a: {{X}}}")]).synth();
    assert!(committed.text("pre-helm/probe.yaml").contains("bare: {{X}}\n"));
    assert_eq!(committed.index()["deferred"], json!(["X"]));

    let before = project.rendered();
    let value = json!([SECRET, "{{REGION}}"]);
    let outputs = json!({"gco-eu-west-1": {"Ports": value}}).to_string();
    project.finalize(&outputs, "deploy").succeeds().never_says(SECRET);
    assert_eq!(project.rendered(), before);
    let bundle = Bundle::at(project.path("deploy"));
    assert_eq!(
        bundle.object(PROBE_ID)["spec"],
        json!({"bare": value, "text": format!("at {value}")})
    );
    assert_eq!(bundle.values("web"), json!({"a": value}));
    assert_eq!(bundle.index()["deferred"], json!([]));
    for step in bundle.index()["steps"].as_array().unwrap() {
        assert_eq!(step["sha256"], sha256(bundle.text(step["file"].as_str().unwrap()).as_bytes()));
    }
}

#[test]
#[cfg(unix)]
fn only_the_owner_can_read_the_result_even_in_a_folder_that_was_open() {
    use std::os::unix::fs::PermissionsExt;
    let project = deferring("");
    std::fs::create_dir_all(project.path("deploy/pre-helm")).unwrap();
    project.finalize(&outputs(), "deploy").succeeds();
    for path in ["", "bundle.json", "pre-helm", "pre-helm/probe.yaml"] {
        let mode = project.path("deploy").join(path).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{path}");
    }
    assert!(!project.has("deploy/helmfile.yaml"));
}

#[test]
fn a_missing_or_invalid_value_is_refused_without_being_shown() {
    for (declaration, outputs, message) in [
        ("", json!({"Y": SECRET}).to_string(), "`X` has no value"),
        ("from: outputs.Arn", json!({"Arm": SECRET}).to_string(), "did you mean `outputs.Arm`?"),
        ("type: integer", outputs(), "`type: \"integer\"`"),
        ("pattern: '^arn:'", outputs(), "^arn:"),
        ("from: outputs.X + 1", outputs(), "fails on the given outputs"),
        ("", outputs().replace('}', ",}"), "trailing comma"),
    ] {
        let project = deferring(declaration);
        project.finalize(&outputs, "deploy").fails_with(&[message]).never_says(SECRET);
        assert!(!project.has("deploy"));
    }
}

#[test]
fn a_secret_takes_only_what_the_api_server_would() {
    for (field, good, bad, message) in [
        ("data", "YQ==", json!(SECRET), "base64"),
        ("stringData", "1", json!([SECRET]), "a string"),
    ] {
        let project = deferring("");
        let secret = object("v1", "Secret", "web", "db") + field + ": {key: {{X}}}";
        project.template("db.yaml", &secret).synth();
        project.finalize(&json!({"X": good}).to_string(), "deploy").succeeds();
        let outcome = project.finalize(&json!({"X": bad}).to_string(), "deploy");
        outcome.fails_with(&[message, "db.yaml:7"]).never_says(SECRET);
    }
}

#[test]
fn rules_and_clashing_keys_do_not_show_a_deferred_value() {
    let project = Project::of_regions();
    project.inputs(
        "tokens: {X: {deferred: true}, TWIN: {deferred: true, from: outputs.X}}\n\
         rules: [{assert: X is none or X | length > 20, message: too short}]",
    );
    project.probe("probe.yaml", "  {{X}}: 1\n  {{TWIN}}: 2").synth();
    let outcome = project.finalize(&outputs(), "deploy");
    outcome.fails_with(&["too short", "duplicate key"]).never_says(SECRET);
}

#[test]
fn synth_refuses_a_deferred_value_and_explain_shows_none() {
    let project = deferring("");
    project
        .inputs(&format!("tokens: {{X: {{deferred: true, from: db.login, default: {SECRET}}}}}"));
    project
        .set("db.login", json!(SECRET))
        .run(&["explain", "X"])
        .stdout_has(&["deferred"])
        .never_says(SECRET);
    let project = deferring("");
    project.tokens(json!({"X": SECRET})).validate().fails_with(&["deferred"]).never_says(SECRET);
}

#[test]
fn only_one_current_bundle_is_finalized_and_never_into_the_output_folder() {
    let project = deferring("");
    for (to, message) in [
        ("rendered/new", "inside the output folder"),
        ("templates/../rendered/eu-west-1", "inside the output folder"),
        (".", "holds the output folder"),
    ] {
        project.finalize(&outputs(), to).fails_with(&[message]);
    }
    project.probe("probe.yaml", "  changed: {{X}}");
    project.finalize(&outputs(), "deploy").fails_with(&["stale", "pre-helm/probe.yaml"]);
    project.regions(&["us-east-1"]).finalize(&outputs(), "deploy").fails_with(&["is missing"]);
    project.regions(&["a", "b"]).finalize(&outputs(), "deploy").fails_with(&["--region"]);
    assert!(!project.has("deploy"));
}
