//! Configs in YAML, and numbers that keep their spelling.

use serde_json::json;

use super::{edit, fleet, info, probe};
use crate::support::Project;
use crate::support::builders::{PROBE, PROBE_ID};

#[test]
fn the_default_config_is_the_one_that_lists_the_clusters() {
    let project = Project::empty();
    project.write("helmsynth.yaml", "context: {deployment_regions: {regional: [no, 1]}}");
    project.run(&["synth"]).succeeds();
    assert!(project.has("rendered/no") && project.has("rendered/1"));
    project.run(&["init"]).succeeds().stdout_has(&["helmsynth.yaml exists", "    argocd:\n"]);
    assert!(!project.has("cdk.json"));
    project.write("cdk.json", r#"{"app": "npx cdk", "context": {"a": 1}}"#);
    project.run(&["check"]).succeeds();
    project.write("cdk.json", r#"{"deployment_regions": {"regional": ["json"]}}"#);
    project.run(&["synth"]).fails_with(&["cdk.json and helmsynth.yaml both list"]);
    assert!(project.has("rendered/no"));
}

#[test]
fn init_writes_yaml_for_a_yaml_name() {
    let (json, yaml) = (Project::empty(), Project::empty());
    json.run(&["init"]).succeeds();
    yaml.run(&["init", "--config", "helmsynth.yaml"]).succeeds();
    assert!(yaml.read("helmsynth.yaml").starts_with("context:\n"));
    assert!(json.rendered() == yaml.rendered());
    yaml.run(&["check"]).succeeds();
}

#[test]
fn keys_stay_as_typed_and_quoted_tokens_are_text() {
    let project = fleet();
    edit(
        &project,
        "acme",
        "acme\nown: {on: 1, no: 2, 1.10: 3, null: 4, a: '{{OTHERS}}', <<: {b: on}}",
    );
    let wanted = json!({"on": 1, "no": 2, "1.10": 3, "null": 4, "a": "{{OTHERS}}", "b": true});
    assert_eq!(probe(&project, "{{ context.own }}", ["dev-use1"]), [wanted]);
}

#[test]
fn a_bare_token_in_values_keeps_its_type_in_every_layer() {
    let values = |key| {
        format!(
            "releases: {{traefik: {{values: {{{key}: [{{{{MIN_NODES}}}}, '{{{{MIN_NODES}}}}', x{{{{MIN_NODES}}}}]}}}}}}"
        )
    };
    let project = fleet();
    edit(&project, "  clusters:", &format!("  {}\n  clusters:", values("a")));
    edit(&project, "nodes: {min: 3}", &format!("helmsynth: {{{}}}", values("b")));
    edit(&project, "account: 011111111106", &format!("helmsynth: {{{}}}", values("c")));
    let [printed] = probe(&project, "{{ context.helmsynth }}", ["prod-usw2-blue"]);
    let filled = project.bundle("prod-usw2-blue").values("traefik");
    assert_eq!(["a", "b", "c"].map(|key| &filled[key]), [&json!([5, "5", "x5"]); 3]);
    // To a template, the context is data.
    let (first, blue) = (&printed["overrides"][0], &printed["clusters"]["prod-usw2-blue"]);
    let blocks = [&printed, &first["context"]["helmsynth"], &blue["context"]["helmsynth"]];
    for (block, key) in blocks.into_iter().zip(["a", "b", "c"]) {
        assert_eq!(block["releases"]["traefik"]["values"][key][0], "{{MIN_NODES}}");
    }
}

#[test]
fn a_doubtful_file_is_refused_by_its_cause() {
    for (text, cause) in [
        ("a: {{REGION}}", "a token is filled only under"),
        ("helmsynth: {tokens: {A: x-{{REGION}}}}", "a token is filled only under"),
        ("helmsynth: {releases: {traefik: {version: {{V}}}}}", "a token is filled only under"),
        ("{{REGION}}: a", "a token is filled only under"),
        ("a: 1\na: 2", "duplicate key `a`"),
        ("a: 1\n---\nb: 2", "one YAML document"),
        ("nodes:\n  min:\u{a0}2", "no-break space"),
        ("# nothing", "is empty"),
        ("- a", "must hold a YAML map, found a list"),
    ] {
        let project = fleet();
        project.write("more.YAML", text);
        project.run(&["validate", "--context-file", "more.YAML"]).fails_with(&["more.YAML", cause]);
    }
}

#[test]
fn numbers_keep_their_spelling_in_text_and_their_value_in_a_bare_hole() {
    let numbers =
        [("1.10", json!(1.1)), ("007", json!(7)), ("1234e56", json!(1234e56)), ("0x1F", json!(31))];
    for (typed, value) in numbers {
        let project = fleet();
        edit(&project, "acme", &format!("acme\nfirst: &n {typed}"));
        edit(&project, "011111111106", "*n");
        edit(&project, "  clusters:", "  tokens: {N: *n}\n  clusters:");
        let spec = "{bare: {{ N }}, text: 'v{{ N }}', joined: {{ 'v' ~ context.first }}}";
        let text = format!("v{typed}");
        let wanted = json!({"bare": value, "text": text, "joined": text});
        assert_eq!(probe(&project, spec, ["dev-use1"]), [wanted]);
        assert_eq!(info(&project, "prod-usw2-blue")["account"], typed);
    }
}

#[test]
fn a_string_setting_takes_a_number_as_typed() {
    let project = fleet();
    project.write("charts.yaml", project.read("charts.yaml").replace("37.1.0", "1.10"));
    edit(&project, "37.0.0", "1.20").run(&["synth", "--strict"]).succeeds();
    let version = |cluster| project.bundle(cluster).steps("helm")[0]["version"].take();
    assert_eq!(["dev-use1", "prod-use1"].map(version), ["1.10", "1.20"]);
}

#[test]
fn every_project_keeps_the_spellings_of_its_files() {
    let text_of = |flags: &[&str], list: &str| {
        let project = Project::empty();
        let settings = r#""templates": ["a.yaml"], "tokens": {"N": 1.10}, "kube_version": 1.40"#;
        project.write("cdk.json", format!(r#"{{{list} "helmsynth": {{{settings}}}}}"#));
        project.write("a.yaml", format!("{PROBE}  a: v{{{{N}}}}"));
        project.run(&[&["synth"], flags].concat()).succeeds();
        project
            .run(&[&["explain", "helmsynth.kube_version"], flags].concat())
            .stdout_has(&["1.40"]);
        project.bundle("a").object(PROBE_ID)["spec"]["a"].take()
    };
    assert_eq!(text_of(&[], r#""deployment_regions": {"regional": ["a"]},"#), "v1.10");
    assert_eq!(text_of(&["-c", "helmsynth.clusters.a.region=b"], ""), "v1.10");
}
