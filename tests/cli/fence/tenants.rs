//! Tenant namespaces that come while Argo CD runs, and those with awkward names.

use serde_json::{Value, json};

use crate::support::{ArgoCd, Bundle, ChartRepo, Cluster, GitRepo, Project, Rights};

const NAMESPACES: &str = "helmsynth.tenancy.namespaces";
const ROLES: &str = "pre-helm/zz-argocd-roles.yaml";
const ROOT: &str = "gco-gitops-root";

/// Each step's file.
fn files(bundle: &Bundle) -> Vec<Value> {
    bundle.index()["steps"].as_array().unwrap().iter().map(|step| step["file"].clone()).collect()
}

fn kinds(bundle: &Bundle, file: &str) -> Vec<Value> {
    bundle.documents(file).iter().map(|object| object["kind"].clone()).collect()
}

#[test]
fn the_tenants_roles_come_after_the_namespaces_and_before_helm() {
    let project = Project::minimal_example();
    project.template("zzz.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: gco-jobs}}");
    let bundle = project.synth();
    assert_eq!(files(&bundle)[1..4], ["pre-helm/zzz.yaml", ROLES, "values/argocd.yaml"]);
    assert_eq!(kinds(&bundle, ROLES), ["Role", "RoleBinding"].repeat(4));
    assert_eq!(kinds(&bundle, "post-helm/post-helm-argocd-access.yaml"), ["AppProject"]);
}

#[test]
fn early_roles_follow_a_replaced_fence_and_spare_a_file_of_their_name() {
    let role = |name: &str, namespace: &str| {
        let metadata = json!({"name": name, "namespace": namespace});
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata})
    };
    let (ours, tenants, argos) = (role("a", "default"), role("b", "gco-jobs"), role("c", "argocd"));
    let project = Project::with_argocd(json!({"enabled": true}));
    project
        .template("zz-argocd-roles.yaml", &ours.to_string())
        .template("post-helm-argocd-access.yaml", &format!("{tenants}\n---\n{argos}"));
    let bundle = project.synth_with(&["--strict"]);
    assert_eq!(bundle.documents(ROLES), [ours, tenants]);
    assert_eq!(bundle.documents("post-helm/post-helm-argocd-access.yaml"), [argos]);
}

#[test]
fn a_lone_namespace_that_is_no_string_unquoted_gets_a_comma() {
    for name in ["123", "1e3", "0x1f", "no", "true", "null", "team", "1-2"] {
        let values =
            Project::minimal_example().set(NAMESPACES, json!([name])).synth().values("argocd");
        let comma = if ["team", "1-2"].contains(&name) { "" } else { "," };
        let registered = &values["configs"]["clusterCredentials"]["in-cluster"]["namespaces"];
        assert_eq!(*registered, format!("{name}{comma}"));
    }
}

fn config_map(namespace: &str) -> String {
    let metadata = json!({"name": "work", "namespace": namespace});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}).to_string()
}

#[test]
#[ignore = "needs an API server, Helm and Argo CD"]
fn argocd_syncs_a_lone_numeric_namespace_and_stays_synced_when_another_comes() {
    let (cluster, charts, tenants) =
        (Cluster::with_controllers(), ChartRepo::start(), GitRepo::new());
    let first = tenants.write("apps/first.json", &config_map("123")).commit();
    let gitops = json!({"repo_url": tenants.url(), "path": "apps", "sync_policy": "automated"});
    let project = Project::with_argocd(json!({"enabled": true, "gitops": gitops}));
    project.set("helmsynth.releases.argocd.repo_url", json!(charts.url()));
    cluster.deploy(&project.set(NAMESPACES, json!(["123"])).synth()).succeeds();
    let argocd = ArgoCd::start(&cluster, Rights::Fenced);
    argocd.await_synced(ROOT, &first);

    // As after a slow Helm step: Argo CD has long seen the namespace when the rest is applied.
    let bundle = project.set(NAMESPACES, json!(["123", "late"])).synth();
    let mut index = bundle.index();
    let steps = index["steps"].as_array_mut().unwrap();
    steps.truncate(steps.iter().position(|step| step["action"] == "helm").unwrap() + 1);
    // Without this key, a deploy does not prune what the steps lack.
    index.as_object_mut().unwrap().remove("retain");
    std::fs::write(bundle.dir.join("bundle.json"), index.to_string()).unwrap();
    cluster.deploy(&bundle).succeeds();
    let unchanged = tenants.commit();
    let status = argocd.await_status(ROOT, |status| status["sync"]["revision"] == *unchanged);
    assert!(ArgoCd::is_synced(&status), "{status:#}");

    cluster.deploy(&project.synth()).succeeds();
    argocd.await_synced(ROOT, &tenants.write("apps/second.json", &config_map("late")).commit());
    assert!(cluster.get("late", "configmap/work").is_some());
}

