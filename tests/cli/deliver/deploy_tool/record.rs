//! The record in the cluster: what it prunes, and what it refuses.

use serde_json::json;

use super::stage::{Stage, claim, map, object};
use super::{Draft, WIDGET_CRD, config_map};
use crate::support::{Cluster, Helm, Outcome};

#[test]
#[ignore = "needs an API server"]
fn prunes_what_has_left_unless_it_must_stay() {
    let stage = Stage::new(Helm::V4);
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"});
    let binding = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRoleBinding",
        "root",
        json!({"metadata": {"namespace": null}, "roleRef": role}),
    );
    let names = ["kept", "renewed", "argos", "helms"];
    stage
        .project
        .write("group/a.yaml", map("grouped"))
        .set("helmsynth.manifests", json!({"g": {"path": "group"}}));
    stage.manifests(&(binding + &claim("data") + &names.map(map).concat())).deploy();
    for (name, annotation) in [
        ("kept", "helm.sh/resource-policy=keep"),
        ("argos", "argocd.argoproj.io/tracking-id=a"),
        ("helms", "meta.helm.sh/release-name=b"),
    ] {
        stage.cluster.kubectl(&["annotate", "cm", name, annotation]).succeeds();
    }
    stage.cluster.kubectl(&["delete", "cm", "renewed"]).succeeds();
    stage.cluster.apply(&map("renewed"));

    stage.manifests("").project.set("helmsynth.manifests", json!({}));
    let foretold = stage.project.foretold();
    for line in [
        "deleted ClusterRoleBinding/root",
        "orphaned PersistentVolumeClaim/data",
        "orphaned ConfigMap/grouped",
    ] {
        assert!(foretold.contains(&line.to_owned()), "{foretold:?}");
    }
    stage
        .try_deploy(&["--dry-run"])
        .succeeds()
        .stdout_has(&["deleted rbac.authorization.k8s.io/v1/ClusterRoleBinding//root"]);
    stage.drift().exits(1).stdout_has(&["deleted rbac"]);
    // kubectl would ask before it deletes, and take silence for a no.
    let kuberc = "{apiVersion: kubectl.config.k8s.io/v1beta1, kind: Preference, defaults: [{command: delete, options: [{name: interactive, default: 'true'}]}]}";
    stage.project.write("kuberc", kuberc);
    Outcome::of(stage.command(&[]).env("KUBERC", stage.project.path("kuberc"))).succeeds();
    assert!(!stage.has("clusterrolebinding/root"));
    assert_eq!(stage.live().len(), 7);
    stage.drift().succeeds();

    // Once it is orphaned, only `removed` deletes it.
    stage.cluster.kubectl(&["annotate", "cm", "kept", "helm.sh/resource-policy-"]).succeeds();
    stage.deploy();
    assert!(stage.has("cm/kept"));
    stage.project.set("helmsynth.removed", json!(["v1/ConfigMap/default/kept"]));
    stage.deploy();
    assert!(!stage.has("cm/kept"));
}

#[test]
#[ignore = "needs an API server"]
fn refuses_the_wrong_cluster_project_version_or_crd() {
    let cluster = Cluster::start();
    let draft = |fields: serde_json::Value, names: &[&str]| {
        let documents: Vec<String> = names.iter().map(|name| config_map(name)).collect();
        let mut draft =
            Draft::new().apply(&documents.iter().map(String::as_str).collect::<Vec<_>>());
        draft.index["retain"] = json!([]);
        json_patch::merge(&mut draft.index, &fields);
        draft
    };
    let deploy = |draft: Draft, flags: &[&str]| {
        Outcome::of(cluster.tools.deploy_command(&draft.bundle().dir, Cluster::CONTEXT).args(flags))
    };
    let has = |name: &str| cluster.get("default", &format!("cm/{name}")).is_some();
    deploy(draft(json!({}), &["a", "b", "c"]), &[]).succeeds();
    for (fields, message) in [
        (json!({"cluster_name": "dev"}), "leads to the cluster test"),
        (json!({}), "nothing in common"),
        (json!({"kube_version": "1.99"}), "checked against 1.99"),
        (json!({"argocd": {}}), "Argo CD delivers"),
    ] {
        deploy(draft(fields, &["new"]), &[]).fails_with(&[message]);
    }
    deploy(draft(json!({}), &["new"]), &["--state-namespace", "misspelt"])
        .fails_with(&["no namespace misspelt"]);
    cluster.apply(
        &WIDGET_CRD.replace("{type: object}", "{type: object, properties: {spec: {type: object}}}"),
    );
    deploy(draft(json!({}), &["a", "new"]).apply(&[WIDGET_CRD]), &[])
        .fails_with(&["would drop the field v2.spec"]);
    assert!(!has("new") && has("b"));

    deploy(draft(json!({"project_name": "other"}), &["b"]), &[]).succeeds();
    deploy(draft(json!({}), &["a", "c"]), &[])
        .succeeds()
        .stdout_has(&["the project `other` deploys it too"]);
    deploy(draft(json!({"retain": null}), &["a"]), &[])
        .succeeds()
        .stdout_has(&["an earlier release"]);
    deploy(draft(json!({"cluster_name": "dev"}), &["new"]), &["--adopt"]).succeeds();
    assert_eq!(["a", "b", "c", "new"].map(has), [true; 4]);
}

#[test]
#[ignore = "needs an API server"]
fn a_missing_right_is_named_before_any_change() {
    let cluster = Cluster::start();
    let kubectl = |words: &str| cluster.kubectl(&words.split(' ').collect::<Vec<_>>()).succeeds();
    kubectl("create clusterrole deploy --verb=get,create,patch --resource=configmaps,leases");
    kubectl("create clusterrole read --verb=get --resource=serviceaccounts");
    kubectl("create clusterrolebinding deploy --clusterrole=deploy --user=ci");
    kubectl("create clusterrolebinding read --clusterrole=read --user=ci");
    let limited = std::fs::read_to_string(cluster.tools.kubeconfig())
        .unwrap()
        .replace("user: {token:", "user: {as: ci, token:");
    std::fs::write(cluster.tools.home().join("limited"), limited).unwrap();
    let deploy = |draft: Draft| {
        Outcome::of(
            cluster
                .tools
                .deploy_command(&draft.bundle().dir, Cluster::CONTEXT)
                .args(["--kubeconfig", "limited"]),
        )
    };
    let first = || Draft::new().apply(&[&config_map("first")]);
    deploy(first().apply(&[&super::stub("v1", "ServiceAccount", "a")]))
        .fails_with(&["forbidden to create serviceaccounts `a` in default"]);
    assert_eq!(cluster.get("default", "cm/first"), None);
    deploy(first()).succeeds();
}
