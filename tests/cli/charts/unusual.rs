//! Charts that are written in ways that could mislead us.

use serde_json::json;

use super::diff::{bump, changes};
use super::live::drift;
use super::{Shop, WIDGET, config_map, widget_crd};
use crate::support::{Cluster, use_fake_helm};

/// A chart of one template, whose value `id` is a deferred token with these keys.
fn with_deferred(template: &str, token: &str, more: &str) -> Shop {
    let shop = Shop::with(&[("templates/a.yaml", template)], more);
    shop.template("values-app.yaml", "id: {{ID}}");
    shop.inputs(&format!("tokens: {{ID: {{deferred: true, {token}}}}}"));
    shop
}

#[test]
#[ignore = "needs Helm"]
fn a_warning_of_one_cluster_does_not_hide_the_same_error_of_another() {
    let shop = with_deferred("{{ fail \"no good\" }}", "", "");
    shop.regions(&["a", "b"]);
    let known = json!({"helmsynth": {"tokens": {"ID": "known"}}});
    shop.set("helmsynth.overrides", json!([{"regions": ["b"], "context": known}]));
    shop.run(&["validate", "--region", "a"]).warns(&["stand-in-refused"]);
    shop.run(&["synth"]).fails_with(&["no good"]);
}

#[test]
#[ignore = "needs Helm"]
fn a_stand_in_excuses_only_what_it_can_cause() {
    with_deferred("{{ if }", "", "").validate().fails_with(&["parse error"]);
    let old = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}";
    with_deferred(old, "default: '1'", "").validate().fails_with(&["policy/v1beta1"]);
    // The bundle would lack the chart's CRDs.
    let shop = with_deferred("{{ fail \"no\" }}", "", "crds: apply");
    shop.validate().warns(&["stand-in-refused"]);
    shop.publish(
        "app",
        "2.0.0",
        &[("templates/a.yaml", "{{ fail \"no\" }}"), ("crds/a.yaml", &widget_crd(&[]))],
    );
    shop.catalog(&[("app", "2.0.0", "crds: apply")]).lock().validate().fails_with(&["examples"]);
}

#[test]
#[ignore = "needs Helm"]
fn a_source_comment_of_the_chart_is_not_taken_for_helms() {
    let crd = |source: &str| format!("---\n# Source: {source}\n{}", widget_crd(&["size"]));
    let other = ("templates/other.yaml", &*config_map("other", ""));
    let shop = bump(&[("templates/crd.yaml", &crd("up/crds/a.yaml")), other], &[other], "");
    assert_eq!(changes(&shop).len(), 1);
    shop.run(&["diff", "--base", "rendered", "--fail-on", "deleted"]).exits(1);

    let files = [("crds/crd.yaml", &*crd("app/templates/other.yaml")), other];
    let applied = Shop::with(&files, "crds: apply").synth().applied_ids();
    assert!(matches!(&applied[..], [only] if only.ends_with("widgets.example.com")), "{applied:?}");
}

#[test]
#[ignore = "needs Helm"]
fn hydration_does_not_lose_a_crd_that_is_rendered_only_while_it_is_absent() {
    let crd = widget_crd(&["size"]);
    let guarded = format!(
        "{{{{ if not (.Capabilities.APIVersions.Has \"example.com/v1\") }}}}\n{crd}{{{{ end }}}}"
    );
    let files = [("templates/crd.yaml", &*guarded), ("templates/a.yaml", WIDGET)];
    let shop = Shop::with(&files, "hydrate: true");
    shop.validate().fails_with(&["widgets.example.com only while the cluster lacks it"]);
    shop.template("crd.yaml", &crd).synth_with(&["--strict"]);
}

#[test]
#[ignore = "needs Helm"]
fn a_value_that_adds_a_line_beside_a_random_one_is_used() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |-\n    \
        {{ randAlpha 20 }}\n    fixed\n{{- if not .Values.short }}\n    more\n{{- end }}";
    for template in [template, &template.replace("not .Values", ".Values")] {
        let files = [("templates/a.yaml", template), ("values.yaml", "other: 1")];
        Shop::with(&files, "values: {short: true}").synth_with(&["--strict"]);
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_tagged_value_is_hydrated_as_helm_would_send_it() {
    let template = config_map("a", "a: !!binary aGVsbG8=, b: !own 0123");
    let shop = Shop::with(&[("templates/a.yaml", &template)], "hydrate: true");
    assert_eq!(
        shop.synth().object("v1/ConfigMap/apps/a")["data"],
        json!({"a": "hello", "b": "0123"})
    );
}

const ADDITION: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: apps}, data: {added: x}}";

