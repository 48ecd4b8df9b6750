//! The gate and the checks see what the deploy would do.

use serde_json::json;

use super::{allow, commit, gate};
use crate::charts::{Shop, WIDGET, widget_crd};
use crate::support::{Cluster, Project, use_fake_helm};

#[test]
fn the_gate_refuses_a_changed_release_that_it_did_not_open() {
    let project = Project::new();
    project
        .charts(&[("web", "")])
        .run(&["synth"])
        .stdout_has(&["Not opened, so not checked: 1 release"]);
    commit(&project);
    gate(&project).succeeds();
    project.set("helmsynth.releases.web.version", json!("2.0.0"));
    gate(&project).fails_with(&["unopened-chart", "helmsynth lock"]);
    allow(&project, "unopened-chart");
    gate(&project).succeeds();
}

#[test]
fn the_crds_folder_of_an_opened_chart_is_applied() {
    use_fake_helm();
    let shop =
        Shop::with(&[("crds/a.yaml", &widget_crd(&["size"])), ("templates/a.yaml", WIDGET)], "");
    let crd = "apiextensions.k8s.io/v1/CustomResourceDefinition//widgets.example.com";
    assert_eq!(shop.synth_with(&["--strict"]).applied_ids(), [crd]);

    shop.set("helmsynth.releases.app.crds", json!("install"));
    assert_eq!(shop.synth().applied_ids(), [""; 0]);
    shop.set("helmsynth.releases.app", json!({}));
    shop.run(&["diff"]).succeeds().stdout_has(&["widgets.example.com"]);
}

fn pod(container: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a, namespace: default}},\n\
         spec: {{containers: [{{name: a, image: a, {container} }}], {spec} }} }}\n"
    )
}

#[test]
#[ignore = "needs Helm"]
fn an_unknown_field_in_a_charts_object_is_refused() {
    let text = pod("securityContext: {{ toJson .Values.security }}", "");
    let files = [("templates/a.yaml", &*text), ("values.yaml", "security: {}")];
    let shop = Shop::with(&files, "values: {security: {readOnlyRootFileSystem: true}}");
    shop.validate().fails_with(&["readOnlyRootFileSystem", "`readOnlyRootFilesystem`"]);
}

/// Objects that Kubernetes 1.31 refuses and 1.34 takes.
fn too_new_for_1_31() -> [String; 4] {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: a, namespace: default}, \
                   spec: {ports: [{port: 80}], trafficDistribution: PreferSameZone}}";
    [
        pod("env: [{name: 'Logging:Level', value: a}]", ""),
        pod("lifecycle: {preStop: {sleep: {seconds: 0}}}", ""),
        pod("", "dnsConfig: {searches: ['.']}"),
        service.to_owned(),
    ]
}

fn validates(object: &str, version: &str) -> bool {
    let project = Project::new();
    project.template("a.yaml", object).set("helmsynth.kube_version", json!(version));
    project.validate().code == 0
}

const NULL_LIMIT: &str = "resources: {requests: {cpu: 50m}, limits: {cpu: null}}";

#[test]
fn values_are_judged_for_the_clusters_version() {
    for object in too_new_for_1_31() {
        assert_eq!(
            ["1.31", "1.34"].map(|version| validates(&object, version)),
            [false, true],
            "{object}"
        );
    }
    let policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a, namespace: default}, \
                  spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 10.1.2.3/16}}]}]}}";
    assert_eq!(["1.35", "1.36"].map(|version| validates(policy, version)), [true, false]);
    assert!(!validates(&pod(NULL_LIMIT, ""), "1.34"));
}

#[test]
#[ignore = "needs an API server"]
fn real_servers_judge_those_values_alike() {
    for (cluster, is_taken) in [(Cluster::emulating("1.31"), false), (Cluster::start(), true)] {
        cluster.apply(
            "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}",
        );
        let takes = |object: &str| {
            cluster.kubectl_with_input(&["create", "--dry-run=server", "-f", "-"], object).code == 0
        };
        for object in too_new_for_1_31() {
            assert_eq!(takes(&object), is_taken, "{object}");
        }
        assert!(!takes(&pod(NULL_LIMIT, "")));
    }
}

#[test]
fn diff_ignore_does_not_hide_a_replacement() {
    let project = Project::new();
    let job = |image: &str| {
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": image}]});
        let metadata = json!({"name": "a", "namespace": "default"});
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": pod}}})
    };
    project.set("helmsynth.diff_ignore", json!([{"id": "*", "path": "/spec/template"}]));
    project.template("a.yaml", &job("a:1").to_string()).synth();
    commit(&project);
    project.template("a.yaml", &job("a:2").to_string());
    gate(&project).exits(1).stdout_has(&["replaced"]);
}
