//! A value arrives as it was typed, or the run is refused.

use serde_json::json;

use super::allow;
use crate::charts::{Shop, config_map};
use crate::support::Project;

#[test]
fn a_token_goes_into_text_as_it_was_typed() {
    for typed in ["1.10", "1234e56", "012345670123", "NO", "off"] {
        let project = Project::new();
        project.probe("a.yaml", "  text: is {{T}}");
        project.write("more.yaml", format!("helmsynth: {{tokens: {{T: {typed}}}}}"));
        let bundle = project.synth_with(&["--strict", "--context-file", "more.yaml"]);
        assert_eq!(bundle.objects()[0]["spec"]["text"], format!("is {typed}"));
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_number_reaches_a_chart_as_text_where_its_default_is_text() {
    let text = config_map("a", "image: 'web:{{ .Values.image.ref }}', cpu: '{{ .Values.cpu }}'");
    let files = [("templates/a.yaml", &*text), ("values.yaml", "{image: {ref: ''}, cpu: 2}")];
    let shop = Shop::with(&files, "values: {image: {ref: 1.10}, cpu: 1.0}");
    assert_eq!(shop.shown("app")[0]["data"], json!({"image": "web:1.10", "cpu": "1.0"}));
    assert_eq!(shop.synth_with(&["--strict"]).values("app")["image"]["ref"], "1.10");
}

#[test]
fn an_images_tag_is_text_even_if_the_chart_is_not_opened() {
    let project = Project::new();
    project.charts(&[("web", "values: {image: {tag: 1.10}, cpu: 1.0}")]);
    let values = project.synth_with(&["--strict"]).values("web");
    assert_eq!(values, json!({"image": {"tag": "1.10"}, "cpu": 1}));
}

#[test]
fn keys_stay_as_typed_in_templates_and_values() {
    let project = Project::new();
    project.probe("a.yaml", "  NO: Norway").charts(&[("web", "values: {gridPos: {y: 4}}")]);
    assert_eq!(project.probed(), json!({"NO": "Norway"}));
    assert_eq!(project.synth_with(&["--strict"]).values("web"), json!({"gridPos": {"y": 4}}));
}

#[test]
fn a_token_that_nothing_would_fill_is_refused() {
    let spaced = "{{ CLUSTER_NAME }}";
    Project::new()
        .probe("a.yaml", &format!("  a: '{spaced}'"))
        .validate()
        .fails_with(&["a.yaml:5"]);
    Project::new()
        .charts(&[("web", "")])
        .set("helmsynth.releases.web.values", json!({"a": spaced}))
        .validate()
        .fails_with(&["spaced-token"]);
    Project::new()
        .probe("a.yaml", "  a: {{HOST}}")
        .tokens(json!({"HOST": "{{REGION}}.example.com"}))
        .validate()
        .fails_with(&["unfilled-text", "`REGION`"]);
}

#[test]
fn another_tools_code_is_refused_unless_allowed() {
    for (text, code) in [
        ("{{ cluster.name }}", "unfilled-text"),
        ("{{ .Values.domain }}", "unfilled-text"),
        ("ref+vault://a/b", "vals-reference"),
        ("ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]", "unfilled-text"),
    ] {
        let project = Project::new();
        project.probe("a.yaml", &format!("  a: '{text}'")).validate().fails_with(&[code]);
        allow(&project, code);
        assert_eq!(project.probed()["a"], text);
    }
    let project = Project::new();
    project.probe("a.yaml", "  a: '{{ $labels.pod }} is {{ .Status }}'").synth_with(&["--strict"]);
}

#[test]
#[ignore = "needs Helm"]
fn go_code_in_values_is_refused_only_if_the_chart_does_not_run_it() {
    let values = "values: {domain: a, host: '{{ .Values.domain }}'}";
    let with = |template: &str| {
        let text = config_map("a", template);
        Shop::with(&[("templates/a.yaml", &text), ("values.yaml", "{domain: x, host: y}")], values)
    };
    with("host: '{{ tpl .Values.host . }}'").synth_with(&["--strict"]);
    with("host: '{{ .Values.host }}'").validate().fails_with(&["unfilled-text"]);
}

#[test]
fn an_integer_that_helm_rounds_is_refused() {
    let charts = [("web", "values: {id: 9007199254740993}")];
    Project::new().charts(&charts).validate().fails_with(&["large-integer", "charts.yaml:2"]);
}

#[test]
#[ignore = "needs Helm"]
fn the_time_is_a_generated_field_also_through_tpl() {
    let text = config_map("a", "at: '{{ tpl .Values.at . }}'");
    let values = "hydrate: true, values: {at: '{{ now | unixEpoch }}'}";
    let shop = Shop::with(&[("templates/a.yaml", &text), ("values.yaml", "at: x")], values);
    shop.run(&["synth"]).fails_with(&["`data.at`", "differs on each render"]);
}

#[test]
#[ignore = "needs Helm"]
fn a_value_in_a_free_map_is_text_only_where_the_chart_prints_it_into_text() {
    let data = "a: {{ .Values.env.a | quote }}, b: {{ .Values.env.b | quote }}, c: {{ toYaml .Values.file | quote }}";
    let text =
        config_map("a", data) + "{{ if .Values.more.on_too }}" + &config_map("b", "") + "{{ end }}";
    let files = [("templates/a.yaml", &*text), ("values.yaml", "{env: {}, file: {}, more: {}}")];
    let shop = Shop::with(
        &files,
        "values: {env: {a: 1.10, b: NO}, file: {ratio: 0.50}, more: {on_too: no}}",
    );
    let objects = shop.shown("app");
    assert_eq!(
        (objects.len(), &objects[0]["data"]),
        (1, &json!({"a": "1.10", "b": "NO", "c": "ratio: 0.5"}))
    );
}

#[test]
fn a_colour_that_yaml_takes_for_a_comment_is_refused_in_values() {
    let project = Project::new();
    project
        .charts(&[("web", "")])
        .template("values-web.yaml", "colour: #ff8800\nresources: #todo\n");
    project.validate().fails_with(&["`colour`"]).never_says("`resources`");
}
