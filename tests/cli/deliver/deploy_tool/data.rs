//! A deploy never deletes data, and never lets Helm do so.

use serde_json::json;

use super::WIDGET_CRD;
use super::stage::{Stage, claim, map, object};
use crate::support::{Helm, Outcome};

#[test]
#[ignore = "needs an API server and Helm"]
fn data_outlasts_its_chart_and_its_release() {
    for helm in Helm::BOTH {
        let stage = Stage::new(helm);
        let project = &stage.project;
        project.set("helmsynth.retain", json!(["*/ConfigMap/*/retained"]));
        let guarded = format!(
            "{{{{ if not (lookup \"v1\" \"PersistentVolumeClaim\" \"default\" \"once\") }}}}\n{}{{{{ end }}}}\n",
            claim("once")
        );
        let listed = json!({"apiVersion": "v1", "kind": "List", "items": [
            serde_yaml::from_str::<serde_json::Value>(&claim("listed")).unwrap(),
            serde_yaml::from_str::<serde_json::Value>(&map("beside")).unwrap()]});
        let last = format!(
            "{}{}---\n{}",
            claim("last"),
            claim("moved"),
            serde_yaml::to_string(&listed).unwrap()
        );
        let all = format!(
            "{guarded}{}{}{}{}---\n{WIDGET_CRD}{last}",
            claim("first"),
            map("retained"),
            map("owner"),
            map("plain")
        );
        project.releases(&[("app", "", &all)]);
        stage.deploy();
        stage.cluster.apply(&object("example.com/v2", "Widget", "w", json!({})));
        let owner = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": stage.uid("cm/owner")}]);
        let patch = json!({"metadata": {"ownerReferences": owner}}).to_string();
        stage.cluster.apply(&claim("owned"));
        stage.cluster.kubectl(&["patch", "pvc/owned", "--type=merge", "-p", &patch]).succeeds();
        let data = [
            "pvc/once",
            "pvc/first",
            "pvc/last",
            "pvc/moved",
            "pvc/listed",
            "pvc/owned",
            "cm/retained",
            "cm/owner",
            "widget/w",
        ];
        let uids = || data.map(|object| stage.uid(object));
        let before = uids();

        // No `diff` sees both sides of a change that is made while the release is disabled.
        project.releases(&[("app", "enabled: false", &all)]).set("helmsynth.retain", json!([]));
        stage.deploy().stdout_has(&["orphaned release/app"]);
        project.releases(&[("app", "", &(guarded + &last))]);
        stage.deploy().stdout_has(&[
            "orphaned v1/PersistentVolumeClaim/default/first",
            "owns a PersistentVolumeClaim",
        ]);
        assert_eq!((uids(), stage.has("cm/plain")), (before.clone(), false));

        project.releases(&[("app", "enabled: false", &last)]);
        stage.manifests(&claim("moved")).deploy();
        project.set("helmsynth.removed", json!(["release/app"]));
        stage.deploy().stdout_has(&["deleted release/app"]);
        assert_eq!((uids(), stage.has("cm/beside")), (before, false));
        stage.drift().succeeds().stdout_has(&["orphaned"]);
    }
}

#[test]
#[ignore = "needs an API server and Helm"]
fn a_hook_may_not_replace_data() {
    let stage = Stage::new(Helm::V4);
    let namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n";
    stage.project.releases(&[(
        "app",
        "",
        &format!("{namespace}  annotations: {{helm.sh/hook: pre-install}}\n"),
    )]);
    stage
        .manifests(namespace)
        .project
        .validate()
        .fails_with(&["has a hook for v1/Namespace//shop"]);
    stage.cluster.apply(namespace);
    stage
        .manifests("")
        .try_deploy(&[])
        .fails_with(&["has a hook for v1/Namespace//shop", "changed nothing"]);
    stage.uid("namespace/shop");
    assert!(!stage.has("cm/anchor"));
}

#[test]
#[ignore = "needs an API server and Helm"]
fn a_failed_upgrade_does_not_roll_an_adopted_claim_away() {
    let stage = Stage::new(Helm::V3);
    stage.manifests(&claim("data")).deploy();
    stage.project.releases(&[("app", "", &map("a"))]);
    stage.deploy();
    let uid = stage.uid("pvc/data");
    let invalid = object(
        "v1",
        "Service",
        "bad",
        json!({"spec": {"clusterIP": "192.0.2.1", "ports": [{"port": 80}]}}),
    );
    stage.manifests("").project.releases(&[("app", "", &(claim("data") + &invalid))]).synth();
    for _ in 0..2 {
        Outcome::of(stage.command(&[]).env("DEPLOY_HELM_FLAGS", "--atomic")).exits(1);
        assert_eq!(stage.uid("pvc/data"), uid);
    }
}

#[test]
#[ignore = "needs an API server"]
fn the_owner_of_a_namespace_stays() {
    let stage = Stage::new(Helm::V4);
    let api_version = "rbac.authorization.k8s.io/v1";
    stage
        .manifests(&object(
            api_version,
            "ClusterRole",
            "tenant",
            json!({"metadata": {"namespace": null}}),
        ))
        .deploy();
    let owner = json!({"apiVersion": api_version, "kind": "ClusterRole", "name": "tenant", "uid": stage.uid("clusterrole/tenant")});
    stage.cluster.apply(&object(
        "v1",
        "Namespace",
        "shop",
        json!({"metadata": {"namespace": null, "ownerReferences": [owner]}}),
    ));
    stage.manifests("").deploy().stdout_has(&["orphaned"]);
    assert_eq!(stage.uid("clusterrole/tenant"), owner["uid"]);
}
