//! Charts that are written in ways that could mislead us.

use serde_json::json;

use super::diff::{bump, changes};
use super::{Shop, WIDGET, config_map, widget_crd};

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
    with_deferred("{{ fail \"no\" }}", "", "crds: apply").validate().fails_with(&["examples"]);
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
