//! `lint`: a tenant's manifests against the fence.

use serde_json::{Value, json};

use crate::support::{Cluster, Outcome, Project, REGION, shared_path};

/// Argo CD on, syncing `clusters/{region}`; tests put the checkout in `repo`.
fn project() -> Project {
    let gitops = json!({"repo_url": "https://example.com/a.git", "path": "clusters/{region}"});
    Project::with_argocd(json!({"enabled": true, "gitops": gitops}))
}

fn manifest(version: &str, kind: &str, namespace: &str) -> String {
    format!(
        "---\napiVersion: {version}\nkind: {kind}\nmetadata: {{name: a, namespace: {namespace:?}}}\n"
    )
}

fn lint_piped(project: &Project, text: &str) -> Outcome {
    Outcome::with_input(&mut project.command(&["lint", "-", "--format", "json"]), text)
}

fn resources(outcome: &Outcome) -> Vec<Value> {
    outcome.json()["regions"][REGION]["resources"].as_array().unwrap().clone()
}

#[test]
fn each_refusal_names_the_place_the_rule_and_the_way_out() {
    for (version, kind, namespace, rule, way_out) in [
        ("v1", "Secret", "gco-system", "not a destination", "use gco-jobs or gco-inference"),
        ("v1", "Namespace", "gco-jobs", "cluster-scoped", "platform's templates"),
        ("v1", "ResourceQuota", "", "blacklist", "platform's templates"),
        ("example.com/v1", "Policy", "", "deploy Role", "\"example.com\": [\"policies\"]"),
        ("batch/v1beta1", "CronJob", "", "removed", "use `batch/v1`"),
    ] {
        let project = project();
        let text = manifest("v1", "ConfigMap", "") + &manifest(version, kind, namespace);
        project.write("repo/clusters/eu-west-1/a.yaml", text);
        let wanted = ["eu-west-1/a.yaml:7", rule, way_out, "1 allowed, 1 forbidden"];
        project.run(&["lint", "repo"]).exits(1).stdout_has(&wanted);
    }
}

#[test]
fn a_folder_is_read_as_argo_cd_reads_it_and_a_missing_one_fails_its_region() {
    let project = project();
    let forbidden = manifest("v1", "Namespace", "");
    let metadata =
        json!({"generateName": "b-", "annotations": {"argocd.argoproj.io/hook": "Sync"}});
    let hook = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata});
    project
        .regions(&[REGION, "us-east-1"])
        .write("repo/clusters/eu-west-1/a.yml", manifest("v1", "Service", "gco-inference"))
        .write_json("repo/clusters/eu-west-1/b.json", &hook)
        .write("repo/clusters/eu-west-1/c.txt", &forbidden)
        .write("repo/clusters/eu-west-1/below/d.yaml", &forbidden);
    project.run(&["lint", "repo", "--region", REGION, "--strict"]).succeeds();

    let outcome = project.run(&["lint", "repo", "--format", "json"]).exits(1);
    let ids: Vec<Value> = resources(&outcome).iter().map(|found| found["id"].clone()).collect();
    assert_eq!(ids, ["v1/Service/gco-inference/a", "batch/v1/Job/gco-jobs/b-"]);
    let regions = &outcome.json()["regions"];
    assert_eq!(regions[REGION]["summary"], json!({"allowed": 2, "forbidden": 0}));
    assert_eq!([&regions[REGION]["success"], &regions["us-east-1"]["success"]], [true, false]);
    outcome.stdout_has(&["us-east-1 does not exist"]);
}

#[test]
fn what_cannot_be_judged_is_an_error() {
    for (file, text, wanted) in [
        ("kustomization.yaml", "resources: []", "| helmsynth lint -"),
        ("Chart.yaml", "name: a", "| helmsynth lint -"),
        ("a.yaml", "apiVersion: v1\nkind: Pod\nmetadata: [", "a.yaml:"),
    ] {
        let project = project();
        project.write(&format!("repo/clusters/eu-west-1/{file}"), text);
        project.run(&["lint", "repo"]).fails_with(&[wanted]);
    }
    project().run(&["lint", "nowhere"]).fails_with(&["nowhere is not a folder"]);
    lint_piped(&project(), "").exits(2);
    Project::of_regions().run(&["lint", "."]).fails_with(&["--enable argocd"]);
}

#[test]
fn the_verdict_follows_the_rendered_fence() {
    let project = project();
    let widget = manifest("example.com/v1", "Widget", "red");
    lint_piped(&project, &widget).exits(1).stdout_has(&["stdin:3", "not a destination"]);
    project.set("helmsynth.tenancy.namespaces", json!(["red"]));
    lint_piped(&project, &widget).exits(1).stdout_has(&["deploy Role"]);
    project.set("helmsynth.tenancy.extra_resources", json!({"example.com": ["widgets"]}));
    lint_piped(&project, &widget).succeeds();

    let access = project.synth().text("post-helm/post-helm-argocd-access.yaml");
    project.template("post-helm-argocd-access.yaml", &access.replace("widgets", "gadgets"));
    lint_piped(&project, &widget).exits(1).stdout_has(&["deploy Role"]);
}

