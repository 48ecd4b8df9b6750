//! What needs no Argo CD: the files, and the refusals.

use serde_json::{Value, json};

use super::changes;
use crate::charts::{Shop, config_map, widget_crd};
use crate::support::builders::object;
use crate::support::{Project, REGION, shared_path};

const ROOT: &str = "rendered/argocd-root.yaml";

fn settings() -> Value {
    json!({"repo_url": "https://git.example.com/a.git", "path": "./rendered/"})
}

fn project() -> Project {
    let project = Project::of_regions();
    project.set("helmsynth.deliver.argocd", settings());
    project
}

#[test]
fn check_covers_the_new_files_and_they_leave_with_the_setting() {
    let project = project();
    project.regions(&[REGION, "us-east-1"]).synth();
    let application = project.bundle(REGION).documents("argocd/pre-helm.yaml").remove(0);
    assert_eq!(application["spec"]["source"]["path"], "rendered/eu-west-1/pre-helm");
    assert_eq!(application["spec"]["destination"], json!({"name": "gco-eu-west-1"}));
    for file in
        [ROOT, "rendered/eu-west-1/argocd/post-helm.yaml", "rendered/eu-west-1/pre-helm/.keep"]
    {
        project.write(file, project.read(file) + "# more\n");
        project.run(&["check"]).exits(1).stdout_has(&[file]);
        project.synth();
    }
    project.regions(&[REGION]).set("helmsynth.deliver.argocd.mode", json!("in-cluster")).synth();
    assert!(!project.has(ROOT) && !project.has("rendered/us-east-1"));
    assert!(project.has("rendered/eu-west-1/argocd-root.yaml"));

    project.set("helmsynth.deliver", Value::Null);
    assert_eq!(changes(&project), ["updated deliver"]);
    project.synth();
    let plain = Project::of_regions();
    plain.synth();
    assert_eq!(project.rendered(), plain.rendered());
    project.write(ROOT, "mine").set("helmsynth.deliver", json!({"argocd": settings()}));
    project.run(&["synth"]).fails_with(&["refusing to overwrite"]);
}

#[test]
fn an_application_sees_a_commit_before_its_new_settings() {
    for (key, value) in [
        (
            "helmsynth.manifests.a.application",
            json!({"spec": {"syncPolicy": {"syncOptions": ["Prune=false"]}}}),
        ),
        ("helmsynth.manifests.a.application", json!({"metadata": {"name": "other"}})),
        ("helmsynth.deliver", Value::Null),
    ] {
        let (project, map) = (project(), |name| object("v1", "ConfigMap", "default", name));
        project.write("a.yaml", map("stays") + &map("goes"));
        project.set("helmsynth.manifests.a", json!({"path": "a.yaml"})).synth();
        let said = changes(project.write("a.yaml", map("stays")).set(key, value));
        assert!(said[0] == "deleted ConfigMap/goes" && said.len() == 2, "{said:?}");
    }
}

#[test]
fn names_fit_and_stay_apart() {
    let project = project();
    let long = "a".repeat(60);
    project
        .regions(&[&format!("{long}1"), &format!("{long}2")])
        .set("project_name", json!("My_Shop"));
    project.run(&["synth"]).succeeds();
    let name = |digit| {
        let application =
            project.bundle(&format!("{long}{digit}")).documents("argocd/pre-helm.yaml").remove(0);
        application["metadata"]["name"].as_str().unwrap().to_owned()
    };
    assert!(name(1) != name(2) && name(1).len() == 63 && name(1).starts_with("my-shop-a"));
}

#[test]
fn what_argocd_cannot_deploy_is_refused() {
    let refused = |change: &dyn Fn(&Project), causes: &[&str]| {
        let project = project();
        project
            .regions(&[REGION, "us-east-1"])
            .write("group.yaml", object("v1", "ConfigMap", "default", "a"));
        change(&project);
        project.run(&["synth"]).fails_with(causes);
        assert!(!project.has("rendered"));
    };
    let setting = |key: &'static str, value: Value| {
        move |project: &Project| _ = project.set(key, value.clone())
    };
    let group = |application| {
        setting("helmsynth.manifests.a", json!({"path": "group.yaml", "application": application}))
    };
    refused(
        &|project| {
            _ = project.inputs("tokens: {PIN: {deferred: true}}").probe("a.yaml", "  pin: {{PIN}}")
        },
        &["`PIN` is deferred", "a.yaml:5", "ExternalSecret", "SealedSecret", "context file"],
    );
    refused(&|project| _ = project.charts(&[("app", "")]), &["helmsynth lock"]);
    refused(
        &|project| {
            _ = project
                .set("helmsynth.deliver.argocd.mode", json!("in-cluster"))
                .set("helm.argocd.enabled", json!(true))
        },
        &["the fenced Argo CD"],
    );
    refused(&setting("helmsynth.deliver.argocd.path", json!("../a")), &["inside the repository"]);
    refused(
        &setting("helmsynth.deliver.argocd.destination", json!("one")),
        &["several clusters have the destination"],
    );
    let overrides = json!([{"regions": ["us-*"], "context": {"helmsynth": {"deliver": {"argocd": {"revision": "next"}}}}}]);
    refused(&setting("helmsynth.overrides", overrides), &["revision` cannot be set"]);
    refused(
        &group(json!({"metadata": {"name": "same"}})),
        &["several clusters have an Application named `same`"],
    );
    refused(&group(json!({"metadata": {"finalizers": []}})), &["unknown key"]);
    refused(
        &|project| {
            group(json!({}))(project);
            project.template("a.yaml", &project.read("group.yaml"));
        },
        &["would belong to two Applications"],
    );
}

#[test]
#[ignore = "needs Helm and the shared files"]
fn every_application_is_valid_by_argocds_own_crd() {
    let shop = Shop::new();
    let files =
        [("crds/a.yaml", &*widget_crd(&["size"])), ("templates/a.yaml", &config_map("a", ""))];
    shop.publish("app", "1.0.0", &files).publish("oci", "1.0.0", &[]);
    let application = "hydrate: false, application: {metadata: {name: 'x-{{REGION}}'}, spec: {syncPolicy: {syncOptions: [Prune=true]}}}";
    shop.catalog(&[("app", "1.0.0", "crds: apply, hydrate: false"), ("oci", "1.0.0", application)]);
    shop.set("helmsynth.releases.oci.repo_url", json!(shop.repo.oci_url()));
    shop.set("helmsynth.deliver.argocd", settings());
    let bundle = shop.lock().synth();
    let spec =
        |file: &str| bundle.documents(&format!("argocd/{file}.yaml")).remove(0)["spec"].take();
    assert_eq!(spec("release.app")["source"]["helm"]["skipCrds"], true);
    assert_eq!(spec("release.oci")["source"]["repoURL"], shop.repo.oci_url()["oci://".len()..]);
    let options = json!(["ServerSideApply=true", "CreateNamespace=true", "Prune=true"]);
    assert_eq!(spec("release.oci")["syncPolicy"]["syncOptions"], options);

    let judge = Project::of_regions();
    judge.set("helmsynth.crds", json!([shared_path("real-world/argo-cd/crds.yaml")]));
    judge.set(
        "helmsynth.templates",
        json!([shop.path("rendered/eu-west-1/argocd"), shop.path(ROOT)]),
    );
    judge.set("helmsynth.allow", json!([{"code": "misnamed-template"}]));
    let summary = judge.run(&["validate", "--format", "json"]).succeeds().json();
    assert_eq!((&summary["objects"], &summary["unchecked"]), (&json!(6), &json!({})));
}
