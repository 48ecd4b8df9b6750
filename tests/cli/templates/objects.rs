//! What is pruned or retained, duplicates, the order of objects, and the Secret guard.

use serde_json::json;

use crate::support::Project;
use crate::support::builders::{PROBE_ID, SECRET, object};

#[test]
fn prune_holds_skipped_objects_in_reverse_then_removed_ones_less_what_must_stay() {
    let map = |name| object("v1", "ConfigMap", "web", name);
    let off = [object("v1", "Namespace", "", "web"), map("a"), map("kept"), map("moved"), map("b")];
    let project = Project::new();
    project
        .tokens(json!({"OFF": null}))
        .template("off.yaml", &(off.concat() + "data: {a: '{{OFF}}'}\n"))
        .template("on.yaml", &map("moved"))
        .set("helmsynth.retain", json!(["v1/*/kept"]))
        .set(
            "helmsynth.removed",
            json!(["v1/Service/web/old", "v1/PersistentVolumeClaim/web/data"]),
        );
    let bundle = project.synth();
    let of_templates =
        |mut ids: Vec<String>| ids.extract_if(.., |id| id.contains("/web")).collect::<Vec<_>>();
    assert_eq!(
        of_templates(bundle.pruned_ids()),
        ["v1/ConfigMap/web/b", "v1/ConfigMap/web/a", "v1/Service/web/old"]
    );
    assert_eq!(
        of_templates(serde_json::from_value(bundle.index()["retained"].take()).unwrap()),
        ["v1/ConfigMap/web/kept", "v1/Namespace//web", "v1/PersistentVolumeClaim/web/data"]
    );
}

#[test]
fn removed_refuses_an_id_that_could_miss() {
    for (id, message) in [
        ("v1/Configmap/web/a", "did you mean `ConfigMap`?"),
        ("v1/ConfigMap//a", "has no namespace"),
        ("v1/ConfigMap/*/a", "apiVersion/kind/namespace/name"),
    ] {
        Project::new().set("helmsynth.removed", json!([id])).validate().fails_with(&[message]);
    }
}

#[test]
fn identical_copies_get_a_warning_and_different_ones_an_error() {
    let project = Project::new();
    project.probe("a.yaml", "  size: 1").probe("b.yaml", "  size: 1");
    project.run(&["synth"]).warns(&["a.yaml:3", "b.yaml:3"]);
    assert_eq!(project.synth().applied_ids(), [PROBE_ID; 2]);
    project.probe("b.yaml", "  size: 2").validate().fails_with(&["differ", "a.yaml:3", "b.yaml:3"]);
}

#[test]
fn nothing_is_applied_before_its_namespace_or_crd() {
    let crd = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        "probes.example.com",
    ) + "spec: {group: example.com, scope: Namespaced, names: {kind: Probe, plural: probes}, \
           versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}";
    let user = object("example.com/v1", "Probe", "web", "probe");
    for (provider, message) in
        [(crd, "its CRD"), (object("v1", "Namespace", "", "web"), "its Namespace `web`")]
    {
        Project::new()
            .template("1.yaml", &provider)
            .template("2.yaml", &user)
            .validate()
            .succeeds();
        let project = Project::new();
        project.template("1.yaml", &user).template("2.yaml", &provider);
        project.validate().fails_with(&[message, "1.yaml:5", "2.yaml:5"]);
    }
    let project = Project::new();
    project.charts(&[("web", "")]).template("1.yaml", &user);
    project.validate().fails_with(&["release/web creates later", "post-helm-1.yaml"]);
}

#[test]
fn a_secret_holds_only_deferred_tokens_and_allowed_keys() {
    let secret = |data: &str| object("v1", "Secret", "web", "db") + data;
    let with = |text: &str| {
        let project = Project::new();
        project.inputs("tokens: {LATER: {deferred: true}, NOW: {optional: true}}");
        project.tokens(json!({"NOW": SECRET})).template("secret.yaml", text);
        project
    };
    with(&secret("stringData: {key: {{LATER}}}")).validate().succeeds();
    for text in [
        secret(&format!("stringData:\n  key: {SECRET}")),
        secret(&format!("stringData:\n  key: {SECRET}{{{{LATER}}}}")),
        secret("stringData: {key: {{NOW}}}"),
        format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: db, namespace: web}}, data: {{key: {SECRET}}}}}"
        ),
    ] {
        with(&text)
            .validate()
            .fails_with(&["v1/Secret/web/db#key", "allow_secrets"])
            .never_says(SECRET);
    }
    let allowed = with(&secret("stringData: {key: {{NOW}}}"));
    allowed.set("helmsynth.allow_secrets", json!(["*/db#key"]));
    for name in [&[][..], &["NOW"], &["helmsynth.tokens"]] {
        allowed.run(&[&["explain"], name].concat()).succeeds().never_says(SECRET);
    }
}

#[test]
fn a_url_with_credentials_gets_a_warning_that_does_not_repeat_them() {
    let project = Project::new();
    project.probe("a.yaml", &format!("  database: postgres://app:{SECRET}@db/app"));
    project.charts(&[("web", &format!("values: {{proxy: 'https://me:{SECRET}@proxy'}}"))]);
    project
        .validate()
        .warns(&["`spec.database` has a URL", "`proxy` has a URL"])
        .never_says(SECRET);
}

#[test]
fn a_key_that_kubectl_would_read_as_a_boolean_stays_as_typed() {
    let project = Project::new();
    project.probe("a.yaml", "  n: 1\n  \"y\": 2\n  true: 3");
    project.run(&["validate", "--strict"]).succeeds();
    assert_eq!(project.probed(), json!({"n": 1, "y": 2, "true": 3}));
}
