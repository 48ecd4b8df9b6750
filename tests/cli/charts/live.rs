//! What we show of a chart is what Helm puts on a real API server.

use serde_json::{Value, json};

use super::{DEPLOYMENT, RANDOM_SECRET, Shop, WIDGET, config_map, widget_crd};
use crate::support::builders::SECRET;
use crate::support::{Cluster, Helm, Outcome, REGION};

/// Whether `live` has all that `shown` does, but for what is masked or generated.
fn holds(live: &Value, shown: &Value) -> bool {
    match shown {
        Value::Object(fields) => fields.iter().all(|(key, wanted)| holds(&live[key], wanted)),
        Value::Array(items) => {
            items.iter().enumerate().all(|(at, wanted)| holds(&live[at], wanted))
        }
        _ => live == shown || shown == "***" && live.is_string(),
    }
}

fn shop() -> Shop {
    let facts = "version: '{{ .Capabilities.KubeVersion.Minor }}', login: '{{ .Values.login }}', dropped: '{{ .Values.dropped }}'";
    let gated = format!(
        "{{{{ if .Capabilities.APIVersions.Has \"example.com/v1/Widget\" }}}}\n{WIDGET}{{{{ end }}}}"
    );
    let shop = Shop::new();
    shop.publish(
        "operator",
        "1.0.0",
        &[("crds/w.yaml", &widget_crd(&["size"])), ("templates/a.yaml", RANDOM_SECRET)],
    );
    shop.publish(
        "app",
        "1.0.0",
        &[
            ("values.yaml", "replicaCount: 1\ndropped: default\nlogin: none"),
            ("templates/web.yaml", DEPLOYMENT),
            ("templates/facts.yaml", &config_map("facts", facts)),
            ("templates/widget.yaml", &gated),
            ("templates/test.yaml", &config_map("test, annotations: {helm.sh/hook: test}", "")),
            ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
            ("charts/db/templates/a.yaml", &config_map("db", "")),
        ],
    );
    shop.catalog(&[
        ("operator", "1.0.0", ""),
        ("app", "1.0.0", "values: {replicaCount: 2, dropped: null}"),
    ]);
    shop.set("helmsynth.releases.operator.repo_url", json!(shop.repo.oci_url()));
    shop.lock();
    shop
}

pub fn drift(shop: &Shop, cluster: &Cluster, flags: &[&str]) -> Outcome {
    let mut command = shop.command(&["drift", "--kube-context", Cluster::CONTEXT]);
    Outcome::of(command.args(flags).env("KUBECONFIG", cluster.tools.kubeconfig()))
}

#[test]
#[ignore = "needs Helm and an API server"]
fn the_objects_that_are_shown_are_those_that_helm_installs() {
    for helm in Helm::BOTH {
        let (shop, mut cluster) = (shop(), Cluster::start());
        cluster.tools.use_helm(helm);
        cluster.deploy(&shop.synth()).succeeds();
        let report =
            Outcome::of(shop.command(&["show", "--format", "json"]).env("PATH", helm.path()))
                .json();
        let shown = report["regions"][REGION]["objects"].as_array().unwrap();
        let kinds = "crd,widgets,deployments,configmaps,secrets";
        let mut get = cluster.tools.command("kubectl");
        let live =
            Outcome::of(get.args(["get", kinds, "-n", "apps", "-l", "owner!=helm", "-o", "json"]))
                .json();
        let live = live["items"].as_array().unwrap();
        assert_eq!((shown.len(), live.len()), (6, 6));
        for object in shown {
            assert!(
                live.iter().any(|live_object| holds(live_object, object)),
                "{object:#} is not in {live:#?}"
            );
        }
        drift(&shop, &cluster, &[]).succeeds();
    }
}

#[test]
#[ignore = "needs Helm and an API server"]
fn drift_sees_a_charts_objects_and_shows_no_deferred_value() {
    let (shop, cluster) = (shop(), Cluster::start());
    shop.inputs("tokens: {LOGIN: {deferred: true}}")
        .template("values-app.yaml", "login: {{LOGIN}}")
        .synth();
    shop.finalize(&json!({"LOGIN": format!("{SECRET}-old")}).to_string(), "deploy").succeeds();
    cluster.deploy(&crate::support::Bundle::at(shop.path("deploy"))).succeeds();
    let flags = ["--outputs", "outputs.json"];
    drift(&shop, &cluster, &flags).succeeds();
    for edit in ["scale deployment web --replicas=5", "delete configmap db"] {
        Outcome::of(cluster.tools.command("kubectl").args(edit.split(' ')).arg("--namespace=apps"))
            .succeeds();
    }
    shop.write_json("outputs.json", &json!({"LOGIN": format!("{SECRET}-new")}));
    let found = [
        "updated apps/v1/Deployment/apps/web of release/app",
        "- spec.replicas: 5",
        "created v1/ConfigMap/apps/db",
        "data.login",
    ];
    drift(&shop, &cluster, &flags).exits(1).stdout_has(&found).never_says(SECRET);
}
