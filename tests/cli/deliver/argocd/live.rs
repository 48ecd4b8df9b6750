//! The real controller does what `diff` said that it would.

use serde_json::{Value, json};

use super::hub::{CLUSTER, merge, register, settle, shop, start_argocd};
use super::{changes, claim};
use crate::charts::{RANDOM_SECRET, Shop, WIDGET, config_map, widget_crd};
use crate::support::builders::object;
use crate::support::{Cluster, Outcome, wait_until};

fn map(name: &str) -> String {
    object("v1", "ConfigMap", "apps", name)
}

/// Of all that stands in `apps`, by `KIND/NAME`.
fn live(cluster: &Cluster, kinds: &str) -> std::collections::BTreeMap<String, Value> {
    let all = cluster
        .kubectl(&["get", kinds, "--namespace=apps", "--selector=owner!=helm", "--output=json"])
        .json();
    let name = |object: &Value| {
        format!(
            "{}/{}",
            object["kind"].as_str().unwrap(),
            object["metadata"]["name"].as_str().unwrap()
        )
    };
    let all = all["items"].as_array().unwrap().iter().map(|object| (name(object), object.clone()));
    all.filter(|(name, _)| name != "ConfigMap/kube-root-ca.crt").collect()
}

fn drift(shop: &Shop, cluster: &Cluster) -> Outcome {
    let mut command =
        shop.command(&["drift", "--cluster", CLUSTER, "--kube-context", Cluster::CONTEXT]);
    Outcome::of(command.env("KUBECONFIG", cluster.tools.kubeconfig()))
}

/// A chart whose ConfigMap `flag` exists only if the value `key` is set.
fn publish_app(shop: &Shop, version: &str, key: &str) {
    let flag = format!(
        "{{{{ if .Values.{key} }}}}\n{}{{{{ end }}}}",
        config_map("flag", "v: '{{ .Chart.Version }}'")
    );
    let dropped = config_map("nulls", "a: '{{ hasKey .Values.map \"dropped\" }}'");
    let values = format!("{{{key}: false, map: {{dropped: 1, other: 1}} }}");
    let files = [
        ("values.yaml", &*values),
        ("templates/a.yaml", &flag),
        ("templates/b.yaml", &dropped),
        ("templates/s.yaml", RANDOM_SECRET),
    ];
    shop.publish("app", version, &files);
}

