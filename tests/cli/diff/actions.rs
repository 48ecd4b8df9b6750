//! What `diff` calls a change, and when it fails.

use serde_json::{Value, json};

use super::{change, changes, diff, put, spec_change, widget, widget_id};
use crate::support::{Project, ROOT_APPLICATION};

/// `ACTION ID` of each change, by id.
#[track_caller]
fn actions(project: &Project) -> Vec<String> {
    let line =
        |(id, change): (String, Value)| format!("{} {id}", change["action"].as_str().unwrap());
    changes(project).into_iter().map(line).collect()
}

fn fail_on(project: &Project, actions: &str) -> i32 {
    project.run(&["diff", "--base", "rendered", "--fail-on", actions]).code
}

/// A project with the bundle of one release, `web`.
fn with_release() -> Project {
    let project = Project::of_regions();
    let entry = json!({"repo_url": "https://charts.example.com", "chart": "web", "version": "1.0.0",
        "namespace": "web", "values": {"replicas": 1}});
    project.write_json("charts.yaml", &json!({"charts": {"web": entry}}));
    project.set("helmsynth.charts", json!("charts.yaml")).synth();
    project
}

#[test]
fn fail_on_matches_each_action_and_no_other() {
    let class = |value: u8| {
        json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
            "metadata": {"name": "high"}, "value": value})
    };
    let (a, b) = (widget("a", json!(1)), widget("b", json!(1)));
    let rows = [
        ("created", vec![a.clone(), class(1), b], vec![]),
        ("updated", vec![widget("a", json!(2)), class(1)], vec![]),
        ("replaced", vec![a.clone(), class(2)], vec![]),
        ("deleted", vec![class(1)], vec![]),
        ("orphaned", vec![class(1)], vec![widget_id("a")]),
    ];
    let names = rows.each_ref().map(|(name, ..)| *name);
    for (action, new, retained) in rows {
        let project = Project::of_regions();
        change(&project, &[a.clone(), class(1)], &new);
        project.set("helmsynth.retain", json!(retained));
        let summary = diff(&project, &["--format", "json"]).json()["summary"].take();
        let expected = names.map(|name| (name, u8::from(name == action)));
        assert_eq!(summary, Value::from_iter(expected));
        let others: Vec<_> = names.into_iter().filter(|name| *name != action).collect();
        let codes = [action, "any", &others.join(",")].map(|names| fail_on(&project, names));
        assert_eq!(codes, [1, 1, 0], "{action}");
        project.synth();
        assert_eq!(fail_on(&project, "any"), 0, "{action}");
    }
}

#[test]
fn fail_on_needs_a_base_and_known_actions() {
    let project = Project::of_regions();
    project.run(&["diff", "--fail-on", "any"]).fails_with(&["--base"]);
    project.run(&["diff", "--base", ".", "--fail-on", "removed"]).fails_with(&["deleted"]);
}

#[test]
fn a_move_to_another_file_or_an_order_of_keys_is_no_change() {
    let project = Project::of_regions();
    let b = widget("b", json!(1));
    change(&project, &[widget("a", json!({"x": 1, "z": 2})), b.clone()], &[b]);
    put(&project, "post-helm-moved.yaml", &[widget("a", json!({"z": 2, "x": 1}))]);
    project.run(&["check"]).exits(1);
    assert_eq!(diff(&project, &[]).stdout, "No changes in 1 region\n");
}

#[test]
fn identity_ignores_the_version_but_not_the_group() {
    let actions_for = |api_version: &str| {
        let (project, mut new) = (Project::of_regions(), widget("w", json!(1)));
        new["apiVersion"] = json!(api_version);
        change(&project, &[widget("w", json!(1))], &[new]);
        actions(&project)
    };
    assert_eq!(actions_for("example.com/v2"), ["updated example.com/v2/Widget/apps/w"]);
    assert_eq!(
        actions_for("example.org/v1"),
        ["deleted example.com/v1/Widget/apps/w", "created example.org/v1/Widget/apps/w"]
    );
}

#[test]
fn an_orphan_gets_the_line_for_removed_only_where_that_helps() {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "data"}});
    let [stays, kept, gone] = ["stays", "kept", "gone"].map(|name| widget(name, json!(1)));
    let project = Project::of_regions();
    project.set("helmsynth.retain", json!(["*/gone"]));
    change(&project, &[stays.clone(), kept, gone, namespace], &[stays]);
    project.set("helmsynth.retain", json!(["*/kept"]));
    let line = format!("add \"{}\" to `helmsynth.removed`", widget_id("gone"));
    let report = diff(&project, &[]).stdout_has(&[&line, "helmsynth.retain", "holds data"]);
    assert_eq!(report.stdout.matches("helmsynth.removed").count(), 1, "{report}");
}

