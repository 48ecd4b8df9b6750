//! Each cluster is checked against its own version of Kubernetes.

use serde_json::json;

use crate::support::{Outcome, Project};

/// An object named `a`. `kind` is `apiVersion/kind`.
fn object(kind: &str, body: &str) -> String {
    let (version, kind) = kind.rsplit_once('/').unwrap();
    format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a, namespace: a}}\n{body}\n")
}

fn pod(spec: &str) -> String {
    object("v1/Pod", &format!("spec: {{containers: [{{name: a, image: a}}], {spec}}}"))
}

fn device_class(version: &str) -> String {
    object(&format!("resource.k8s.io/{version}/DeviceClass"), "spec: {}")
}

fn project(version: &str, text: &str) -> Project {
    let project = Project::new();
    project.set("helmsynth.kube_version", json!(version)).template("a.yaml", text);
    project
}

fn validate(version: &str, text: &str) -> Outcome {
    project(version, text).run(&["validate"])
}

#[track_caller]
fn assert_clean(version: &str, text: &str) {
    project(version, text).run(&["validate", "--strict"]).succeeds();
}

/// The clusters `a-new`, `b-old` and `c-new`, which share the one template.
fn fleet(text: &str) -> Project {
    let cluster = |version| json!({"region": "us-east-1", "kube_version": version});
    let clusters =
        json!({"a-new": cluster("1.34"), "b-old": cluster("1.32"), "c-new": cluster("1.34")});
    let project = Project::empty();
    let settings = json!({"templates": ["a.yaml"], "clusters": clusters});
    project.write_json("cdk.json", &json!({"helmsynth": settings})).write("a.yaml", text);
    project
}

#[test]
fn a_kind_is_refused_before_its_first_release_and_after_its_last() {
    assert_clean("1.34", &device_class("v1"));
    validate("1.33", &device_class("v1")).fails_with(&[
        "Kubernetes 1.33 has no",
        "1.34 and later",
        "`kube_version`",
        "a.yaml:1:",
    ]);
    let old = object("flowcontrol.apiserver.k8s.io/v1beta3/FlowSchema", FLOW);
    assert_clean("1.31", &old);
    validate("1.32", &old).fails_with(&[
        "removed in Kubernetes 1.32 (it is in 1.31)",
        "use `flowcontrol.apiserver.k8s.io/v1`",
    ]);
}

const FLOW: &str = "spec: {priorityLevelConfiguration: {name: a}}";

#[test]
fn a_field_is_refused_before_its_first_release_and_after_its_last() {
    assert_clean("1.34", &pod("hostnameOverride: a"));
    validate("1.33", &pod("hostnameOverride: a"))
        .fails_with(&["`spec.hostnameOverride`", "1.34 and later"])
        .never_says("did you mean");
    let brief = pod("workloadRef: {name: a, podGroup: a}");
    assert_clean("1.35", &brief);
    for version in ["1.36", "1.99"] {
        validate(version, &brief).fails_with(&["`spec.workloadRef`", "is in 1.35; remove it"]);
    }
}

#[test]
fn a_field_that_a_later_release_publishes_as_required_is_missed_once() {
    let outcome = validate("1.37", &object("apps/v1/Deployment", "")).fails_with(&["`spec`"]);
    assert_eq!(outcome.stderr.matches("is missing").count(), 1, "{outcome}");
}

#[test]
fn a_newer_api_never_gets_the_advice_to_go_back() {
    for kind in [
        "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy",
        "coordination.k8s.io/v1/LeaseCandidate",
    ] {
        let project = Project::new();
        project.template("a.yaml", &object(kind, ""));
        project.run(&["validate"]).fails_with(&["1.34 has no", "kube_version"]).never_says("beta");
    }
}

