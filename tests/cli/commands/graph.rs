//! `graph`.

use crate::support::builders::{each, object};
use crate::support::{Project, REGION};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// RBAC names may hold nearly any character.
const AWKWARD: &str = r#"a"b\N&amp;<i>]#1;"#;

fn project() -> Project {
    let manifests = [
        object("v1", "Namespace", "", "web"),
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "apps.example.com"),
        "spec: {group: example.com, scope: Namespaced, names: {kind: App, plural: apps}, \
         versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}\n"
            .into(),
        object("v1", "ServiceAccount", "default", "account"),
        object("v1", "ConfigMap", "default", "settings"),
        object("v1", "Secret", "default", "keys"),
        object(RBAC, "Role", "web", AWKWARD),
        object(RBAC, "RoleBinding", "web", "binding"),
        format!(
            "roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: '{AWKWARD}'}}\n"
        ),
        object("example.com/v1", "App", "default", "app"),
        "spec: {serviceAccountName: account, \
         volumes: [{configMap: {name: settings}}, {secret: {secretName: keys}}]}\n"
            .into(),
    ];
    let project = Project::of_regions();
    project.template("all.yaml", &manifests.concat()).charts(&[("api", "needs: [db]"), ("db", "")]);
    project
}

#[test]
fn each_kind_of_dependency_is_an_edge() {
    let report = project().run(&["graph", "--format", "json"]).succeeds().json();
    let graph = &report["regions"][REGION];
    assert_eq!(
        each(graph["steps"].as_array().unwrap(), "name"),
        ["apply pre-helm/all.yaml", "helm db 1.0.0", "helm api 1.0.0", "prune prune.yaml"]
    );
    let edges = graph["edges"].as_array().unwrap().iter().map(|edge| {
        let name = |key: &str| edge[key].as_str().unwrap().rsplit('/').next().unwrap();
        ["from", "relation", "to"].map(name)
    });
    assert_eq!(
        edges.collect::<Vec<_>>(),
        [
            ["app", "crd", "apps.example.com"],
            ["app", "config-map", "settings"],
            ["app", "secret", "keys"],
            ["app", "service-account", "account"],
            [AWKWARD, "namespace", "web"],
            ["binding", "role", AWKWARD],
            ["binding", "namespace", "web"],
            ["api", "needs", "db"],
        ]
    );
}

#[test]
fn mermaid_gets_entities_for_all_that_could_end_a_label() {
    project().run(&["graph", "--format", "mermaid"]).succeeds().stdout_has(&[
        "flowchart LR\n",
        "/Role/web/a#34;b#92;N#38;amp#59;#60;i#62;#93;#35;1#59;\"]\n",
        "r0s2n0 -->|needs| r0s1n0\n",
    ]);
}

#[test]
fn dot_gets_quotes_backslashes_and_entities_escaped() {
    project().run(&["graph"]).succeeds().stdout_has(&[
        "digraph helmsynth {\n",
        r#"/Role/web/a\"b\\N&amp;amp;<i>]#1;"];"#,
        "r0s2n0 -> r0s1n0 [label=\"needs\"",
    ]);
}