#[test]
fn a_switch_deletes_once_and_never_in_a_new_region() {
    let project = Project::minimal_example();
    project.synth();
    project.set("helm.argocd.gitops.repo_url", json!(""));
    assert_eq!(actions(&project), [format!("deleted {ROOT_APPLICATION}")]);
    project.synth();
    project.regions(&["us-east-1", "eu-west-1", "ap-southeast-2", "sa-east-1"]);
    assert_eq!(["created", "deleted"].map(|action| fail_on(&project, action)), [1, 0]);
}

#[test]
fn a_release_has_its_chart_and_values() {
    let project = with_release();
    project.set("helmsynth.releases.web", json!({"version": "1.1.0", "values": {"replicas": 2}}));
    let patch = json!([{"op": "replace", "path": "/version", "value": "1.1.0"},
        {"op": "replace", "path": "/values/replicas", "value": 2}]);
    assert_eq!(changes(&project)["release/web"]["patch"], patch);
    project.set("helmsynth.releases.web", json!({"namespace": "other"}));
    assert_eq!(actions(&project), ["replaced release/web"]);
}

#[test]
fn a_disabled_release_is_an_orphan_until_removed_names_it() {
    let project = with_release();
    project.set("helm.web.enabled", json!(false));
    assert_eq!(actions(&project), ["orphaned release/web"]);
    project.synth();
    project.set("helmsynth.removed", json!(["release/web"]));
    assert_eq!(actions(&project), ["deleted release/web"]);
    project.synth();
    assert!(actions(&project).is_empty());
}

#[test]
fn only_the_step_to_the_autoscaler_gets_its_note() {
    let project = Project::with_argocd(json!({"enabled": true}));
    let scale = |on: bool| project.set("helm.argocd.repo_server.autoscaling.enabled", json!(on));
    project.synth();
    diff(scale(true), &[]).stdout_has(&["one replica until the autoscaler acts"]);
    project.synth();
    diff(scale(false), &[]).stdout_has(&["release/argocd"]).never_says("one replica");
}

#[test]
fn an_immutable_input_is_replaced() {
    let project = Project::of_regions();
    project.write("inputs.yaml", "tokens: {HOME_REGION: {from: home, immutable: true}}");
    project.set("helmsynth.inputs", json!("inputs.yaml")).set("home", json!("north")).synth();
    project.set("home", json!("south"));
    diff(&project, &[]).stdout_has(&["replaced input/HOME_REGION", "- north", "+ south"]);
}

#[test]
fn diff_ignore_hides_what_it_names_from_the_report_and_the_exit_code() {
    let project = spec_change(
        json!({"pods": [{"size": 1}], "keep": 1}),
        json!({"pods": [{"size": 2}], "keep": 1, "notes": {"a/b": 1}}),
    );
    let (size, note) = ("/spec/pods/*/size", "/spec/notes/a~1b");
    for (id, paths, left) in [
        ("*/w", &[size, note][..], 0),
        ("*/w", &[""], 0),
        ("*/w", &[size], 1),
        ("*/other", &[size, note], 2),
    ] {
        let rules = paths.iter().map(|path| json!({"id": id, "path": path}));
        project.set("helmsynth.diff_ignore", rules.collect());
        let patch = changes(&project).remove(&widget_id("w")).unwrap_or(json!({"patch": []}));
        assert_eq!(patch["patch"].as_array().unwrap().len(), left, "{id} {paths:?}");
        assert_eq!(fail_on(&project, "any"), i32::from(left > 0), "{id} {paths:?}");
    }
}

#[test]
fn a_dropped_region_fails_every_job() {
    let project = Project::minimal_example();
    project.regions(&["eu-west-1", "eu-west-2", "us-east-1"]).synth();
    project.regions(&["eu-west-1", "us-east-1"]);
    for glob in ["eu-*", "us-*"] {
        let flags = ["diff", "--base", "rendered", "--fail-on", "orphaned", "--region", glob];
        project.run(&flags).exits(1);
    }
}

#[test]
fn another_cluster_is_a_change_though_no_object_changes() {
    let project = Project::of_regions();
    project.synth();
    project.set("project_name", json!("acme"));
    assert_eq!(actions(&project), ["replaced cluster_name"]);
    assert_eq!(fail_on(&project, "any"), 1);
}
