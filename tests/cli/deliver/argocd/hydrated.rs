//! Hydrated releases on the real controller.

use serde_json::{Value, json};

use super::changes;
use super::faults::{annotated, job};
use super::hub::{merge, settle, shop, start_argocd};
use crate::deliver::objects::{claim, deployment, map, object};
use crate::support::Cluster;

fn crd(fields: Value) -> String {
    let rule = json!({"type": "object", "properties": {"to": {"type": "string"}, "weight": {"type": "integer", "default": 1}}});
    let mut spec =
        json!({"type": "object", "properties": {"rules": {"type": "array", "items": rule}}});
    json_patch::merge(&mut spec["properties"], &fields);
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"kind": "Route", "plural": "routes"}, "versions": [version]});
    let metadata = json!({"name": "routes.example.com", "labels": {}});
    format!(
        "---\n{}\n",
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
    )
}

#[test]
#[ignore = "needs Helm, an API server and Argo CD"]
fn a_running_release_is_hydrated_in_one_merge_stays_synced_and_survives_a_revert() {
    let (shop, cluster) = (shop(), Cluster::with_controllers());
    shop.set("helmsynth.deliver.argocd.mode", json!("in-cluster"));
    let base = map("a") + &annotated(&job("bye", json!({})), "helm.sh/hook", "pre-delete");
    let publish = |version: &str, keys: &str, chart: &str| {
        shop.publish("app", version, &[("templates/a.yaml", chart)])
            .catalog(&[("app", version, keys)]);
        shop.lock()
    };
    let commit = merge(publish("1.0.0", "hydrate: false", &(base.clone() + &claim("data"))));
    let argocd = start_argocd(&cluster);
    cluster.apply(&shop.read("rendered/one/argocd-root.yaml"));
    settle(&cluster, &commit, &[]);
    let uids = || {
        ["cm/a", "pvc/data"]
            .map(|object| cluster.get("default", object).unwrap()["metadata"]["uid"].take())
    };
    let before = uids();

    let claims = json!([{"metadata": {"name": "d"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}]);
    let mut set: Value = serde_yaml::from_str(&deployment("db", json!({}))).unwrap();
    json_patch::merge(
        &mut set,
        &json!({"kind": "StatefulSet", "spec": {"serviceName": "db", "volumeClaimTemplates": claims}}),
    );
    let route = |spec: Value| object("example.com/v1", "Route", "r", json!({"spec": spec}));
    let everyday =
        format!("{base}---\n{set}\n{}{}", crd(json!({})), route(json!({"rules": [{"to": "a"}]})));
    let await_merge = |commit: String| {
        argocd.await_synced("one.app", &commit);
        settle(&cluster, &commit, &[]);
    };
    await_merge(merge(publish("2.0.0", "", &(everyday.clone() + &claim("data")))));

    // The server refuses this Service, so the sync fails until the merge is reverted.
    let refused = object(
        "v1",
        "Service",
        "bad",
        json!({"spec": {"clusterIP": "192.0.2.1", "ports": [{"port": 80}]}}),
    );
    assert_eq!(
        changes(publish("3.0.0", "", &(everyday + &refused))),
        ["created Service/bad", "orphaned PersistentVolumeClaim/data"]
    );
    merge(&shop);
    argocd.await_status("one.app", |status| {
        status["operationState"]["retryCount"].as_u64() > Some(0)
    });
    let grown = format!(
        "{base}---\n{set}\n{}{}",
        crd(json!({"size": {"type": "integer"}})),
        route(json!({"size": 2}))
    );
    await_merge(merge(publish("4.0.0", "", &(grown + &claim("data")))));
    assert_eq!(cluster.get("default", "route/r").unwrap()["spec"], json!({"size": 2}));

    shop.catalog(&[("app", "4.0.0", "enabled: false")]);
    settle(&cluster, &merge(shop.lock()), &[]);
    crate::support::wait_until("the Application to go", || {
        argocd.status("one.app").is_null().then_some(()).ok_or_else(String::new)
    });
    assert_eq!((uids(), cluster.get("default", "job/bye")), (before, None));
}