#[test]
fn the_verdict_follows_argo_cds_values() {
    let (project, values) = (project(), "helmsynth.releases.argocd.values");
    let settings = |cm: Value| project.set(values, json!({"configs": {"cm": cm}}));
    let endpoints = manifest("v1", "Endpoints", "");
    project.set("helmsynth.tenancy.extra_resources", json!({"": ["endpoints"]}));
    lint_piped(settings(json!({"resource.exclusions": null})), &endpoints).succeeds();
    let elsewhere = "[{kinds: [Endpoints], clusters: ['https://other*']}]";
    lint_piped(settings(json!({"resource.exclusions": elsewhere})), &endpoints).succeeds();
    let only_apps = json!({"resource.inclusions": "[{apiGroups: ['app*']}]"});
    lint_piped(settings(only_apps), &manifest("apps/v1", "Deployment", "")).succeeds();
    lint_piped(&project, &manifest("v1", "Secret", "")).exits(1).stdout_has(&["inclusions"]);

    let params = json!({"reposerver.max.combined.directory.manifests.size": "1k"});
    project
        .set(values, json!({"configs": {"params": params}}))
        .write("repo/clusters/eu-west-1/a.yaml", "#".repeat(1001));
    project.run(&["lint", "repo"]).fails_with(&["the 1000 bytes"]);
}

#[test]
#[ignore = "needs ../shared"]
fn lint_drops_each_kind_that_the_real_chart_excludes() {
    let defaults = std::fs::read(shared_path("real-world/argo-cd/default-values.json")).unwrap();
    let defaults: Value = serde_json::from_slice(&defaults).unwrap();
    let parse = |text: &str| serde_yaml::from_str::<Value>(text).unwrap();
    let real = parse(defaults["configs"]["cm"]["resource.exclusions"].as_str().unwrap());
    let ours = parse(include_str!("../../../config/argocd-exclusions.yaml"));
    let mut real = real.as_array().unwrap().clone();
    real.retain(|entry| !ours["always"].as_array().unwrap().contains(entry));
    assert_eq!(ours["chart"], json!(real));
}

/// A CRD in the deploy list, and one in the same group that is not.
fn install_crds(cluster: &Cluster) {
    for (kind, plural, scope) in [
        ("Issuer", "issuers", "Namespaced"),
        ("ClusterIssuer", "clusterissuers", "Cluster"),
        ("CertificateRequest", "certificaterequests", "Namespaced"),
    ] {
        let schema = json!({"openAPIV3Schema": {"type": "object"}});
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.cert-manager.io")},
            "spec": {
                "group": "cert-manager.io", "scope": scope, "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        });
        cluster.apply(&crd.to_string());
    }
    cluster.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).succeeds();
}

#[test]
#[ignore = "needs ../shared and an API server"]
fn lint_agrees_with_what_the_controller_may_create() {
    let (project, cluster) = (project(), Cluster::start());
    install_crds(&cluster);
    let mut fence = project.synth().objects();
    fence.retain(|object| object["apiVersion"] != "argoproj.io/v1alpha1");
    cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": fence}).to_string());

    let listed = cluster.kubectl(&["api-resources", "--no-headers"]).succeeds().stdout;
    let (mut manifests, mut reviews) = (String::new(), Vec::new());
    for line in listed.lines() {
        let columns: Vec<&str> = line.split_whitespace().collect();
        let [plural, .., version, namespaced, kind] = columns[..] else { panic!("{line}") };
        // Anyone may ask the server about themselves, which stores nothing.
        if plural.starts_with("selfsubject") {
            continue;
        }
        for namespace in ["gco-jobs", "gco-inference", "default"] {
            manifests += &manifest(version, kind, namespace);
            let attributes = json!({
                "verb": "create", "resource": plural,
                "group": version.split_once('/').map_or("", |(group, _)| group),
                "namespace": if namespaced == "true" { namespace } else { "" },
            });
            reviews.push(json!({
                "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
                "spec": {
                    "user": "system:serviceaccount:argocd:argocd-application-controller",
                    "groups": ["system:authenticated", "system:serviceaccounts", "system:serviceaccounts:argocd"],
                    "resourceAttributes": attributes,
                },
            }));
        }
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": reviews}).to_string();
    let create = ["create", "--validate=false", "-f", "-", "-o", "jsonpath={.status.allowed} "];
    let answers = cluster.kubectl_with_input(&create, &list).succeeds().stdout;
    let answers: Vec<&str> = answers.split_whitespace().collect();

    let verdicts = resources(&lint_piped(&project, &manifests).exits(1));
    assert_eq!(verdicts.len(), answers.len());
    for (verdict, answer) in verdicts.iter().zip(&answers) {
        assert_eq!(verdict["status"] == "allowed", *answer == "true", "{verdict}");
    }
    let allowed = answers.iter().filter(|answer| **answer == "true").count();
    println!("{} kinds, {} verdicts, {allowed} allowed", answers.len() / 3, answers.len());
    // The deploy list's 14 built-in kinds and Issuer, in two namespaces.
    assert_eq!(allowed, 30);
}