#[test]
fn an_api_that_is_off_by_default_is_a_warning() {
    let project = Project::new();
    project.template("a.yaml", &device_class("v1beta1")).validate().warns(&["api-off-by-default"]);
    project.set("helmsynth.kube_version", json!("1.34"));
    project.run(&["validate"]).warns(&["api-off-by-default", "use `resource.k8s.io/v1`"]);
    project.set("helmsynth.allow", json!([{"code": "api-off-by-default", "id": "*"}]));
    project.run(&["validate", "--strict"]).succeeds();
}

#[test]
fn beyond_the_schemas_only_what_is_unknown_is_a_warning() {
    assert_clean("1.99", &pod(""));
    validate("1.99", &pod("novelty: 1")).warns(&["newer-kubernetes", "`spec.novelty`"]);
    validate("1.99", &pod("initContainers: [{name: b, image: b, envFrom: [{vaultRef: {}}]}]"))
        .warns(&["vaultRef"]);
    validate("1.99", &object("apps/v2/Deployment", "")).warns(&["newer-kubernetes", "apps/v2"]);
    validate("1.99", &pod("hostNetwork: 1")).fails_with(&["must be a boolean"]);
    validate("1.99", &object("batch/v1beta1/CronJob", "")).fails_with(&["removed"]);
}

#[test]
fn a_version_before_the_schemas_is_an_error() {
    validate("1.30", &pod("")).fails_with(&["`helmsynth.kube_version`", "older than 1.31"]);
    let project = fleet(&pod(""));
    project
        .run(&["validate", "-c", "helmsynth.clusters.b-old.kube_version=1.9"])
        .fails_with(&["b-old.kube_version", "older than 1.31"]);
    project.run(&["validate", "--kube-version", "1.30"]).fails_with(&["older than 1.31"]);
    project.run(&["validate", "--kube-version", "next"]).fails_with(&["such as 1.33"]);
}

#[test]
fn clusters_that_share_an_object_do_not_share_its_verdict() {
    let project = fleet(&pod("hostnameOverride: a"));
    project.run(&["validate"]).fails_with(&["1.32 lacks", "b-old"]).never_says("-new");
    project.run(&["validate", "--cluster", "*-new"]).succeeds();
}

#[test]
fn the_flag_tries_a_version_on_every_cluster_and_writes_nothing() {
    let project = fleet(&pod("hostnameOverride: a"));
    project.run(&["validate", "--kube-version", "v1.35.2", "--strict"]).succeeds();
    project
        .run(&["validate", "--kube-version", "1.33", "--cluster", "a-new"])
        .fails_with(&["1.33 lacks"]);
    assert!(!project.has("rendered"));
    project.run(&["synth", "--kube-version", "1.35"]).fails_with(&["--kube-version"]);
}

#[test]
fn diff_shows_a_change_of_version() {
    let project = project("1.33", &pod(""));
    project.synth();
    project.set("helmsynth.kube_version", json!("1.35"));
    project.run(&["diff"]).stdout_has(&["kube_version", "1.33", "1.35"]);
}

#[test]
fn a_removed_id_must_be_in_an_api_that_can_delete_it() {
    let removing = |version, id: &str| {
        project(version, &pod("")).set("helmsynth.removed", json!([id])).run(&["validate"])
    };
    let old = "flowcontrol.apiserver.k8s.io/v1beta3/FlowSchema//a";
    removing("1.31", old).succeeds();
    removing("1.32", old).fails_with(&["use `flowcontrol.apiserver.k8s.io/v1`", "cdk.json"]);
    removing("1.36", "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy//a").succeeds();
}

#[test]
fn lint_goes_by_the_version() {
    let gitops = json!({"repo_url": "https://example.com/a.git", "path": "a"});
    let project = Project::with_argocd(json!({"enabled": true, "gitops": gitops}));
    let lint = |version| {
        project.set("helmsynth.kube_version", json!(version));
        let claim = object("resource.k8s.io/v1/ResourceClaim", "spec: {}");
        Outcome::with_input(&mut project.command(&["lint", "-"]), &claim)
    };
    lint("1.33").exits(1).stdout_has(&["1.34 and later"]);
    lint("1.34").never_says("1.34 and later");
}

