//! What the built-in templates and catalog make: the steps, Argo CD's values, and the tenancy fence.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Project, ROOT_APPLICATION, shared_path};

/// Every byte counts: a change here shows up as a diff in every user's repository.
#[test]
fn the_minimal_example_gives_three_bundles() {
    let project = Project::minimal_example();
    project.run(&["synth", "--strict"]).succeeds();
    let rendered = project.rendered();
    let text_of = |region: &str| -> String {
        let files = rendered.files().filter(|(path, _)| path.starts_with(region));
        files.map(|(path, text)| format!("===== {path}\n{text}")).collect()
    };
    assert_snapshot!(text_of("eu-west-1"));
    for region in ["us-east-1", "ap-southeast-2"] {
        assert_eq!(text_of(region), text_of("eu-west-1").replace("eu-west-1", region));
    }
}

#[test]
fn manual_sync_leaves_the_policy_out() {
    let project = Project::minimal_example();
    let automated = project.synth().object(ROOT_APPLICATION);
    assert_eq!(
        automated["spec"]["syncPolicy"],
        json!({"automated": {"selfHeal": true, "prune": false}})
    );
    assert_eq!(automated["metadata"].get("finalizers"), None);

    project.set("helm.argocd.gitops.sync_policy", json!("manual"));
    assert_eq!(project.synth().object(ROOT_APPLICATION)["spec"].get("syncPolicy"), None);
}

#[test]
fn switching_off_prunes_in_reverse_and_retains_the_namespaces() {
    let project = Project::minimal_example();
    let (namespaces, mut others): (Vec<_>, Vec<_>) =
        project.synth().applied_ids().into_iter().partition(|id| id.starts_with("v1/Namespace/"));
    others.reverse();

    let off = project.set("helm.argocd.enabled", json!(false)).synth();
    assert_eq!(off.pruned_ids(), others);
    let index = off.index();
    assert_eq!(index["steps"], json!([{"action": "prune", "file": "prune.yaml"}]));
    let mut retained: Vec<String> = serde_json::from_value(index["retained"].clone()).unwrap();
    retained.sort_by(|a, b| b.cmp(a));
    assert_eq!(retained, namespaces);
}

#[test]
fn without_a_repository_only_the_root_application_is_pruned() {
    let project = Project::with_argocd(json!({"enabled": true}));
    let bundle = project.synth();
    assert_eq!(bundle.pruned_ids(), [ROOT_APPLICATION]);
    let skipped = &bundle.index()["skipped"];
    assert_eq!(skipped[0]["template"], "post-helm-argocd-gitops.yaml");
    assert_eq!(skipped[0]["off"][0], "ARGOCD_GITOPS_PATH");
}

#[test]
fn the_project_name_changes_labels_but_not_ids() {
    let project = Project::minimal_example();
    let ids = project.synth().applied_ids();
    std::fs::remove_dir_all(project.path("rendered")).unwrap();
    let renamed = project.set("project_name", json!("acme")).synth();
    assert_eq!(renamed.applied_ids(), ids);
    let role = renamed.object("rbac.authorization.k8s.io/v1/Role/gco-jobs/gco-argocd-read");
    assert_eq!(
        role["metadata"]["labels"],
        json!({"project": "acme", "gco.io/argocd-enabled": "true"})
    );
}

#[test]
fn tenancy_names_reach_every_part_of_the_fence() {
    let project = Project::minimal_example();
    project.set(
        "helmsynth.tenancy",
        json!({
            "project": "teams", "root_application": "root", "namespaces": ["red", "123"],
            "extra_resources": {"example.com": ["widgets"]},
        }),
    );
    let bundle = project.synth();
    assert_eq!(
        bundle.values("argocd")["configs"]["clusterCredentials"]["in-cluster"]["namespaces"],
        "red,123"
    );
    let destination =
        |namespace| json!({"server": "https://kubernetes.default.svc", "namespace": namespace});
    let root = bundle.object("argoproj.io/v1alpha1/Application/argocd/root");
    assert_eq!(root["spec"]["project"], "teams");
    assert_eq!(root["spec"]["destination"], destination("red"));
    let teams = bundle.object("argoproj.io/v1alpha1/AppProject/argocd/teams");
    assert_eq!(teams["spec"]["destinations"], json!([destination("red"), destination("123")]));
    for namespace in ["red", "123"] {
        let labels = &bundle.object(&format!("v1/Namespace//{namespace}"))["metadata"]["labels"];
        assert_eq!(labels["pod-security.kubernetes.io/enforce"], "baseline");
        let role = bundle
            .object(&format!("rbac.authorization.k8s.io/v1/Role/{namespace}/gco-argocd-deploy"));
        let extra = role["rules"].as_array().unwrap().last().unwrap();
        assert_eq!(
            [&extra["apiGroups"], &extra["resources"]],
            [&json!(["example.com"]), &json!(["widgets"])]
        );
    }
    assert!(project.rendered().files().all(|(_, text)| !text.contains("gco-jobs")));
}

