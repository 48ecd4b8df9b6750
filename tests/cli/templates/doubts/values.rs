//! A value reaches the bundle as it was meant, or is refused.

use serde_json::json;

use crate::support::builders::{PROBE_ID, SECRET, object};
use crate::support::{Bundle, Project};

#[test]
fn a_deferred_token_is_no_variable_by_any_route() {
    for code in [
        "{% set HOST = HOST | default('localhost') %}  {{ HOST }}",
        "{% with HOST = HOST | default('localhost') %}  {{ HOST }}{% endwith %}",
        "{% if false %}{% set HOST = 1 %}{% endif %}  {{ HOST | default('localhost') }}",
        "{% filter replace('x', HOST | default('localhost')) %}  x{% endfilter %}",
        "{% include '_' ~ 'host.j2' %}",
    ] {
        let project = Project::new();
        project.inputs("tokens: {HOST: {deferred: true}}");
        project.template("_host.j2", "  {{ HOST | default('localhost') }}");
        project.probe("probe.yaml.j2", code).validate().fails_with(&["`HOST` is deferred"]);
    }
}

#[test]
fn a_null_that_is_passed_over_does_not_bring_the_default() {
    let project = Project::new();
    project.set("log", json!({"override": null, "codec": "none"}));
    project.inputs("tokens: {Z: {from: \"'--z=' ~ (log.override or log.codec)\", default: d}}");
    assert_eq!(project.explain()["tokens"]["Z"]["value"], "--z=none");
    project.inputs("tokens: {Z: {from: (log.override or log.codec) - 1, default: d}}");
    project.validate().fails_with(&["inputs.yaml:1"]);
}

#[test]
fn an_output_under_a_stack_is_not_passed_over_for_the_default() {
    let outputs = r#"{"Cache": {"CacheHost": "real", "HOST": "real"}, "Web": {"Url": "u"}}"#;
    let project = Project::new();
    project.probe("probe.yaml", "  {{HOST}}");
    for from in ["from: outputs.CacheHost, ", "from: outputs.CacheHost | default('x'), ", ""] {
        project
            .inputs(&format!("tokens: {{HOST: {{{from}deferred: true, default: local}}}}"))
            .synth();
        project
            .finalize(outputs, "deploy")
            .fails_with(&["only under Cache", "outputs[\"Cache\"]."]);
    }
    project
        .inputs("tokens: {HOST: {from: 'outputs[\"Cache\"].CacheHost', deferred: true}}")
        .synth();
    project.finalize(outputs, "deploy").succeeds();
    assert_eq!(Bundle::at(project.path("deploy")).object(PROBE_ID)["spec"], "real");
}

