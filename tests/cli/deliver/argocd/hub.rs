//! A hub with a real Argo CD, a second API server, and a project in Git.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::charts::Shop;
use crate::support::{ArgoCd, Cluster, Outcome, Project, wait_until};

/// The name of the cluster that `shop` has, and so of its bundle.
pub const CLUSTER: &str = "one";

/// A project of one cluster, delivered from its own folder.
pub fn shop() -> Shop {
    let shop = Shop::new();
    let settings = json!({
        "charts": "charts.yaml",
        "clusters": {CLUSTER: {"region": "eu-west-1"}},
        "deliver": {"argocd": {"repo_url": format!("file://{}", shop.root().display()), "path": "rendered"}},
    });
    shop.write_json("cdk.json", &json!({"context": {"helmsynth": settings}}));
    shop.catalog(&[]).write("charts.yaml", "charts: {}");
    git(&shop, &["init", "--quiet", "--initial-branch=main"]);
    shop
}

pub fn git(project: &Project, args: &[&str]) -> String {
    let mut git = project.command_of("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(args);
    Outcome::of(&mut git).succeeds().stdout
}

/// Runs `synth` and commits, as a merge would. Gives the commit.
#[track_caller]
pub fn merge(project: &Project) -> String {
    project.run(&["synth"]).succeeds();
    git(project, &["add", "--all", "rendered"]);
    git(project, &["commit", "--quiet", "--allow-empty", "--message=change"]);
    git(project, &["rev-parse", "HEAD"]).trim().to_owned()
}

pub fn register(hub: &Cluster, name: &str, cluster: &Cluster) {
    let kubeconfig = cluster.kubectl(&["config", "view", "--flatten", "--output=json"]).json();
    let (server, user) = (&kubeconfig["clusters"][0]["cluster"], &kubeconfig["users"][0]["user"]);
    let config = json!({"bearerToken": user["token"], "tlsClientConfig": {"caData": server["certificate-authority-data"]}});
    let metadata = json!({"name": name, "namespace": "argocd", "labels": {"argocd.argoproj.io/secret-type": "cluster"}});
    let data = json!({"name": name, "server": server["server"], "config": config.to_string()});
    hub.apply(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
            .to_string(),
    );
}

/// With the project `default`, which Argo CD's API server would create.
pub fn start_argocd(hub: &Cluster) -> ArgoCd<'_> {
    ArgoCd::install_crds(hub);
    let argocd = ArgoCd::start(hub, crate::support::Rights::Admin);
    hub.apply(
        "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: default, namespace: argocd}\n\
         spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}], \
         clusterResourceWhitelist: [{group: '*', kind: '*'}]}",
    );
    argocd
}

/// Waits until every Application is synced, at `commit` if it reads Git, and has no error; but for
/// those that are `excused`.
#[track_caller]
pub fn settle(hub: &Cluster, commit: &str, excused: &[&str]) {
    wait_until("every Application to be synced", || {
        let all =
            hub.kubectl(&["get", "applications", "--namespace=argocd", "--output=json"]).json();
        let is_done = |application: &&Value| {
            let status = &application["status"];
            let is_current = application["spec"]["source"]["chart"].is_string()
                || status["sync"]["revision"] == commit;
            let compared = &status["sync"]["comparedTo"]["source"];
            excused.iter().any(|name| application["metadata"]["name"] == *name)
                || status["sync"]["status"] == "Synced"
                    && is_current
                    && *compared == application["spec"]["source"]
                    && status["conditions"].is_null()
                    && application["operation"].is_null()
        };
        match all["items"].as_array().unwrap().iter().find(|application| !is_done(application)) {
            Some(unfinished) => Err(json!([
                unfinished["metadata"]["name"],
                unfinished["status"]["conditions"],
                unfinished["status"]["operationState"]["message"],
                unfinished["status"]["resources"]
            ])
            .to_string()),
            None => Ok(()),
        }
    });
}

/// By `KIND/NAME`, the uid of each object of `kinds` that is not being deleted.
pub fn uids(cluster: &Cluster, kinds: &str) -> BTreeMap<String, Value> {
    let all = cluster.kubectl(&["get", kinds, "--all-namespaces", "--output=json"]).json();
    let entry = |object: &Value| {
        let (kind, metadata) = (object["kind"].as_str().unwrap(), &object["metadata"]);
        let name = format!("{kind}/{}", metadata["name"].as_str().unwrap());
        metadata["deletionTimestamp"].is_null().then(|| (name, metadata["uid"].clone()))
    };
    all["items"].as_array().unwrap().iter().filter_map(entry).collect()
}
