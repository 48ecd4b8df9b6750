//! Each kind of step, in a bundle that isolates it.

use serde_json::json;

use super::{Draft, WIDGET_CRD, config_map, deploy_impatiently, echo_step, stub};
use crate::support::{ChartRepo, Cluster, Helm, Outcome, Tools, sha256};

#[test]
#[ignore = "needs an API server"]
fn refuses_a_bad_bundle_or_context_before_the_first_change() {
    let cluster = Cluster::start();
    let good = || Draft::new().apply(&[&config_map("first")]).apply(&[&config_map("second")]);
    for (pointer, value, message) in [
        ("/deferred", json!(["DB_URL", "ROLE"]), "deferred tokens (DB_URL, ROLE)"),
        ("/deferred", json!(null), "damaged"),
        ("/format", json!(3), "format 3"),
        ("/format", json!(null), "damaged"),
        ("/steps/1/sha256", json!(sha256(b"other")), "does not match its sha256"),
        ("/steps/1/file", json!("gone.yaml"), "gone.yaml, which is missing"),
        ("/steps/1/file", json!("../0.yaml"), "inside the bundle"),
        ("/steps/1/action", json!("restart"), "unknown variant `restart`"),
    ] {
        cluster.deploy(&good().with(pointer, value).bundle()).exits(2).stderr_has(&[message]);
    }
    let draft = good();
    let deploy_to =
        |context| Outcome::of(&mut cluster.tools.deploy_command(&draft.bundle().dir, context));
    deploy_to("").fails_with(&["CONTEXT"]);
    deploy_to("elsewhere").fails_with(&["context `elsewhere`"]);
    assert_eq!(cluster.get("default", "configmap/first"), None);

    deploy_to(Cluster::CONTEXT).succeeds();
    assert!(cluster.get("default", "configmap/second").is_some());
}

#[test]
#[ignore = "needs an API server"]
fn applies_over_conflicts_waits_for_crds_and_stops_at_a_failure() {
    let cluster = Cluster::start();
    cluster.apply(&format!("{}data:\n  text: theirs\n", config_map("shared")));
    let ours = format!(
        "{}data:\n  text: |\n    ---\n    kind: CustomResourceDefinition\n",
        config_map("shared")
    );
    let draft = Draft::new().apply(&[WIDGET_CRD, &stub("example.com/v2", "Widget", "one"), &ours]);
    for _ in 0..2 {
        cluster.deploy(&draft.bundle()).succeeds();
    }
    assert!(cluster.get("default", "widget/one").is_some());
    let shared = cluster.get("default", "configmap/shared").unwrap();
    assert_eq!(shared["data"]["text"], "---\nkind: CustomResourceDefinition\n");

    // Its kind is taken, so the API server accepts this CRD but never serves it.
    let clashing_crd = WIDGET_CRD.replace("widgets", "gadgets");
    for (document, message) in [
        (config_map("Not_A_Name"), "Not_A_Name"),
        (stub("example.com/v2", "Unknown", "one"), "no matches for kind"),
        (clashing_crd, "not established after 1s: gadgets.example.com"),
    ] {
        let draft = Draft::new().apply(&[&document]).apply(&[&config_map("later")]);
        deploy_impatiently(&cluster, &draft).exits(1).stderr_has(&[message]);
    }
    assert_eq!(cluster.get("default", "configmap/later"), None);
}

#[test]
#[ignore = "needs an API server"]
fn applies_a_large_group_with_its_own_namespace_and_crd() {
    let cluster = Cluster::start();
    let inside = |document: String| document.replace("namespace: default", "namespace: fresh");
    let mut documents = vec![
        "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: fresh\n".to_owned(),
        WIDGET_CRD.to_owned(),
        inside(stub("example.com/v2", "Widget", "one")),
        inside(stub("v1", "Secret", "login")) + "stringData:\n  user: me\n",
    ];
    documents.extend((0..300).map(|number| inside(config_map(&format!("map-{number}")))));
    let documents: Vec<&str> = documents.iter().map(String::as_str).collect();
    let outcome = cluster.deploy(&Draft::new().apply(&documents).bundle()).succeeds();
    outcome.stdout_has(&["304 created"]);
    assert!(cluster.get("fresh", "widget/one").is_some());
    assert!(cluster.get("fresh", "configmap/map-299").is_some());
    assert_eq!(cluster.get("fresh", "secret/login").unwrap()["data"], json!({"user": "bWU="}));
}

