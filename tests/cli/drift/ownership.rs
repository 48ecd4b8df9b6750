//! Fields that a deploy removes though one server-side apply would not.

use serde_json::{Value, json};

use super::findings;
use crate::support::builders::SECRET;
use crate::support::{Cluster, Outcome, Project, REGION};

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

fn object(api_version: &str, kind: &str, name: &str, content: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "default"});
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
    json_patch::merge(&mut object, &content);
    object
}

fn secret(name: &str, string_data: Value) -> Value {
    object("v1", "Secret", name, json!({"stringData": string_data}))
}

fn apply_as(cluster: &Cluster, manager: &str, objects: &[Value]) {
    let args = ["apply", "--server-side", "--field-manager", manager, "-f", "-"];
    cluster.kubectl_with_input(&args, &stream(objects)).succeeds();
}

fn keys(cluster: &Cluster, name: &str) -> Vec<String> {
    let secret = cluster.get("default", &format!("secret/{name}")).unwrap();
    secret["data"].as_object().into_iter().flat_map(|data| data.keys().cloned()).collect()
}

fn commit(project: &Project, objects: &[Value]) {
    project.set("helmsynth.allow_secrets", json!(["*"]));
    project.template("objects.yaml", &stream(objects)).synth();
}

#[test]
#[ignore = "needs an API server"]
fn a_key_that_leaves_string_data_is_reported_and_then_removed() {
    let (cluster, project) = (Cluster::start(), Project::of_regions());
    let deploy = || cluster.deploy(&project.bundle(REGION)).succeeds().never_says(SECRET);
    let both = |name| secret(name, json!({"kept": "é😀\n\0", "revoked": SECRET}));
    // As a deploy tool leaves them that sends `stringData` as it is.
    apply_as(&cluster, "helmsynth", &[both("old"), both("old-emptied"), both("old-shared")]);
    cluster.apply(&stream(&[secret("old-shared", json!({"revoked": "theirs now"}))]));
    commit(&project, &[both("new"), both("new-emptied")]);
    deploy();
    let names = ["new", "new-emptied", "old", "old-emptied"];
    for name in names {
        apply_as(&cluster, "other", &[secret(name, json!({"applied": "x"}))]);
    }
    for name in ["new", "old"] {
        let patch = r#"--patch={"stringData": {"patched": "x"}}"#;
        cluster.kubectl(&["patch", "secret", name, patch]).succeeds();
    }
    commit(&project, &names.map(both));
    project.drift(&cluster, &[]).succeeds();

    let kept = |name| secret(name, json!({"kept": "é😀\n\0"}));
    let emptied = |name| object("v1", "Secret", name, json!({}));
    let next = [
        kept("new"),
        emptied("new-emptied"),
        kept("old"),
        emptied("old-emptied"),
        kept("old-shared"),
    ];
    commit(&project, &next);
    let outcome = project.drift(&cluster, &[]).exits(1).never_says(SECRET);
    assert_eq!(findings(&outcome), names.map(|name| format!("updated v1/Secret/default/{name}")));
    outcome
        .stdout_has(&["would change data.revoked\""])
        .never_says("data.applied")
        .never_says("aHVudGVy");

    for _ in 0..2 {
        deploy();
        for name in ["new", "old"] {
            assert_eq!(keys(&cluster, name), ["applied", "kept", "patched"], "{name}");
            assert_eq!(keys(&cluster, &format!("{name}-emptied")), ["applied"], "{name}");
        }
        assert_eq!(keys(&cluster, "old-shared"), ["kept", "revoked"]);
        assert_eq!(cluster.get("default", "secret/new").unwrap()["data"]["kept"], "w6nwn5iACgA=");
        project.drift(&cluster, &[]).succeeds();
    }
}

fn deployment(name: &str, containers: Value) -> Value {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

/// A live object less what `drift` does not compare, or masks.
fn content(cluster: &Cluster, object: &Value) -> Value {
    let name = format!("{}/{}", object["kind"], object["metadata"]["name"]).replace('"', "");
    let mut live = cluster.get("default", &name).unwrap();
    let metadata = json!({"resourceVersion": null, "generation": null});
    json_patch::merge(&mut live, &json!({"status": null, "metadata": metadata}));
    live
}

#[test]
#[ignore = "needs an API server"]
fn predicts_exactly_what_a_deploy_takes_from_a_client_side_apply() {
    let (cluster, project) = (Cluster::start(), Project::of_regions());
    let main = json!({"name": "main", "image": "x"});
    let wanted = [
        object("v1", "ConfigMap", "before", json!({"data": {"a": "1"}})),
        object("v1", "ConfigMap", "since", json!({"data": {"a": "1"}})),
        object("v1", "Service", "web", json!({"spec": {"ports": [{"name": "a", "port": 80}]}})),
        deployment("web", json!([main])),
    ];
    let port = |name, port| json!({"name": name, "port": port});
    let busy =
        json!({"name": "main", "image": "x", "args": ["-v"], "env": [{"name": "A", "value": "1"}]});
    let extras = [
        json!({"data": {"extra": "1"}, "metadata": {"finalizers": ["example.com/hold"]}}),
        json!({"data": {"extra": "1"}, "metadata": {"labels": {"extra": "1"}}}),
        json!({"spec": {"type": "NodePort", "ports": [port("a", 80), port("b", 81)]}}),
        json!({"spec": {"revisionHistoryLimit": 2, "template": {"spec": {"containers": [busy, {"name": "side", "image": "y"}]}}}}),
    ];
    commit(&project, &wanted[1..2]);
    cluster.deploy(&project.bundle(REGION)).succeeds();
    let mut by_hand = wanted.clone();
    by_hand.iter_mut().zip(&extras).for_each(|(object, extra)| json_patch::merge(object, extra));
    cluster.kubectl_with_input(&["apply", "-f", "-"], &stream(&by_hand)).succeeds();
    for line in [
        "label configmap/since theirs=1",
        "set env deployment/web THEIRS=1",
        "scale deployment/web --replicas=3",
    ] {
        cluster.kubectl(&line.split(' ').collect::<Vec<_>>()).succeeds();
    }

    commit(&project, &wanted);
    let before = wanted.each_ref().map(|object| content(&cluster, object));
    let outcome = project.drift(&cluster, &[]).exits(1);
    assert_eq!(outcome.json()["regions"][REGION]["summary"]["updated"], wanted.len());
    assert_eq!(wanted.each_ref().map(|object| content(&cluster, object)), before);
    cluster.deploy(&project.bundle(REGION)).succeeds();
    for (object, mut predicted) in wanted.iter().zip(before) {
        json_patch::patch(&mut predicted, &patch_for(&outcome, object)).unwrap();
        assert_eq!(predicted, content(&cluster, object));
    }
    let since = content(&cluster, &wanted[1]);
    assert_eq!(
        [&since["data"], &since["metadata"]["labels"]],
        [&json!({"a": "1"}), &json!({"theirs": "1"})]
    );
    project.drift(&cluster, &[]).succeeds();
}

fn patch_for(outcome: &Outcome, object: &Value) -> json_patch::Patch {
    let id = format!("{}/default/{}", object["kind"], object["metadata"]["name"]).replace('"', "");
    let report = outcome.json();
    let mut resources = report["regions"][REGION]["resources"].as_array().unwrap().iter();
    let resource =
        resources.find(|resource| resource["id"].as_str().unwrap().ends_with(&id)).unwrap();
    serde_json::from_value(resource["patch"].clone()).unwrap()
}