#[test]
#[ignore = "needs an API server, Helm and Argo CD"]
fn the_fenced_argocd_syncs_a_deployment_and_is_refused_a_role_and_another_namespace() {
    let (cluster, charts, tenants) =
        (Cluster::with_controllers(), ChartRepo::start(), GitRepo::new());
    let labels = json!({"app": "web"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"selector": {"matchLabels": labels}, "template": pod}});
    let first = tenants.write("apps/web.json", &deployment.to_string()).commit();
    let gitops = json!({"repo_url": tenants.url(), "path": "apps", "sync_policy": "automated"});
    let project = Project::with_argocd(json!({"enabled": true, "gitops": gitops}));
    project.set("helmsynth.releases.argocd.repo_url", json!(charts.url()));
    cluster.deploy(&project.synth()).succeeds();
    let argocd = ArgoCd::start(&cluster, Rights::Fenced);
    argocd.await_synced(ROOT, &first);
    assert!(cluster.get("gco-jobs", "deployment/web").is_some());

    let await_refusal =
        |words: &str| argocd.await_status(ROOT, |status| status.to_string().contains(words));
    tenants.write("apps/more.json", &config_map("default")).commit();
    await_refusal("is not managed");
    assert_eq!(cluster.get("default", "configmap/work"), None);

    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "more"}});
    tenants.write("apps/more.json", &role.to_string()).commit();
    await_refusal("Role is not permitted in project gco-tenants");
    assert_eq!(cluster.get("gco-jobs", "role/more"), None);

    // Behind Argo CD's own checks, the server refuses the account as well.
    let account = "--as=system:serviceaccount:argocd:argocd-application-controller";
    for (object, namespace) in [(role.to_string(), "gco-jobs"), (config_map("default"), "default")]
    {
        let create = ["create", account, "--namespace", namespace, "-f", "-"];
        cluster.kubectl_with_input(&create, &object).exits(1).stderr_has(&["Forbidden"]);
    }
}

/// The harness itself: the fence is what holds a fenced controller in.
#[test]
#[ignore = "needs an API server and Argo CD"]
fn an_unfenced_argocd_creates_and_prunes_a_namespace() {
    let (cluster, repository) = (Cluster::with_controllers(), GitRepo::new());
    let namespace =
        |name| format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}");
    let first = repository.write("a.yaml", &namespace("first")).commit();
    ArgoCd::install_crds(&cluster);
    let argocd = ArgoCd::start(&cluster, Rights::Admin);
    let server = "https://kubernetes.default.svc";
    let project = json!({"sourceRepos": ["*"], "destinations": [{"server": server, "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}]});
    let application = json!({"project": "all", "source": {"repoURL": repository.url(), "path": "."},
        "destination": {"server": server}, "syncPolicy": {"automated": {"prune": true}}});
    for (kind, spec) in [("AppProject", project), ("Application", application)] {
        let object = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "spec": spec,
            "metadata": {"name": "all", "namespace": "argocd"}});
        cluster.apply(&object.to_string());
    }
    argocd.await_synced("all", &first);
    assert!(cluster.get("", "namespace/first").is_some());
    argocd.await_synced("all", &repository.write("a.yaml", &namespace("second")).commit());
    assert_eq!(cluster.get("", "namespace/first"), None);
}
