//! A release's `values_files`, and what its templates know of it.

use serde_json::json;

use crate::support::Project;

fn project() -> Project {
    let project = Project::empty();
    let cluster = |labels| json!({"region": "eu-west-1", "labels": labels});
    let clusters = json!({"a": cluster(json!({"env": "prod"})), "b": cluster(json!({"env": "dev"})), "c": cluster(json!({}))});
    project.write_json("cdk.json", &json!({"context": {"helmsynth": {"clusters": clusters}}}));
    let files = "values_files: [values/app.yaml.j2, 'values/app.{env}.yaml', 'values/app.{cluster_name}.yaml']";
    project.charts(&[("app", &format!("values: {{size: 1, own: 1}}, {files}"))]);
    project
        .write("values/app.yaml.j2", "size: 2\nname: {{ release.name }}.{{ release.namespace }}");
    project
        .write("values/app.prod.yaml", "size: 3")
        .write("values/app.c.yaml", "size: {{CLUSTER_NAME}}");
    project
}

#[test]
fn each_cluster_gets_the_files_that_fit_it() {
    let project = project();
    project.run(&["synth", "--strict"]).succeeds();
    for (cluster, size) in [("a", json!(3)), ("b", json!(2)), ("c", json!("c"))] {
        assert_eq!(
            project.bundle(cluster).values("app"),
            json!({"size": size, "own": 1, "name": "app.app"})
        );
    }
    project
        .run(&["explain", "values.app.size"])
        .stdout_has(&["values/app.prod.yaml:1", "values file = 3"]);
}

#[test]
fn a_slip_in_a_name_does_not_pass_in_silence() {
    let project = project();
    project.write("values/app.prdo.yaml", "");
    for config in ["cdk.json", "./cdk.json"] {
        let outcome = project
            .run(&["validate", "--config", config])
            .warns(&["app.prdo.yaml fits", "unused-values-file"]);
        assert_eq!(outcome.stderr.matches("warning").count(), 1, "{outcome}");
    }
    project.write("sealed.yaml", "{a: x, sops: {mac: x}}").write("a.yaml.gotmpl", "a: b");
    for (path, cause) in [
        ("{evn}.yaml", "no cluster has the label `evn`"),
        ("none.yaml", "cannot read"),
        ("sealed.yaml", "encrypted with SOPS"),
        ("a.yaml.gotmpl", "Go template"),
        ("../a.yaml", "leaves the project"),
    ] {
        project.set("helmsynth.releases.app.values_files", json!([path]));
        project.validate().fails_with(&[cause, "cdk.json:"]);
    }
}

#[test]
fn two_spellings_of_one_path_both_count_from_any_folder() {
    let project = project();
    project.charts(&[
        ("a", "values_files: [values/app.prod.yaml]"),
        ("b", "values_files: [./values/app.prod.yaml]"),
    ]);
    project.run(&["synth", "--config", project.path("cdk.json").to_str().unwrap()]).succeeds();
    assert_eq!(project.bundle("a").values("b"), json!({"size": 3}));
}

#[test]
fn a_missing_project_name_is_asked_for() {
    let project = project();
    project.write("values/app.yaml.j2", "name: {{ PROJECT_NAME }}");
    project.validate().fails_with(&["`project_name`"]);
}
