//! Every warning has a code, by which a project can allow it.

use serde_json::json;

use crate::support::builders::object;
use crate::support::{Outcome, Project};

fn with_warnings() -> Project {
    let project = Project::new();
    let twice = |name| object("v1", "ConfigMap", "default", name).repeat(2);
    project.template("twice.yaml", &(twice("a") + &twice("b"))).tokens(json!({"SPARE": 1}));
    project.charts(&[("web", "values: {password: abc}")]);
    project
}

fn strict(project: &Project) -> Outcome {
    project.run(&["validate", "--strict", "--format", "json"])
}

#[test]
fn a_warning_names_its_code_and_id() {
    let outcome = strict(&with_warnings()).fails_with(&["code literal-secret, id release/web"]);
    let report = outcome.json();
    let all = report["diagnostics"].as_array().unwrap().iter();
    let found: Vec<_> = all.map(|warning| json!([warning["code"], warning["id"]])).collect();
    let expected = [
        json!(["unused-token", "cdk.json"]),
        json!(["literal-secret", "release/web"]),
        json!(["duplicate-object", "v1/ConfigMap/default/a"]),
        json!(["duplicate-object", "v1/ConfigMap/default/b"]),
    ];
    assert_eq!(found, expected);
}

#[test]
fn allow_silences_one_code_for_the_ids_that_it_matches() {
    let project = with_warnings();
    let allow = |id| {
        let rules = json!([
            {"code": "unused-token"},
            {"code": "literal-secret", "id": "release/web"},
            {"code": "duplicate-object", "id": id},
        ]);
        strict(project.set("helmsynth.allow", rules))
    };
    allow("*/a").fails_with(&["default/b"]).never_says("default/a");
    allow("v1/ConfigMap/*").succeeds();
}

#[test]
fn an_override_allows_a_warning_only_where_it_applies() {
    let project = Project::new();
    project.regions(&["a", "b"]).charts(&[("web", "values: {password: abc}")]);
    let context = json!({"helmsynth": {"allow": [{"code": "literal-secret"}]}});
    project.set("helmsynth.overrides", json!([{"regions": ["a"], "context": context}]));
    assert_eq!(strict(&project).exits(2).json()["diagnostics"][0]["regions"], json!(["b"]));
}

#[test]
fn an_unknown_code_is_an_error() {
    let project = Project::new();
    project.set("helmsynth.allow", json!([{"code": "unused-tokn"}]));
    project.validate().fails_with(&["not one of the codes", "did you mean `unused-token`?"]);
}
