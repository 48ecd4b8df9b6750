//! One empty cluster through every state of Argo CD, by `synth` and `helmsynth-deploy`.

use serde_json::{Value, json};

use crate::support::{ChartRepo, Cluster, Project};

const CONTROLLER: &str = "argocd-application-controller";
const SERVER: &str = "argocd-server";
const TENANTS: [&str; 2] = ["gco-jobs", "gco-inference"];
const ROOT: &str = "application/gco-gitops-root";
const REPO_SERVER: &str = "deployment/argocd-repo-server";
const AUTOSCALER: &str = "hpa/argocd-repo-server";

#[test]
#[ignore = "needs an API server and Helm"]
fn off_automated_manual_autoscaled_fixed_and_off_again() {
    let (cluster, charts) = (Cluster::start(), ChartRepo::start());
    let project = Project::minimal_example();
    project.set("helmsynth.releases.argocd.repo_url", json!(charts.url()));
    let deploy = |key: &str, value: Value| {
        let bundle = project.set(&format!("helm.argocd.{key}"), value).synth();
        cluster.deploy(&bundle).succeeds();
    };
    let spec = |object| cluster.get("argocd", object).expect(object)["spec"].take();

    // The prune list names kinds that this cluster has never heard of.
    deploy("enabled", json!(false));
    assert_eq!(cluster.get("", "namespace/gco-jobs"), None);

    deploy("enabled", json!(true));
    assert_eq!(spec(ROOT)["syncPolicy"], json!({"automated": {"selfHeal": true, "prune": false}}));
    assert_eq!(spec(ROOT)["source"]["path"], "clusters/eu-west-1");
    assert_the_fence_holds(&cluster);

    let first = cluster.get("argocd", ROOT);
    deploy("enabled", json!(true));
    assert_eq!(cluster.get("argocd", ROOT), first, "a second deploy changes nothing");

    project.set("helm.argocd.gitops.revision", json!("1234567"));
    deploy("gitops.sync_policy", json!("manual"));
    assert_eq!(spec(ROOT).get("syncPolicy"), None);
    assert_eq!(spec(ROOT)["source"]["targetRevision"], "1234567");

    deploy(
        "repo_server",
        json!({"replicas": 2, "autoscaling": {"enabled": true, "max_replicas": 8}}),
    );
    let autoscaler = spec(AUTOSCALER);
    assert_eq!([&autoscaler["minReplicas"], &autoscaler["maxReplicas"]], [2, 8]);
    assert_eq!(autoscaler["metrics"][0]["containerResource"]["container"], "repo-server");

    // As the autoscaler would, which makes another manager the owner of `replicas`.
    cluster.kubectl(&["scale", "--namespace=argocd", REPO_SERVER, "--replicas=7"]).succeeds();
    deploy("repo_server", json!({"replicas": 3}));
    assert_eq!(spec(REPO_SERVER)["replicas"], 3);
    assert_eq!(cluster.get("argocd", AUTOSCALER), None);

    cluster.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: work, namespace: gco-jobs}}");
    assert_eq!(fence_objects(&cluster), 10);
    deploy("enabled", json!(false));
    assert_eq!(fence_objects(&cluster), 0);
    assert!(cluster.get("gco-jobs", "configmap/work").is_some());
    for tenant in TENANTS {
        assert_eq!(
            cluster.get("", &format!("namespace/{tenant}")).unwrap()["status"]["phase"],
            "Active"
        );
        assert!(!can(&cluster, CONTROLLER, "get pods", tenant));
    }
}

fn fence_objects(cluster: &Cluster) -> usize {
    let kinds = "roles,rolebindings,appprojects,applications";
    let names =
        cluster.kubectl(&["get", kinds, "--all-namespaces", "-o", "name"]).succeeds().stdout;
    names.lines().filter(|name| name.contains("/gco-")).count()
}

fn assert_the_fence_holds(cluster: &Cluster) {
    for tenant in TENANTS {
        for (account, request, allowed) in [
            (CONTROLLER, "create deployments.apps", true),
            (CONTROLLER, "patch statefulsets.apps", true),
            (CONTROLLER, "delete jobs.batch", true),
            (CONTROLLER, "update configmaps", true),
            (CONTROLLER, "create ingresses.networking.k8s.io", true),
            (CONTROLLER, "list resourcequotas", true),
            (CONTROLLER, "create roles.rbac.authorization.k8s.io", false),
            (CONTROLLER, "create rolebindings.rbac.authorization.k8s.io", false),
            (CONTROLLER, "delete resourcequotas", false),
            (CONTROLLER, "patch limitranges", false),
            (CONTROLLER, "create networkpolicies.networking.k8s.io", false),
            (SERVER, "watch pods", true),
            (SERVER, "create deployments.apps", false),
        ] {
            assert_eq!(
                can(cluster, account, request, tenant),
                allowed,
                "{account}: {request} in {tenant}"
            );
        }
    }
    for (request, namespace) in [
        ("get pods", "gco-system"),
        ("create deployments.apps", "gco-system"),
        ("list secrets", ""),
        ("list nodes", ""),
        ("create namespaces", ""),
        ("create clusterrolebindings.rbac.authorization.k8s.io", ""),
        ("create customresourcedefinitions.apiextensions.k8s.io", ""),
    ] {
        assert!(!can(cluster, CONTROLLER, request, namespace), "{request} in {namespace:?}");
    }
}

/// `kubectl auth can-i` for one of Argo CD's accounts. The namespace `""` is the whole cluster.
fn can(cluster: &Cluster, account: &str, request: &str, namespace: &str) -> bool {
    let (verb, resource) = request.split_once(' ').unwrap();
    let user = format!("--as=system:serviceaccount:argocd:{account}");
    let scope = match namespace {
        "" => "--all-namespaces".to_owned(),
        _ => format!("--namespace={namespace}"),
    };
    // A misspelt resource would be a "no" that proves nothing.
    let outcome = cluster
        .kubectl(&["auth", "can-i", verb, resource, &user, &scope])
        .never_says("doesn't have a resource");
    match outcome.stdout.trim() {
        "yes" => true,
        "no" => false,
        _ => panic!("no verdict:\n{outcome}"),
    }
}
