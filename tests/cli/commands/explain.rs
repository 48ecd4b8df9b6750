//! `explain`.

use serde_json::json;

use crate::support::builders::{each, object};
use crate::support::{Project, REGION};

/// Two regions, of which one overrides `web.replicas`.
fn project() -> Project {
    let project = Project::with_argocd(json!({"enabled": true}));
    project
        .regions(&["us-east-1", REGION])
        .set("web.replicas", json!(2))
        .set(
            "helmsynth.overrides",
            json!([{"regions": ["eu-*"], "context": {"web": {"replicas": 5}}}]),
        )
        .inputs("tokens:\n  REPLICAS: {from: web.replicas, default: 1}\n")
        .charts(&[("web", "values: {size: 0}")])
        .template("values-web.yaml", "size: {{REPLICAS}}\n");
    project
}

#[test]
fn the_overview_has_regions_releases_tokens_skipped_files_and_the_way_to_the_ui() {
    insta::assert_snapshot!(project().run(&["explain"]));
}

#[test]
fn a_token_shows_its_layers_in_each_group_of_regions_and_its_users() {
    insta::assert_snapshot!(project().run(&["explain", "REPLICAS"]));
}

#[test]
fn a_key_or_values_path_shows_each_layer_at_its_line() {
    let project = project();
    for (name, layers, user) in [
        ("web.replicas", ["config", "override"], "token REPLICAS"),
        ("values.web.size", ["catalog", "values template"], "release/web (values/web.yaml)"),
    ] {
        let report = project.run(&["explain", name, "--format", "json"]).succeeds().json();
        let trace = &report["regions"][REGION];
        assert_eq!([&trace["value"], &report["regions"]["us-east-1"]["value"]], [5, 2]);
        assert!(trace["used_by"].as_array().unwrap().contains(&json!(user)), "{trace}");
        let found = trace["layers"].as_array().unwrap();
        assert_eq!(each(found, "layer"), layers);
        for layer in found {
            let text = project.read(layer["file"].as_str().unwrap());
            let line = text.lines().nth(layer["line"].as_u64().unwrap() as usize - 1).unwrap();
            assert!(line.contains(name.rsplit('.').next().unwrap()), "{layer}: {line}");
        }
    }
}

#[test]
fn an_unknown_name_gets_the_nearest_one() {
    for (name, nearest) in [
        ("REPLICSA", "REPLICAS"),
        ("web.replica", "web.replicas"),
        ("values.web.szie", "values.web.size"),
    ] {
        project().run(&["explain", name]).fails_with(&[&format!("did you mean `{nearest}`?")]);
    }
}

#[test]
fn a_built_in_token_in_a_secret_masks_nothing_else() {
    let secret = object("v1", "Secret", "web", "db") + "stringData: {cluster: {{CLUSTER_NAME}}}";
    let project = Project::new();
    project.template("db.yaml", &secret).set("helmsynth.allow_secrets", json!(["*#cluster"]));
    assert_eq!(
        project.tokens(json!({"SIDE": "west"})).explain()["tokens"]["SIDE"]["value"],
        "west"
    );
}
