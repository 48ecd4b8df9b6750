//! `recreate`: the tool deletes an object only if it is listed, and nothing else stands in the way.

use serde_json::{Value, json};

use super::{Draft, config_map, deploy_impatiently, stub};
use crate::support::Cluster;

fn draft(globs: &[&str], documents: &[&str]) -> Draft {
    let mut draft = Draft::new().apply(documents);
    draft.index["recreate"] = json!(globs);
    draft
}

fn job(name: &str, image: &str) -> String {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": image}]});
    format!("{}spec: {}\n", stub("batch/v1", "Job", name), json!({"template": {"spec": pod}}))
}

fn workload(kind: &str, label: &str, mut spec: Value) -> String {
    spec["selector"] = json!({"matchLabels": {"app": label}});
    spec["template"] = json!({"metadata": {"labels": {"app": label}},
                              "spec": {"containers": [{"name": "a", "image": "a"}]}});
    format!("{}spec: {spec}\n", stub("apps/v1", kind, "web"))
}

fn claim(mode: &str) -> String {
    let spec = json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}});
    format!("{}spec: {spec}\n", stub("v1", "PersistentVolumeClaim", "data"))
}

/// Of an object that is there to stay.
#[track_caller]
fn uid(cluster: &Cluster, object: &str) -> Value {
    let metadata = &cluster.get("default", object).unwrap()["metadata"];
    assert_eq!(metadata["deletionTimestamp"], Value::Null, "{object}");
    metadata["uid"].clone()
}

#[test]
#[ignore = "needs an API server"]
fn recreates_what_is_listed_and_cannot_be_updated() {
    let cluster = Cluster::with_controllers();
    let globs = ["batch/v1/Job/default/migrate-[0-9]", "*/Deployment/*/we?", "v1/*"];
    let version = |text: &str| {
        let map = format!("{}data: {{text: {text}}}\n", config_map("web"));
        let secret = stub("v1", "Secret", "sealed");
        let secret = format!("{secret}immutable: true\nstringData: {{text: {text}}}\n");
        let deployment = workload("Deployment", text, json!({}));
        draft(&globs, &[&job("migrate-1", text), &deployment, &map, &secret])
    };
    let uids = || {
        ["job/migrate-1", "deployment/web", "secret/sealed", "configmap/web"]
            .map(|object| uid(&cluster, object))
    };
    cluster.deploy(&version("old").bundle()).succeeds();
    let before = uids();

    cluster.deploy(&version("new").bundle()).succeeds().stderr_has(&["recreating batch/v1/Job/"]);
    let after = uids();
    assert_eq!([0, 1, 2, 3].map(|at| before[at] == after[at]), [false, false, false, true]);
    let job = cluster.get("default", "job/migrate-1").unwrap();
    assert_eq!(job["spec"]["template"]["spec"]["containers"][0]["image"], "new");

    cluster.deploy(&version("new").bundle()).succeeds().never_says("recreating");
    assert_eq!(uids(), after);
}

#[test]
#[ignore = "needs an API server"]
fn waits_for_the_pods_of_a_job() {
    let cluster = Cluster::with_controllers();
    cluster.deploy(&draft(&[], &[&job("once", "old")]).bundle()).succeeds();
    let old = uid(&cluster, "job/once");
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "once", "uid": old,
                       "blockOwnerDeletion": true});
    cluster.apply(&stub("v1", "ServiceAccount", "runner"));
    let pod = json!({"apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "slow", "finalizers": ["example.com/slow"], "ownerReferences": [owner]},
        "spec": {"serviceAccountName": "runner", "containers": [{"name": "a", "image": "a"}]}});
    cluster.apply(&pod.to_string());

    let new = draft(&["*"], &[&job("once", "new")]);
    deploy_impatiently(&cluster, &new).exits(1).stderr_has(&["is not gone yet"]);
    assert_eq!(cluster.get("default", "job/once").unwrap()["metadata"]["uid"], old);

    let release = r#"--patch={"metadata": {"finalizers": null}}"#;
    cluster.kubectl(&["patch", "pod/slow", "--type=merge", release]).succeeds();
    cluster.deploy(&new.bundle()).succeeds();
    assert_ne!(uid(&cluster, "job/once"), old);
    assert_eq!(cluster.get("default", "pod/slow"), None);
}

#[test]
#[ignore = "needs an API server"]
fn deletes_nothing_else() {
    let cluster = Cluster::start();
    let set = |label| {
        let policy = json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}});
        workload("StatefulSet", label, policy)
    };
    let old = draft(&[], &[&job("once", "old"), &claim("ReadWriteOnce"), &set("old")]);
    cluster.deploy(&old.bundle()).succeeds();
    let uids = || ["job/once", "pvc/data", "statefulset/web"].map(|object| uid(&cluster, object));
    let before = uids();

    let near_misses = ["batch/v1/Job/default/onc", "Job/*", "*/other/*", "*/[^x]nce", "*/\\once"];
    for (globs, document, message) in [
        (&[][..], job("once", "new"), "field is immutable"),
        (&near_misses, job("once", "new"), "field is immutable"),
        (&["*"], job("once", ""), "Required value"),
        (&["*"], job("once", "new") + "unknown: 1\n", "unknown"),
        (&["*"], claim("ReadWriteMany"), "spec is immutable"),
        (&["*"], set("new"), "its PersistentVolumeClaims would be deleted"),
    ] {
        deploy_impatiently(&cluster, &draft(globs, &[&document])).exits(1).stderr_has(&[message]);
        assert_eq!(uids(), before, "{document}");
    }
    let damaged = draft(&[], &[&job("once", "new")]).with("/recreate", json!("*"));
    cluster.deploy(&damaged.bundle()).exits(2).stderr_has(&["damaged"]);
}