#[test]
#[cfg(unix)]
#[ignore = "needs Helm"]
fn a_chart_is_told_of_its_clusters_apis_and_checked_against_them() {
    let asks = "{{ if .Capabilities.APIVersions.Has \"resource.k8s.io/v1/DeviceClass\" }}";
    let template = format!("{asks}\n{}{{{{ end }}}}", device_class("v1"));
    let shop = crate::charts::Shop::with(&[("templates/a.yaml", &template)], "");
    for (version, objects) in [("1.34", 1), ("1.33", 0)] {
        shop.set("helmsynth.kube_version", json!(version));
        assert_eq!(shop.shown("app").len(), objects, "{version}");
    }

    let shop = crate::charts::Shop::with(&[("templates/a.yaml", &device_class("v1"))], "");
    shop.run(&["validate"]).succeeds();
    shop.run(&["validate", "--kube-version", "1.33"]).fails_with(&["`app`", "1.34 and later"]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs kube-apiserver"]
fn the_apis_that_pass_are_those_that_the_server_serves() {
    use std::collections::BTreeSet;

    use crate::support::{Cluster, repo_path};

    let table = std::fs::read_to_string(repo_path("src/kube/table/kinds.txt")).unwrap();
    let name = |line: &str| line.split(' ').take(2).collect::<Vec<_>>().join("/");
    let known: BTreeSet<String> = table.lines().skip(1).map(name).collect();
    let project = Project::new();
    for (position, kind) in known.iter().enumerate() {
        let text = object(kind, "").replace("name: a", &format!("name: a{position}"));
        project.template(&format!("{position}.yaml"), &text);
    }
    for version in ["1.31", "1.32", "1.33", "1.34"] {
        let cluster = Cluster::emulating(version);
        let get = |path: &str| cluster.kubectl(&["get", "--raw", path]).succeeds().json();
        let mut paths = vec!["/api/v1".to_owned()];
        for group in get("/apis")["groups"].as_array().unwrap() {
            let versions = group["versions"].as_array().unwrap().iter();
            paths.extend(
                versions
                    .map(|version| format!("/apis/{}", version["groupVersion"].as_str().unwrap())),
            );
        }
        let mut served = BTreeSet::new();
        for list in paths.iter().map(|path| get(path)) {
            let api = list["groupVersion"].as_str().unwrap();
            let all = list["resources"].as_array().unwrap().iter();
            let whole = all.filter(|resource| !resource["name"].as_str().unwrap().contains('/'));
            served.extend(
                whole.map(|resource| format!("{api}/{}", resource["kind"].as_str().unwrap())),
            );
        }

        // A real 1.31 serves these, but a later server that emulates it does not.
        if version == "1.31" {
            let kinds = ["FlowSchema", "PriorityLevelConfiguration"];
            served.extend(kinds.map(|kind| format!("flowcontrol.apiserver.k8s.io/v1beta3/{kind}")));
        }

        // Many of these objects lack fields. Only a fault at `apiVersion` is about the API.
        let report =
            project.run(&["validate", "--kube-version", version, "--format", "json"]).json();
        let faults = report["diagnostics"].as_array().unwrap();
        let passes = |(position, _): &(usize, &String)| {
            let file = format!("templates/{position}.yaml");
            !faults.iter().any(|fault| fault["file"] == file && fault["line"] == 1)
        };
        let passed: BTreeSet<String> =
            known.iter().enumerate().filter(passes).map(|(_, kind)| kind.clone()).collect();
        let disputed: Vec<_> = passed.symmetric_difference(&served).collect();
        assert!(disputed.is_empty(), "{version}: {disputed:?}");
    }
}

#[test]
fn a_services_name_may_start_with_a_digit_from_1_36() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: 3scale, namespace: default}, \
                   spec: {ports: [{port: 80}]}}";
    validate("1.35", service).fails_with(&["start with a letter"]);
    validate("1.36", service).succeeds();
}
