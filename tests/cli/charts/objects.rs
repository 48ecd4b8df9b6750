//! A chart's objects, checked with all else that the cluster gets.

use serde_json::json;

use super::{DEPLOYMENT, RANDOM_SECRET, Shop, WIDGET, config_map, widget_crd};
use crate::support::builders::object;
use crate::support::use_fake_helm;

/// With `app`, which has this template, and `operator`, which brings the Widget's CRD.
fn with_operator(template: &str) -> Shop {
    let shop = Shop::new();
    shop.publish("operator", "1.0.0", &[("crds/widget.yaml", &widget_crd(&["size"]))]);
    shop.publish("app", "1.0.0", &[("templates/a.yaml", template)]);
    shop.catalog(&[("app", "1.0.0", ""), ("operator", "1.0.0", "")]).lock();
    shop
}

#[test]
#[ignore = "needs Helm"]
fn what_the_server_would_refuse_is_an_error_that_names_release_file_and_field() {
    let shop = Shop::with(&[("templates/web.yaml", DEPLOYMENT)], "values: {replicaCount: two}");
    shop.validate().fails_with(&["release `app`", "app/templates/web.yaml", "`spec.replicas`"]);
    shop.set("helmsynth.skip_validation", json!(["apps/v1/Deployment/apps/web"]))
        .validate()
        .succeeds();

    let sloppy = config_map("a", "a: b, a: c") + "colour: red\n";
    let shop = Shop::with(&[("templates/a.yaml", &sloppy)], "");
    shop.validate().fails_with(&["lenient-field", "`colour`"]);
    shop.set("helmsynth.allow", json!([{"code": "lenient-field"}]));
    assert_eq!(shop.shown("app")[0]["data"], json!({"a": "c"}));
}

#[test]
#[ignore = "needs Helm"]
fn an_api_that_the_cluster_lacks_is_an_error_unless_the_chart_looks() {
    let old = object("policy/v1beta1", "PodDisruptionBudget", "apps", "a");
    Shop::with(&[("templates/a.yaml", &old)], "").validate().fails_with(&["was removed"]);
    let asks = format!(
        "{{{{ if .Capabilities.APIVersions.Has \"policy/v1beta1\" }}}}\n{old}{{{{ end }}}}"
    );
    Shop::with(&[("templates/a.yaml", &asks)], "").validate().warns(&["unserved-api"]);
}

#[test]
fn a_charts_crd_is_a_schema_and_must_come_first() {
    use_fake_helm();
    let shop = with_operator("");
    shop.template("w.yaml", WIDGET).validate().fails_with(&["before its CRD", "post-helm-w.yaml"]);
    shop.template("w.yaml", &config_map("a, namespace: default", ""));
    shop.template("post-helm-w.yaml", &WIDGET.replace("size", "sise"))
        .validate()
        .fails_with(&["did you mean `size`?"]);
    shop.template("post-helm-w.yaml", WIDGET).synth_with(&["--strict"]);
    shop.run(&["graph", "--format", "json"]).stdout_has(&["widgets.example.com", "\"crd\""]);

    shop.set("helm.operator.enabled", json!(false));
    shop.lock().validate().fails_with(&["`operator`, which is disabled"]);
    shop.set("helmsynth.removed", json!(["release/operator"]));
    shop.lock().validate().fails_with(&["is being uninstalled"]);
    shop.set("helmsynth.api_versions", json!(["example.com/v1"])).validate().succeeds();

    with_operator(WIDGET)
        .validate()
        .fails_with(&["of release/app is applied before", "needs: [operator]"]);
    let both = [("templates/crd.yaml", &*widget_crd(&["size"])), ("templates/w.yaml", WIDGET)];
    Shop::with(&both, "").validate().fails_with(&["cannot install both at once"]);
}

#[test]
#[ignore = "needs Helm"]
fn a_chart_is_told_of_the_apis_that_the_cluster_will_have() {
    for api in
        ["\"example.com/v1\"", "\"example.com/v1/Widget\"", "(print \"example\" \".com/v1\")"]
    {
        let shop = with_operator(&format!(
            "{{{{ if .Capabilities.APIVersions.Has {api} }}}}\n{WIDGET}{{{{ end }}}}"
        ));
        // A first install leaves the Widget out, so the order is no fault.
        assert_eq!(shop.shown("app")[0]["kind"], "Widget");
        shop.helm_runs(&["synth"]);
        assert_eq!(shop.helm_runs(&["check"]), [""; 0]);
        shop.catalog(&[("app", "1.0.0", "")]);
        assert!(shop.shown("app").is_empty());
        shop.set("helmsynth.api_versions", json!(["example.com/v1/Widget"]));
        assert_eq!(shop.shown("app").len(), 1);
    }
    let insists = "{{ if not (.Capabilities.APIVersions.Has \"example.com/v1\") }}{{ fail \"no\" }}{{ end }}\n";
    let shop = with_operator(&format!("{insists}{WIDGET}"));
    shop.validate().fails_with(&["needs: [operator]"]);
    shop.set("helmsynth.releases.app.needs", json!(["operator"])).synth_with(&["--strict"]);
}

#[test]
fn an_object_has_one_owner_and_is_not_pruned_from_under_its_chart() {
    use_fake_helm();
    let (theirs, ours) = (config_map("a", ""), config_map("a, namespace: apps", "k: '{{K}}'"));
    let shop = Shop::with(&[("templates/a.yaml", &theirs)], "");
    shop.set("helmsynth.removed", json!(["v1/ConfigMap/apps/a"]));
    shop.validate().fails_with(&["`helmsynth.removed` names", "release `app` renders it"]);
    shop.set("helmsynth.removed", json!([])).template("post-helm-a.yaml", &ours);
    shop.tokens(json!({"K": null})).validate().fails_with(&["a template that is off names"]);
    shop.tokens(json!({"K": 1})).validate().fails_with(&["both the template post-helm-a.yaml"]);
    shop.set("helmsynth.skip_validation", json!(["*/a"])).validate().succeeds();

    let shop = Shop::with(&[("templates/a.yaml", &theirs)], "");
    shop.publish("twin", "1.0.0", &[("templates/a.yaml", &theirs)]);
    shop.catalog(&[("app", "1.0.0", ""), ("twin", "1.0.0", "")]).lock();
    shop.validate().fails_with(&["both the release `app` and the release `twin`"]);
}

#[test]
#[ignore = "needs Helm"]
fn show_masks_secrets_and_leaves_out_what_is_generated() {
    let data = config_map("a", "random: '{{ randAlphaNum 8 }}', copy: 'x-{{ .Values.password }}'");
    let files = [("templates/a.yaml", &*data), ("templates/b.yaml", RANDOM_SECRET)];
    let shop = Shop::with(&files, "values: {password: hunter2-xyz}");
    let objects = shop.shown("app");
    assert_eq!(objects[0]["data"], json!({"password": "***"}));
    assert_eq!(
        objects[1]["data"],
        json!({"random": "(generated on each render)", "copy": "x-***"})
    );
    shop.run(&["show"]).stdout_has(&["# release/app: app/templates/a.yaml", "namespace: apps"]);
    shop.run(&["show", "apq"]).fails_with(&["did you mean `app`?"]);
}
