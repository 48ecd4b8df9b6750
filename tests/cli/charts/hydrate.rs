//! Releases whose objects are committed, and their patches.

use serde_json::{Value, json};

use super::diff::{bump, changes};
use super::live::drift;
use super::{DEPLOYMENT, RANDOM_SECRET, Shop, WIDGET, config_map, widget_crd};
use crate::support::{Bundle, Cluster, Helm, Outcome};

fn shop(more: &str) -> Shop {
    let files = [
        ("values.yaml", "replicaCount: 1"),
        ("templates/web.yaml", DEPLOYMENT),
        ("templates/a.yaml", &(config_map("z", "") + &config_map("b", "a: b"))),
        ("templates/widget.yaml", WIDGET),
        ("templates/test.yaml", &config_map("test, annotations: {helm.sh/hook: test}", "")),
        ("crds/widget.yaml", &widget_crd(&["size"])),
    ];
    Shop::with(&files, more)
}

fn set(shop: &Shop, more: &str) {
    shop.catalog(&[("app", "1.0.0", &format!("hydrate: true, {more}"))]);
}

#[test]
#[ignore = "needs Helm"]
fn the_bytes_do_not_depend_on_helms_order() {
    let shop = shop("hydrate: true");
    let expected = [
        "v1/Namespace//apps",
        "apiextensions.k8s.io/v1/CustomResourceDefinition//widgets.example.com",
        "v1/ConfigMap/apps/b",
        "v1/ConfigMap/apps/z",
        "apps/v1/Deployment/apps/web",
        "example.com/v1/Widget/apps/w",
    ];
    let bundle = shop.synth();
    assert_eq!(bundle.applied_ids(), expected);
    assert!(bundle.steps("helm").is_empty());
    let reversed = "if [ $1 = template ]; then helm \"$@\" | awk '/^---$/ { n++ } { d[n] = d[n] $0 \"\\n\" } \
                    END { for (i = n; i > 0; i--) printf \"%s\", d[i] }'; exit; fi";
    shop.run(&["cache", "clean"]).succeeds();
    shop.run_with_helm(reversed, &["check"]).succeeds();

    let with_helm3 = |command| Outcome::of(shop.command(&[command]).env("PATH", Helm::V3.path()));
    with_helm3("check").fails_with(&["hydrate with Helm 4, but this is Helm 3", "charts.yaml:2"]);
    with_helm3("lock").succeeds().stdout_has(&["with Helm 3"]);
    with_helm3("check").succeeds();
}