#[test]
#[ignore = "needs an API server"]
fn prunes_past_absent_kinds_but_not_past_other_failures() {
    let cluster = Cluster::start();
    let widget = stub("example.com/v2", "Widget", "old");
    let setup = Draft::new().apply(&[WIDGET_CRD, &widget, &config_map("old"), &config_map("kept")]);
    cluster.deploy(&setup.bundle()).succeeds();

    let draft = Draft::new().prune(&[
        &stub("absent.example.com/v1", "Thing", "old"),
        &stub("example.com/v2", "\"Gadget\"", "old"),
        // The cluster has this object, under a newer version.
        &stub("example.com/v1", "Widget", "old"),
        &config_map("never-there"),
        &config_map("old"),
    ]);
    for _ in 0..2 {
        cluster.deploy(&draft.bundle()).succeeds();
    }
    assert_eq!(cluster.get("default", "widget/old"), None);
    assert_eq!(cluster.get("default", "configmap/old"), None);

    let undeletable = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: kube-system\n";
    let draft = Draft::new().prune(&[undeletable]);
    cluster.deploy(&draft.bundle()).succeeds().stdout_has(&["it holds data"]);

    // A group whose server is down is not an absent one.
    cluster.apply(
        "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.down.example.com},
          spec: {group: down.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
                 service: {namespace: default, name: no-such-service}}}",
    );
    let draft =
        Draft::new().prune(&[&stub("down.example.com/v1", "Thing", "old"), &config_map("kept")]);
    cluster.deploy(&draft.bundle()).fails_with(&["down.example.com/v1/Thing"]);
    assert!(cluster.get("default", "configmap/kept").is_some());
}

#[test]
#[ignore = "needs an API server and Helm"]
fn installs_from_a_repository_or_a_registry_and_uninstalls() {
    let (mut cluster, charts) = (Cluster::start(), ChartRepo::start());
    for helm in Helm::BOTH {
        cluster.tools.use_helm(helm);
        assert_installs_and_uninstalls(&cluster, &charts);
        assert_a_folder_is_not_taken_for_the_chart(&cluster, &charts);
    }
}

fn assert_a_folder_is_not_taken_for_the_chart(cluster: &Cluster, charts: &ChartRepo) {
    let draft = Draft::new().file_step(echo_step(&charts.url()), &["from: repository"]);
    let draft = draft.with("/steps/0/release", json!("pinned"));
    let home = cluster.tools.home();
    std::fs::create_dir_all(home.join("echo")).unwrap();
    std::fs::write(home.join("echo/Chart.yaml"), "{apiVersion: v2, name: echo, version: 1.0.0}")
        .unwrap();
    // The tool runs in that home folder, and relative paths must go on working.
    let mut command = cluster.tools.deploy_command(&draft.bundle().dir, Cluster::CONTEXT);
    Outcome::of(command.env("KUBECONFIG", "absent::kubeconfig")).succeeds();
    let config_map = cluster.get("tools", "configmap/pinned").unwrap();
    assert_eq!(Tools::echoed_values(&config_map), json!({"from": "repository"}));
    std::fs::remove_dir_all(home.join("echo")).unwrap();
}

fn assert_installs_and_uninstalls(cluster: &Cluster, charts: &ChartRepo) {
    let mut flagged = echo_step(&format!("{}/", charts.oci_url()));
    flagged["use_oci"] = json!(true);
    flagged["wait"] = json!(true);
    flagged["wait_timeout"] = json!("1m30s");
    for (step, values) in [
        (echo_step(&charts.url()), json!({"from": "repository"})),
        (echo_step(&charts.oci_url()), json!({"from": "registry"})),
        // Empty values must not bring back those of the last release.
        (flagged, json!({})),
    ] {
        let draft = Draft::new().file_step(step, &[&values.to_string()]);
        cluster.deploy(&draft.bundle()).succeeds();
        assert_eq!(Tools::echoed_values(&cluster.get("tools", "configmap/echo").unwrap()), values);
    }

    let absent_version = Draft::new()
        .file_step(echo_step(&charts.url()), &["{}"])
        .with("/steps/0/version", json!("9.9.9"))
        .apply(&[&config_map("later")]);
    cluster.deploy(&absent_version.bundle()).fails_with(&["9.9.9"]);
    assert_eq!(cluster.get("default", "configmap/later"), None);

    let draft =
        Draft::new().step(json!({"action": "uninstall", "release": "echo", "namespace": "tools"}));
    for _ in 0..2 {
        cluster.deploy(&draft.bundle()).succeeds();
    }
    assert_eq!(cluster.get("tools", "configmap/echo"), None);
}

#[test]
#[ignore = "needs an API server and Helm"]
fn waits_for_a_release_only_when_its_step_says_so() {
    let (cluster, charts) = (Cluster::start(), ChartRepo::start());
    let mut step = json!({"action": "helm", "release": "argocd", "namespace": "default",
                          "repo_url": charts.url(), "chart": "argo-cd", "version": "10.1.1"});
    let values = [
        "configs: {cm: {}}\nrepoServer: {replicas: 1, resources: {}, autoscaling: {enabled: false}}",
    ];
    cluster.deploy(&Draft::new().file_step(step.clone(), &values).bundle()).succeeds();

    // Without nodes, the Deployment never becomes ready.
    step["wait"] = json!(true);
    step["wait_timeout"] = json!("1s");
    let outcome = cluster.deploy(&Draft::new().file_step(step, &values).bundle());
    outcome.exits(1).stderr_has(&["deadline exceeded"]);
}
