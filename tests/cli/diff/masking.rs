//! No report shows a secret, and each shows that it changed.

use serde_json::{Value, json};

use super::{change, changes, diff, put, widget};
use crate::support::Project;

/// In every secret value here, and valid base64.
const SECRET: &str = "hunter22";

fn secret(field: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "apps"},
        field: {"a": value}})
}

fn allowing_secrets() -> Project {
    let project = Project::with_argocd(json!({"enabled": true}));
    project.set("helmsynth.allow_secrets", json!(["*"]));
    project
}

#[track_caller]
fn assert_changes_in_secret(project: &Project) {
    assert!(!changes(project).is_empty());
    for format in ["text", "json", "markdown"] {
        diff(project, &["--format", format]).never_says(SECRET);
    }
    project.run(&["check"]).exits(1).never_says(SECRET);
}

/// Changes Helm values that hold a secret, adds them, and drops them.
#[track_caller]
fn assert_values_are_masked(shape: fn(String) -> Value) {
    let project = allowing_secrets();
    let [old, new] = ["old0", "new0"].map(|age| shape(format!("{SECRET}{age}")));
    for values in [old, new, json!({})] {
        project.synth();
        project.set("helmsynth.releases.argocd.values", values);
        assert_changes_in_secret(&project);
    }
}

#[test]
fn a_secrets_data_is_masked_whatever_happens_to_it() {
    for (field, text) in [("data", SECRET), ("stringData", &format!("{SECRET}\n{SECRET}\n"))] {
        let (project, other) = (allowing_secrets(), widget("w", json!(1)));
        let [old, new] = ["old0", "new0"].map(|age| secret(field, &format!("{text}{age}")));
        change(&project, std::slice::from_ref(&other), &[other.clone(), old]);
        assert_changes_in_secret(&project);
        project.synth();
        put(&project, "objects.yaml", &[other.clone(), new]);
        assert_changes_in_secret(&project);
        diff(&project, &[]).stdout_has(&[&format!("~ {field}.a: *** (a secret value changed)")]);
        let patch = json!([{"op": "replace", "path": format!("/{field}/a"), "value": "***"}]);
        assert_eq!(changes(&project)["v1/Secret/apps/s"]["patch"], patch);
        put(&project, "objects.yaml", &[other]);
        assert_changes_in_secret(&project);
    }
}

#[test]
fn credentials_in_helm_values_are_masked() {
    assert_values_are_masked(|text| json!({"db": {"adminPassword": text}}));
    assert_values_are_masked(|text| json!({"sshPrivateKey": format!("{text}\n{text}\n")}));
    assert_values_are_masked(|text| json!({"url": format!("https://me:{text}@example.com")}));
    assert_values_are_masked(|text| json!({"extraObjects": [secret("stringData", &text)]}));
}

#[test]
fn an_excerpt_masks_what_only_the_lines_around_it_show_to_be_secret() {
    assert_values_are_masked(|text| json!({"env": [{"name": "DB_PASSWORD", "value": text}]}));
    assert_values_are_masked(|text| json!({"env": [{"value": text, "name": "DB_PASSWORD"}]}));
    assert_values_are_masked(|text| json!({"apiKey": [text]}));
    assert_values_are_masked(|text| json!({"privateKey": format!("a:\n  b: {text}\n")}));
    assert_values_are_masked(|text| json!({"more": [{"data": {"a": text}, "kind": "Secret"}]}));
}

#[test]
fn an_excerpt_masks_a_file_in_conflict_or_in_utf16() {
    let project = allowing_secrets();
    let key = json!({"sshPrivateKey": format!("{SECRET}\nours\n")});
    let file = "rendered/eu-west-1/values/argocd.yaml";
    project.set("helmsynth.releases.argocd.values", key).synth();
    let text = project.read(file);
    let conflict = format!("<<<<<<< HEAD\n  ours\n=======\n  {SECRET}theirs\n>>>>>>> other\n");
    project.write(file, text.replace("  ours\n", &conflict));
    project.run(&["check"]).exits(1).stdout_has(&["=======", "***"]).never_says(SECRET);

    let utf16 =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    project.write(file, utf16).run(&["check"]).exits(1).stdout_has(&["only the encoding"]);
}

#[test]
fn an_immutable_input_that_fills_a_secret_is_masked() {
    let project = allowing_secrets();
    project.write("inputs.yaml", "tokens: {SEED: {from: seed, immutable: true}}");
    put(&project, "objects.yaml", &[secret("stringData", "{{SEED}}")]);
    project.set("helmsynth.inputs", json!("inputs.yaml"));
    project.set("seed", json!(format!("{SECRET}old"))).synth();
    assert_changes_in_secret(project.set("seed", json!(format!("{SECRET}new"))));
}

#[test]
fn diff_ignore_cannot_take_away_what_marks_a_secret() {
    let objects = |age| {
        let text = format!("{SECRET}{age}");
        [secret("data", &text), widget("w", json!([{"name": "PASSWORD", "value": text}]))]
    };
    let project = allowing_secrets();
    let rules = ["/kind", "/spec/*/name"].map(|path| json!({"id": "*", "path": path}));
    change(project.set("helmsynth.diff_ignore", json!(rules)), &objects("old0"), &objects("new0"));
    assert_changes_in_secret(&project);
}
