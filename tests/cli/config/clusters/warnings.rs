//! Pins that are left behind, and keys that nothing reads.

use serde_json::json;

use super::{edit, fleet};
use crate::support::Project;

const PIN: &str = "helmsynth: {releases: {traefik: {version: 37.0.0}}}";

#[test]
fn a_pin_that_changes_nothing_gets_a_warning() {
    let project = fleet();
    edit(&project, "37.0.0", "37.1.0");
    project.validate().warns(&["redundant-pin", "helmsynth.yaml:33", "charts.yaml:5"]);
    let allow = r#"helmsynth.allow=[{"code": "redundant-pin", "id": "release/traefik"}]"#;
    project.run(&["validate", "--strict", "-c", allow]).succeeds();

    let project = fleet();
    edit(&project, "account: \"022222222207\"", PIN);
    let outcome = project.validate().warns(&["redundant-pin", "helmsynth.yaml:21"]);
    assert_eq!(outcome.stderr.matches("redundant-pin").count(), 1, "{outcome}");
}

#[test]
fn a_pin_that_any_cluster_needs_gets_none_whichever_are_selected() {
    let project = fleet();
    // Wave 2 has the version from here already, but wave 3 does not.
    edit(
        &project,
        "- select: env=prod",
        &format!("- {{select: wave=2, context: {{{PIN}}}}}\n    - select: env=prod"),
    );
    let preview = ["-c", "helmsynth.releases.traefik.version=37.0.0"];
    for flags in [&[][..], &["--select", "wave=2"], &["--cluster", "dev-*"], &preview] {
        project.run(&[&["validate", "--strict"], flags].concat()).succeeds();
    }
}

#[test]
fn a_key_that_is_close_to_one_that_is_read_is_refused() {
    for (old, new, hint) in [
        ("account: 0", "acount: 0", "did you mean `account`?"),
        ("{min: 3}", "{mni: 3}", "did you mean `nodes.min`?"),
        ("nodes: {min: 5}", "helmsnth: {}", "did you mean `helmsynth`?"),
        ("nodes: {min: 5}", "tokens: {A: 1}", "`helmsynth: {tokens: …}`"),
        ("project_name:", "retain: ['*']\nproject_name:", "`helmsynth: {retain: …}`"),
        ("nodes: {min: 5}", "dns: {zones: a}", "did you mean `dns.zone`?"),
    ] {
        let project = fleet();
        project.write("templates/values-traefik.yaml.j2", "a: {{ context.dns.zone | default(1) }}");
        edit(&project, "acme", "acme\ndns: {}");
        let outcome = edit(&project, old, new).run(&["validate", "--cluster", "dev-use1"]);
        let outcome = outcome.fails_with(&["unread-key", hint]);
        assert_eq!(outcome.stderr.matches("unread-key").count(), 1, "{outcome}");
    }
}

#[test]
fn other_tools_keys_get_none() {
    let project = fleet();
    edit(&project, "nodes: {min: 5}", "accounts: [], regions: [], owner: a, nodes: {max: 9}");
    project.run(&["validate", "--strict"]).succeeds();
    // A template that takes all of `nodes` may read any key in it.
    project.write("templates/values-traefik.yaml.j2", "a: {{ context.nodes }}");
    edit(&project, "max: 9", "mni: 9").run(&["validate", "--strict"]).succeeds();
}

#[test]
fn a_project_that_lists_regions_gets_both() {
    let project = Project::new();
    let context = json!({"acount": 1, "helmsynth": {"releases": {"web": {"version": "1.0.0"}}}});
    project.charts(&[("web", "")]).inputs("tokens: {A: {from: account, default: 1}}");
    project.set("helmsynth.overrides", json!([{"regions": ["*"], "context": context}]));
    project.run(&["validate", "--strict"]).fails_with(&["unread-key", "redundant-pin"]);
}
