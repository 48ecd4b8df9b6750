//! Changes that a gate must not let through.

use serde_json::json;

use super::{Repository, changes, diff, spec_change, widget_id};
use crate::support::{Outcome, Project};

fn gate(project: &Project, base: &str) -> Outcome {
    project.run(&["diff", "--base", base, "--fail-on", "deleted"])
}

#[test]
fn an_ignored_field_does_not_hide_an_empty_map() {
    for (path, old, new, differs) in [
        ("/spec/ingress/*/ports", json!({"ingress": []}), json!({"ingress": [{}]}), true),
        (
            "/spec/ingress/*/ports",
            json!({"ingress": []}),
            json!({"ingress": [{"ports": [1]}]}),
            true,
        ),
        ("/spec/selector/build", json!({"a": 1}), json!({"a": 1, "selector": {}}), true),
        ("/spec/labels/build", json!({"a": 1}), json!({"a": 1, "labels": {"build": 1}}), false),
        ("/spec/labels/build", json!({"labels": {}}), json!({"labels": {"build": 1}}), false),
    ] {
        let project = spec_change(old, new.clone());
        project.set("helmsynth.diff_ignore", json!([{"id": "*", "path": path}]));
        assert_eq!(changes(&project).contains_key(&widget_id("w")), differs, "{new}");
    }
}

#[test]
fn an_empty_base_needs_proof() {
    let moved = Repository::synthesized(Project::minimal_example());
    moved.project.set("helmsynth.out", json!("elsewhere"));
    gate(&moved.project, "HEAD").fails_with(&["it has the bundle rendered/", "--base DIR"]);
    diff(&moved.project, &["--base", "HEAD"]).stderr_has(&["all is new"]);
    moved
        .project
        .write("deep/a/b/bundle.json", moved.project.read("rendered/eu-west-1/bundle.json"));
    gate(&moved.project, "deep").exits(2);

    let first = Repository::of(Project::minimal_example());
    first.commit();
    gate(&first.project, "HEAD").succeeds();
    first.project.write(".gitignore", "rendered/\n");
    gate(&first.project, "HEAD").fails_with(&["Git ignores"]);

    let without_index = Repository::of(Project::minimal_example());
    without_index.project.write(".gitignore", "bundle.json\n");
    without_index.synth_and_commit();
    gate(&without_index.project, "HEAD").fails_with(&["not its bundle.json"]);
}

#[test]
fn a_folder_named_like_a_missing_branch_is_no_empty_base() {
    let repository = Repository::synthesized(Project::minimal_example());
    repository.project.write("release/notes.txt", "");
    gate(&repository.project, "release").fails_with(&["it has notes.txt"]);
}

#[test]
fn a_bundle_that_moves_in_beside_others_is_not_new() {
    let repository = Repository::synthesized(Project::minimal_example());
    let project = &repository.project;
    project.run(&["synth", "--out", "fleet", "--region", "eu-west-1"]).succeeds();
    repository.commit();
    std::fs::remove_dir_all(project.path("rendered")).unwrap();
    project.set("helmsynth.out", json!("fleet"));
    gate(project, "HEAD").fails_with(&["the base has the bundle rendered/"]);
}

#[test]
fn a_clone_that_lacks_the_bases_trees_is_not_empty() {
    let origin = Repository::synthesized(Project::minimal_example());
    origin.project.set("helm.argocd.enabled", json!(false));
    origin.synth_and_commit();
    origin.git("config uploadpack.allowFilter true").succeeds();
    let url = format!("file://{}", origin.project.root().display());
    origin.git(&format!("clone --filter=tree:0 {url} clone")).succeeds();
    origin.git("-C clone remote set-url origin file:///no/such/repository").succeeds();
    let args = ["diff", "--config", "clone/cdk.json", "--base", "HEAD^", "--fail-on", "deleted"];
    origin.project.run(&args).exits(2);
}

#[test]
fn a_new_source_for_a_deferred_token_shows() {
    let project = Project::new();
    let declare = |from| format!("tokens: {{HOST: {{deferred: true, from: outputs.{from}}}}}");
    project.inputs(&declare("replica")).probe("probe.yaml", "  {{HOST}}");
    let repository = Repository::synthesized(project);
    repository.project.inputs(&declare("primary"));
    let lines = ["updated input/HOST", "- from: outputs.replica", "+ from: outputs.primary"];
    diff(&repository.project, &["--base", "HEAD"]).stdout_has(&lines);
}