#[test]
#[ignore = "needs Helm, API servers and Argo CD"]
fn the_root_file_alone_gives_what_the_deploy_tool_does() {
    let (shop, hub, cluster, by_tool) =
        (shop(), Cluster::with_controllers(), Cluster::with_controllers(), Cluster::start());
    shop.publish(
        "operator",
        "1.0.0",
        &[
            ("crds/a.yaml", &widget_crd(&["size"])),
            ("templates/a.yaml", &config_map("operator", "")),
        ],
    );
    shop.publish("plain", "1.0.0", &[("templates/a.yaml", &config_map("hydrated", ""))]);
    publish_app(&shop, "1.0.0", "old");
    publish_app(&shop, "2.0.0", "new");
    let catalog = |version: &str, key: &str| {
        let values = format!("hydrate: false, values: {{{key}: true, map: {{dropped: null}} }}");
        shop.catalog(&[
            ("operator", "1.0.0", "crds: apply"),
            ("plain", "1.0.0", "hydrate: true"),
            ("app", version, &values),
        ]);
        let local =
            format!("  local: {{path: local, namespace: apps, values: {{{key}: true}} }}\n");
        shop.write("charts.yaml", shop.read("charts.yaml") + &local);
        shop.write(
            "local/Chart.yaml",
            format!("{{apiVersion: v2, name: local, version: {version}}}"),
        );
        shop.write(
            "local/templates/a.yaml",
            format!("{{{{ if .Values.{key} }}}}\n{}{{{{ end }}}}", config_map("local", "")),
        );
        shop.lock()
    };
    catalog("1.0.0", "old").template("post-helm-widget.yaml", WIDGET);
    // The root must not take this group's folder for one of Applications.
    shop.write("vendor.yaml", map("vendored"));
    shop.set("helmsynth.manifests", json!({"argocd": {"path": "vendor.yaml", "after": "plain"}}));
    shop.template("ns.yaml", &object("v1", "Namespace", "", "apps"));
    shop.validate().warns(&["volatile-field", "`data.password` of v1/Secret/apps/login"]);
    let commit = merge(&shop);

    let argocd = start_argocd(&hub);
    register(&hub, CLUSTER, &cluster);
    hub.apply(&shop.read("rendered/argocd-root.yaml"));
    Outcome::of(
        by_tool.tools.deploy_command(&shop.bundle(CLUSTER).dir, Cluster::CONTEXT).arg("--adopt"),
    )
    .succeeds();
    settle(&hub, &commit, &[]);
    const KINDS: &str = "configmaps,widgets,crds";
    let content = |cluster| {
        live(cluster, KINDS)
            .into_iter()
            .map(|(name, object)| json!([name, object["data"], object["spec"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!((content(&cluster).len(), content(&cluster)), (8, content(&by_tool)));
    let first = live(&cluster, "configmaps,secrets");
    assert_eq!(first["ConfigMap/nulls"]["data"]["a"], "false");
    drift(&shop, &cluster).succeeds();

    // Either chart with the other's values would prune its ConfigMap, or wait to.
    catalog("2.0.0", "new");
    settle(&hub, &merge(&shop), &[]);
    let second = live(&cluster, "configmaps,secrets");
    assert_eq!(second["ConfigMap/flag"]["data"]["v"], "2.0.0");
    assert_eq!(second["Secret/login"]["data"], first["Secret/login"]["data"]);
    for name in ["ConfigMap/flag", "ConfigMap/local"] {
        assert_eq!(second[name]["metadata"]["uid"], first[name]["metadata"]["uid"]);
    }

    // A new cluster needs only its registration, and `manual` holds it.
    let held = json!({"helmsynth": {"deliver": {"argocd": {"sync": "manual"}}}});
    let new = Cluster::start();
    register(&hub, "two", &new);
    shop.set("helmsynth.clusters.two", json!({"region": "us-east-1", "context": held}));
    merge(&shop);
    argocd.await_status("two.post-helm", |status| status["sync"]["status"] == "OutOfSync");
    assert!(new.get("", "namespace/apps").is_none());
    shop.set("helmsynth.clusters.two.context", json!({}));
    settle(&hub, &merge(&shop), &[]);
    assert_eq!(live(&new, KINDS).len(), 8);

    // A cluster that leaves keeps all that it had.
    shop.set("helmsynth.clusters", json!({CLUSTER: {"region": "eu-west-1"}}));
    assert!(changes(&shop).iter().all(|line| line.starts_with("orphaned")));
    settle(&hub, &merge(&shop), &[]);
    assert_eq!((live(&new, KINDS).len(), argocd.status("two.app")), (8, Value::Null));
}

#[test]
#[ignore = "needs Helm, an API server and Argo CD"]
fn each_kind_of_removal_does_what_diff_says() {
    let (shop, cluster) = (shop(), Cluster::with_controllers());
    shop.set("helmsynth.deliver.argocd.mode", json!("in-cluster"));
    shop.publish(
        "data",
        "1.0.0",
        &[("templates/a.yaml", &(claim("of-chart") + &config_map("data", "")))],
    );
    shop.publish("data", "2.0.0", &[("templates/a.yaml", &config_map("data", ""))]);
    for name in ["idle", "gone"] {
        shop.publish(name, "1.0.0", &[("templates/a.yaml", &config_map(name, ""))]);
    }
    let namespace = object("v1", "Namespace", "", "apps");
    shop.template(
        "a.yaml",
        &[
            namespace.clone(),
            map("leaves"),
            map("late"),
            map("moves"),
            map("carried"),
            claim("own"),
        ]
        .concat(),
    );
    shop.template("post-helm-a.yaml", &(map("last") + "data: {a: '{{ON}}'}"))
        .tokens(json!({"ON": "x"}));
    shop.write("left.yaml", map("left"))
        .write("unwanted.yaml", map("unwanted"))
        .set("wanted", json!(true));
    let groups = |name: &str| json!({name: {"path": format!("{name}.yaml")}, "unwanted": {"path": "unwanted.yaml", "when": "wanted"}});
    shop.set("helmsynth.manifests", groups("left")).set("helmsynth.retain", json!(["*/carried"]));
    shop.catalog(&[("data", "1.0.0", ""), ("idle", "1.0.0", ""), ("gone", "1.0.0", "")]);
    let commit = merge(shop.lock());
    let _argocd = start_argocd(&cluster);
    cluster.apply(&shop.read("rendered/one/argocd-root.yaml"));
    settle(&cluster, &commit, &[]);
    let before = live(&cluster, "configmaps,pvc");

    shop.template("a.yaml", &namespace).tokens(json!({"ON": null})).set("wanted", json!(false));
    shop.write("new.yaml", map("moves") + &map("carried"))
        .set("helmsynth.manifests", groups("new"));
    shop.set("helmsynth.retain", json!(["*/carried", "*/late"]));
    shop.catalog(&[("data", "2.0.0", ""), ("idle", "1.0.0", "enabled: false")]);
    let said = changes(shop.lock());
    let expected = [
        "deleted ConfigMap/last",
        "deleted ConfigMap/late",
        "deleted ConfigMap/leaves",
        "deleted ConfigMap/unwanted",
        "orphaned ConfigMap/gone",
        "orphaned ConfigMap/idle",
        "orphaned ConfigMap/left",
        "orphaned PersistentVolumeClaim/of-chart",
        "orphaned PersistentVolumeClaim/own",
        "replaced ConfigMap/moves",
    ];
    assert_eq!(said, expected);
    shop.run(&["diff"]).stdout_has(&["use two merges"]);
    settle(&cluster, &merge(&shop), &[]);
    let after = live(&cluster, "configmaps,pvc");
    let names = ["carried", "data", "gone", "idle", "left", "moves", "of-chart", "own"];
    assert_eq!(after.keys().map(|name| name.split_once('/').unwrap().1).collect::<Vec<_>>(), names);
    assert_eq!(
        after["ConfigMap/carried"]["metadata"]["uid"],
        before["ConfigMap/carried"]["metadata"]["uid"]
    );
    assert!(after.values().all(|value| value["metadata"]["deletionTimestamp"].is_null()));

    shop.set("helmsynth.removed", json!(["release/idle"]));
    assert_eq!(changes(shop.lock()), ["deleted release/idle"]);
    merge(&shop);
    wait_until("the release to go", || {
        cluster.get("apps", "configmap/idle").map_or(Ok(()), |left| Err(left.to_string()))
    });
}