#[test]
#[ignore = "needs Helm"]
fn patches_apply_in_order_and_take_tokens() {
    let shop = shop("");
    shop.inputs("tokens: {COUNT: {default: 3}, HOST: {deferred: true}}");
    set(
        &shop,
        "patches: [\
        {target: {kind: Deployment}, patch: {spec: {replicas: {{COUNT}}}}}, \
        {target: {kind: ConfigMap, name: 'b|z'}, patch: {data: {host: {{HOST}}}}}, \
        {target: {name: z}, patch: {$patch: delete}}, \
        {target: {name: b}, patch: [{op: remove, path: /data/a}]}]",
    );
    shop.synth();
    shop.finalize(r#"{"HOST": "h"}"#, "deploy").succeeds();
    let bundle = Bundle::at(shop.path("deploy"));
    assert_eq!(bundle.object("apps/v1/Deployment/apps/web")["spec"]["replicas"], 3);
    assert_eq!(bundle.applied_ids().len(), 5);
    assert_eq!(bundle.object("v1/ConfigMap/apps/b")["data"], json!({"host": "h"}));

    for (patch, cause) in [
        ("{target: {name: wbe}, patch: {}}", "matches no object"),
        ("{target: {name: b}, patch: [{op: remove, path: /data/none}]}", "/data/none"),
        ("{target: {name: web}, patch: {spec: {replica: 2}}}", "did you mean `replicas`?"),
        ("{target: {name: web}, patch: 'spec: {}'}", "a map or a list"),
    ] {
        set(&shop, &format!("patches: [{patch}]"));
        shop.validate().fails_with(&[cause, "charts.yaml:2"]);
    }
    shop.catalog(&[("app", "1.0.0", "patches: [{target: {name: b}, patch: {}}]")]);
    shop.validate().fails_with(&["need `hydrate: true`"]);
}

#[test]
#[ignore = "needs Helm"]
fn what_cannot_be_committed_is_refused() {
    let hook = config_map("h, annotations: {helm.sh/hook: pre-install}", "");
    let files =
        [("values.yaml", "a: 1"), ("templates/s.yaml", RANDOM_SECRET), ("templates/h.yaml", &hook)];
    let shop = Shop::with(&files, "hydrate: true");
    shop.inputs("tokens: {PIN: {deferred: true}}");
    shop.validate().fails_with(&[
        "`data.password` of v1/Secret/apps/login differs",
        "its hooks, v1/ConfigMap/apps/h",
    ]);
    let patched = |hooks: &str, password: &str| {
        let patch =
            format!("{{target: {{kind: Secret}}, patch: {{data: {{password: {password} }} }} }}");
        set(&shop, &format!("hooks: {hooks}, patches: [{patch}]"));
        &shop
    };
    patched("skip", "YQ==")
        .validate()
        .fails_with(&["v1/Secret/apps/login#password", "allow_secrets"]);
    assert_eq!(
        patched("skip", "{{PIN}}")
            .synth()
            .text("hydrated/app/objects.yaml")
            .matches("kind:")
            .count(),
        2
    );
    assert!(
        patched("keep", "{{PIN}}")
            .synth()
            .text("hydrated/app/objects.yaml")
            .contains("pre-install")
    );
    shop.template("values-app.yaml", "a: {{PIN}}");
    shop.validate()
        .fails_with(&["`values.app.a` holds the deferred token PIN", "values-app.yaml:1"]);
    std::fs::remove_file(shop.path("helmsynth.lock")).unwrap();
    shop.validate().fails_with(&["`hydrate` needs to open the chart"]);
}

#[test]
#[ignore = "needs Helm"]
fn its_objects_are_pruned_as_a_templates_are() {
    let both = config_map("a", "") + &config_map("b", "");
    let shop = bump(
        &[("templates/a.yaml", &both)],
        &[("templates/a.yaml", &config_map("a", ""))],
        "hydrate: true",
    );
    assert_eq!(changes(&shop), ["deleted ConfigMap/b"]);
    shop.set("helmsynth.removed", json!(["v1/ConfigMap/apps/a"]))
        .validate()
        .fails_with(&["renders it"]);
    shop.set("helmsynth.removed", json!(["v1/ConfigMap/apps/b"]));
    assert_eq!(shop.synth().pruned_ids().last().unwrap(), "v1/ConfigMap/apps/b");
    shop.set("helmsynth.removed", json!([])).set("helm.app.enabled", json!(false));
    assert_eq!(changes(&shop), ["orphaned ConfigMap/a", "orphaned Namespace/apps"]);
    shop.set("helmsynth.removed", json!(["release/app"]));
    let bundle = shop.lock().synth();
    assert_eq!(bundle.steps("uninstall").len(), 1);
}

/// All that the chart has in the cluster, less what Helm and the server add.
fn live(cluster: &Cluster) -> Vec<Value> {
    let kinds = "crd,widgets,deployments,configmaps";
    let all = cluster.kubectl(&["get", kinds, "--namespace=apps", "--output=json"]).json();
    let essence = |object: &Value| {
        let metadata = &object["metadata"];
        json!([
            object["kind"],
            metadata["name"],
            metadata["labels"]["helm.sh/chart"],
            object["spec"],
            object["data"]
        ])
    };
    all["items"].as_array().unwrap().iter().map(essence).collect()
}

#[test]
#[ignore = "needs Helm and an API server"]
fn it_leaves_the_objects_that_helm_does() {
    let (shop, by_helm, by_us) = (shop(""), Cluster::start(), Cluster::start());
    by_helm.deploy(&shop.synth()).succeeds();
    set(&shop, "");
    let switch = shop.run(&["diff", "--base", "rendered", "--fail-on", "any"]).succeeds();
    switch.stdout_has(&["No changes"]).never_says("uninstall");
    by_us.deploy(&shop.synth()).succeeds();
    assert_eq!(live(&by_us).len(), 5);
    assert_eq!(live(&by_us), live(&by_helm));
    drift(&shop, &by_us, &[]).succeeds();
    // The next deploy there takes Helm's marks off.
    drift(&shop, &by_helm, &[]).exits(1).stdout_has(&["meta.helm.sh/release-name"]);
}