#[test]
fn a_deferred_map_cannot_be_merged_with_another_layers() {
    let layered = |lower: &str, upper: &str, declared: &str| {
        let project = Project::new();
        project.inputs(&format!(
            "tokens: {{A: {{deferred: true, {declared}}}, B: {{deferred: true}}}}"
        ));
        project.charts(&[("web", &format!("values: {{a: {lower} }}"))]);
        project.template("values-web.yaml", &format!("a: {upper}"));
        project
    };
    layered("{{A}}", "{tls: true}", "").validate().fails_with(&["one would be lost"]);
    layered("{tls: true}", "{{A}}", "").validate().fails_with(&["one would be lost"]);
    layered("{tls: true}", "{{A}}", "type: string").validate().succeeds();
    let both = layered("{{B}}", "{{A}}", "");
    both.synth();
    both.finalize(r#"{"A": "text"}"#, "deploy").succeeds();
    both.finalize(r#"{"A": {"x": 1}}"#, "deploy").fails_with(&["one would be lost"]);
}

#[test]
fn our_markers_in_a_value_are_text() {
    for text in ["\u{378}REGION\u{379}", "a\u{378}0\u{379}\u{378}\u{380}"] {
        for (file, spec) in [
            ("probe.yaml", "  {{TEXT}}"),
            ("probe.yaml.j2", "  {{ TEXT }}"),
            ("probe.yaml.j2", "  {{ TEXT ~ '' }}"),
            ("probe.yaml.j2", "  '{{ TEXT | safe }}'"),
            ("probe.yaml.j2", "{% set x %}{{ TEXT }}{% endset %}  {{ x | string }}"),
            ("probe.yaml", &format!("  {text} # {{{{TEXT}}}}")),
        ] {
            let project = Project::new();
            assert_eq!(
                project.tokens(json!({"TEXT": text})).probe(file, spec).probed(),
                text,
                "{spec}"
            );
        }
        let project = Project::new();
        project.charts(&[("web", "")]).set("helmsynth.releases.web.values", json!({"a": text}));
        assert_eq!(project.synth().values("web")["a"], text);
    }
}

#[test]
fn captured_text_is_read_as_what_it_prints() {
    let area =
        "{% macro area() %}{{ region[:2] }}{% endmacro %}{% macro no() %}{{ '' }}{% endmacro %}";
    for (code, expected) in [
        ("area() == 'eu'", json!(true)),
        ("area() in ['eu']", json!(true)),
        ("'eu' in [area()]", json!(true)),
        ("area() is startingwith 'e'", json!(true)),
        ("{'eu': 1}[area()]", json!(1)),
        ("area()[1:]", json!("u")),
        ("area() | first", json!("e")),
        ("no() or 'empty'", json!("empty")),
        ("['us', area()] | sort", json!(["eu", "us"])),
        ("'%s-%s' | format(area(), true)", json!("eu-true")),
    ] {
        let project = Project::new();
        project.probe("probe.yaml.j2", &format!("{area}  {{{{ {code} }}}}"));
        assert_eq!(project.probed(), expected, "{code}");
    }
    let project = Project::new();
    project.tokens(json!({"FLAG": true}));
    project.probe("probe.yaml.j2", "{% set f = FLAG %}{% set x = '--tls=' ~ f %}  {{ x }}");
    project.validate().fails_with(&["(f | string)"]);
}

#[test]
fn a_shell_length_that_opens_a_comment_is_refused() {
    let project = Project::new();
    project.probe("probe.yaml.j2", "  a: echo ${#items[@]}\n  b: 1 {# note #}");
    project.validate().fails_with(&["probe.yaml.j2:5", "{% raw %}"]);
}

#[test]
fn a_number_from_the_command_line_keeps_its_spelling_in_text() {
    for tag in ["1.10", "1234e56", "007", "1.0"] {
        for (file, spec) in [
            ("probe.yaml", "  app:{{TAG}}"),
            ("probe.yaml", "  app:{{VIA}}"),
            ("probe.yaml.j2", "  app:{{ TAG }}"),
            ("probe.yaml.j2", "{% set t = 'app:' ~ TAG %}  {{ t }}"),
            (
                "probe.yaml.j2",
                "{% for a in [context.helmsynth.tokens] | selectattr('TAG') %}  app:{{ a.TAG }}{% endfor %}",
            ),
        ] {
            let project = Project::new();
            project.inputs("tokens: {VIA: {from: helmsynth.tokens.TAG}}").probe(file, spec);
            let bundle = project.synth_with(&["-c", &format!("helmsynth.tokens.TAG={tag}")]);
            assert_eq!(bundle.object(PROBE_ID)["spec"], format!("app:{tag}"), "{spec}");
        }
    }
    let project = Project::new();
    project.inputs("tokens: {TEXT: {from: v, type: string}, NUM: {from: v}}");
    project.probe("probe.yaml.j2", "  [{{ TEXT }}, {{ NUM }}, {{ NUM * 2 }}, {{ NUM > 1 }}]");
    let spec = project.synth_with(&["-c", "v=1.10"]).object(PROBE_ID)["spec"].take();
    assert_eq!(spec, json!(["1.10", 1.1, 2.2, true]));
}

#[test]
fn a_key_on_the_command_line_is_read_as_helm_reads_it_or_refused() {
    let project = Project::new();
    project.charts(&[("web", "")]);
    let bundle = project.synth_with(&["-c", r"helmsynth.releases.web.values.a\.b.c=1"]);
    assert_eq!(bundle.values("web"), json!({"a.b": {"c": 1}}));
    project.run(&["validate", "-c", "list[0]=1"]).fails_with(&["list[0]", "give a list whole"]);
}

#[test]
fn a_misnamed_or_emptied_template_is_refused() {
    let text = object("v1", "ConfigMap", "default", "a");
    for file in ["Post-Helm-x.yaml", "post_helm_x.yaml"] {
        Project::new().template(file, &text).validate().fails_with(&["before Helm"]);
    }
    for (file, text) in [("a.yaml", ""), ("a.yaml", "# gone\n---\n"), ("a.yaml.j2", "\n")] {
        Project::new().template(file, text).validate().fails_with(&["is empty"]);
    }
    let project = Project::new();
    project.template("a.yaml.j2", &format!("{{% if region == 'x' %}}{text}{{% endif %}}"));
    project.run(&["validate", "--strict"]).succeeds();
}

#[test]
fn filters_keep_spellings_and_their_own_results() {
    for (code, expected) in [
        ("{% for k, v in context.m | dictsort %}{{ v }},{% endfor %}", "1.10,1.20,"),
        ("{{ context.l | sort | first }},{{ context.l | max }}", "1.10,1.20"),
        ("{{ context.l | unique | join(',') }}", "1.20,1.10"),
        ("{{ 'v' | replace('v', context.m.a) }},{{ context.m.a | urlencode }}", "1.10,1.10"),
        ("{{ '%s,%.1f,%d,%s' | format(context.m.a, context.m.b, true, true) }}", "1.10,1.2,1,true"),
        (
            "{% for g in [context.m] | groupby('a') %}{{ g.grouper }},{{ g.list[0].b }}{% endfor %}",
            "1.1,1.20",
        ),
        ("{% filter reverse %}a{{ REGION }}{% endfilter %}", "1-tsew-uea"),
    ] {
        let project = Project::new();
        project.probe("probe.yaml.j2", &format!("  \"{code}\""));
        let bundle = project.synth_with(&["-c", r#"m={"b":1.20,"a":1.10}"#, "-c", "l=[1.20,1.10]"]);
        assert_eq!(bundle.object(crate::support::builders::PROBE_ID)["spec"], expected, "{code}");
    }
}

#[test]
fn a_test_for_none_does_not_hide_a_later_type_error() {
    let project = Project::new();
    project.set("c", json!({"nil": null, "word": "a"}));
    project.inputs("tokens: {X: {from: 'c.word - 1 if c.nil is none else 0', default: 1}}");
    project.validate().fails_with(&["invalid operation"]);
}

#[test]
fn a_number_finds_the_key_that_it_spells() {
    let project = Project::new();
    project.set("account", json!(1234)).set("accounts", json!({"1234": "prod"}));
    project.inputs(
        "tokens: {ENV: {from: 'accounts[account]', when: account in accounts, default: no}}",
    );
    project.probe("probe.yaml.j2", "  [{{ ENV }}, {{ context.accounts[1234] | default('no') }}]");
    assert_eq!(project.probed(), json!(["prod", "prod"]));
}

#[test]
fn an_absent_key_named_namespace_is_absent() {
    let project = Project::new();
    project.inputs("tokens: {PLACE: {from: namespace, default: apps}}");
    assert_eq!(project.explain()["tokens"]["PLACE"]["value"], "apps");
}

#[test]
fn no_filter_spells_a_boolean_as_python_does() {
    for (code, text) in [
        ("[context.item] | join(',', attribute='on')", "true"),
        ("[context.item, context.item] | join('-', 'on')", "true-true"),
        ("'%(on)s %(size)03d' | format(context.item)", "true 002"),
        ("'%s' | format(context.item)", r#"{"on":true,"size":2}"#),
        ("'%(on)d' | format(context.item)", "1"),
        ("'%(a)s %(b)s' | format(a=true, b=[false])", "true [false]"),
        ("'%(a)s' | format({'a': 1, 'b': context.absent})", "1"),
        ("context.item | urlencode", "on=true&size=2"),
        ("context.item.on | urlencode", "true"),
    ] {
        let project = Project::new();
        project.set("item", json!({"on": true, "size": 2}));
        let probed = project.probe("probe.yaml.j2", &format!("  {{{{ {code} }}}}")).probed();
        assert_eq!(probed, text, "{code}");
    }
}

#[test]
fn a_float_is_no_integer_in_a_list_of_types_either() {
    let project = Project::new();
    project.tokens(json!({"SIZE": 2.0})).inputs("tokens: {SIZE: {type: [integer, 'null']}}");
    project.validate().fails_with(&["SIZE", "integer"]);
}

#[test]
fn a_context_files_wrapper_is_not_passed_over_in_silence() {
    let project = Project::new();
    project.write_json("prod.json", &json!({"_comment": "prod", "context": {"size": 2}}));
    project
        .run(&["validate", "--context-file", "prod.json"])
        .fails_with(&["unread-key", "prod.json:"]);
}

#[test]
fn a_rule_that_fails_at_deploy_time_quotes_no_secret() {
    let project = Project::new();
    project.set("db.password", json!(SECRET)).probe("probe.yaml", "  {{NEW}}");
    project.inputs(
        "tokens: {OLD: {from: db.password}, NEW: {deferred: true}}\n\
         rules: [{assert: not NEW or NEW == OLD, message: they differ}]",
    );
    project.synth();
    project
        .finalize(r#"{"NEW": "other"}"#, "deploy")
        .fails_with(&["they differ"])
        .never_says(SECRET);
}