#[test]
fn tenancy_cannot_open_the_fence() {
    for (key, value) in [
        ("namespaces", json!([])),
        ("namespaces", json!(["gco-system"])),
        ("namespaces", json!(["argocd"])),
        ("namespaces", json!(["kube-public"])),
        ("namespaces", json!(["*"])),
        ("namespaces", json!(["a,kube-system"])),
        ("namespaces", json!(["a", "a"])),
        ("platform_namespace", json!("gco-jobs")),
        ("extra_resources", json!({"*": ["widgets"]})),
        ("extra_resources", json!({"apps": ["*"]})),
        ("extra_resources", json!({"rbac.authorization.k8s.io": ["roles"]})),
        ("extra_resources", json!({"rbac.authorization.k8s.io": ["rolebindings"]})),
        ("extra_resources", json!({"networking.k8s.io": ["networkpolicies"]})),
        ("extra_resources", json!({"": ["resourcequotas"]})),
        ("extra_resources", json!({"core": ["limitranges"]})),
        ("extra_resources", json!({"": ["namespaces"]})),
    ] {
        let outcome =
            Project::of_regions().set("helmsynth.tenancy", json!({key: value})).run(&["validate"]);
        assert_eq!(outcome.code, 2, "{key}: {value}");
        outcome.stderr_has(&["helmsynth.tenancy."]);
    }
}

#[test]
fn a_users_namespace_replaces_the_built_in_one() {
    let project = Project::minimal_example();
    project
        .template("10-jobs.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: gco-jobs}\n");
    let bundle = project.synth_with(&["--strict"]);
    assert_eq!(
        bundle.applied_ids()[..2],
        ["v1/Namespace//gco-inference", "v1/Namespace//gco-jobs"]
    );
    assert_eq!(bundle.object("v1/Namespace//gco-jobs")["metadata"], json!({"name": "gco-jobs"}));
}

#[test]
fn a_value_that_a_derived_one_replaces_is_refused_unless_allowed() {
    let project = Project::minimal_example();
    project.set(
        "helmsynth.releases.argocd.values",
        json!({"createClusterRoles": true, "dex": {"enabled": true}}),
    );
    project.run(&["validate"]).fails_with(&["createClusterRoles"]);
    project.set("helmsynth.allow", json!([{"code": "derived-value-wins"}]));
    let values = project.synth().values("argocd");
    assert_eq!([&values["createClusterRoles"], &values["dex"]["enabled"]], [false, true]);
}

/// The chart ignores unknown keys in silence.
#[test]
#[ignore = "needs ../shared"]
fn the_real_chart_knows_every_key_of_our_values() {
    let defaults = fs::read(shared_path("real-world/argo-cd/default-values.json")).unwrap();
    let defaults: Value = serde_json::from_slice(&defaults).unwrap();
    let project = Project::minimal_example();
    for autoscaling in [false, true] {
        project.set("helm.argocd.repo_server.autoscaling.enabled", json!(autoscaling));
        let values = project.synth().values("argocd");
        assert_eq!(unknown_keys(&values, &defaults, ""), [""; 0]);
    }
    let misspelt = json!({"applicationSet": {"enabled": false}});
    assert_eq!(unknown_keys(&misspelt, &defaults, ""), ["/applicationSet/enabled"]);
}

fn unknown_keys(ours: &Value, defaults: &Value, pointer: &str) -> Vec<String> {
    let free_form = *defaults == json!({}) || ["/configs/cm", "/configs/params"].contains(&pointer);
    let entries = ours.as_object().filter(|_| !free_form).into_iter().flatten();
    entries
        .flat_map(|(key, value)| {
            let pointer = format!("{pointer}/{key}");
            match defaults.get(key) {
                Some(default) => unknown_keys(value, default, &pointer),
                None => vec![pointer],
            }
        })
        .collect()
}