/// The chart has the ConfigMap `a`, to which a template adds a key after Helm.
fn with_addition() -> Shop {
    let shop = Shop::with(&[("templates/a.yaml", &config_map("a", "own: x"))], "");
    shop.set("helmsynth.skip_validation", json!(["v1/ConfigMap/apps/a"]));
    shop.template("post-helm-a.yaml", ADDITION);
    shop
}

#[test]
fn a_template_that_adds_fields_does_not_hide_the_charts_object() {
    use_fake_helm();
    let shop = with_addition();
    shop.synth();
    let gate = ["diff", "--base", "rendered", "--fail-on", "deleted,replaced,orphaned"];
    shop.set("helmsynth.templates", json!([]));
    shop.run(&gate).succeeds().stdout_has(&["added: x", "so it stays"]);

    shop.template("post-helm-a.yaml", ADDITION);
    shop.publish("app", "2.0.0", &[("templates/a.yaml", &config_map("a", "own: z"))]);
    shop.catalog(&[("app", "2.0.0", "")]).lock();
    assert_eq!(changes(&shop), ["updated ConfigMap/a"]);
    shop.publish("app", "3.0.0", &[("templates/b.yaml", &config_map("b", ""))]);
    shop.catalog(&[("app", "3.0.0", "")]).lock();
    shop.run(&gate).succeeds().stdout_has(&["- data.own"]);
}

#[test]
fn an_addition_is_judged_as_part_of_the_charts_object() {
    use_fake_helm();
    let sealed = config_map("a", "own: x") + "immutable: true\n";
    let shop = Shop::with(&[("templates/a.yaml", &sealed)], "");
    shop.set("helmsynth.skip_validation", json!(["v1/ConfigMap/apps/a"])).synth();
    shop.template("post-helm-a.yaml", ADDITION);
    shop.run(&["diff", "--base", "rendered", "--fail-on", "replaced"])
        .exits(1)
        .stdout_has(&["data.added: x"]);
}

#[test]
#[ignore = "needs Helm and an API server"]
fn drift_looks_for_the_fields_that_a_template_adds() {
    let (shop, cluster) = (with_addition(), Cluster::start());
    cluster.deploy(&shop.synth()).succeeds();
    drift(&shop, &cluster, &[]).succeeds();
    let patch = r#"{"data": {"added": null}}"#;
    cluster.kubectl(&["patch", "configmap", "a", "-n", "apps", "-p", patch]).succeeds();
    drift(&shop, &cluster, &[]).exits(1).stdout_has(&["added"]);
}

#[test]
fn an_uninstall_says_which_data_goes() {
    use_fake_helm();
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, \
                 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}} }}";
    let shop = Shop::with(&[("templates/a.yaml", claim)], "");
    shop.synth();
    shop.catalog(&[("app", "1.0.0", "enabled: false")])
        .set("helmsynth.removed", json!(["release/app"]));
    shop.run(&["diff"]).succeeds().stdout_has(&["apps/a: Helm deletes it, and all that it holds"]);
}

#[test]
fn an_ignored_image_is_not_listed() {
    use_fake_helm();
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: {a: v{{ .Chart.Version }} }}\n\
               spec: {containers: [{name: a, image: 'app:{{ .Chart.Version }}'}]}";
    let shop = bump(&[("templates/a.yaml", pod)], &[("templates/a.yaml", pod)], "");
    shop.run(&["diff"]).stdout_has(&["app:2.0.0"]);
    shop.set("helmsynth.diff_ignore", json!([{"id": "*", "path": "/spec/containers/*/image"}]));
    shop.run(&["diff"]).stdout_has(&["v2.0.0"]).never_says("app:2.0.0");
}
