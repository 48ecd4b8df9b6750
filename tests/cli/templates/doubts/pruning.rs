//! Which objects a bundle prunes.

use serde_json::{Value, json};

use crate::support::builders::object;
use crate::support::{Cluster, Project};

const SETTINGS: &str = "v1/ConfigMap/default/settings";

fn with_off(template: &str) -> Project {
    let project = Project::new();
    project.tokens(json!({"OFF": null})).template("app.yaml.j2", template);
    project
}

fn config_map(name: &str) -> String {
    object("v1", "ConfigMap", "default", name)
}

fn own_pruned(project: &Project) -> Vec<String> {
    let mut ids = project.synth_with(&["--strict"]).pruned_ids();
    ids.retain(|id| !id.contains("gco-"));
    ids
}

#[test]
fn an_id_that_depends_on_an_off_token_by_any_route_is_refused() {
    for (before, name) in [
        ("{% set n = OFF + 1 %}", "cache-{{ n }}"),
        ("", "{% if OFF %}{{ OFF }}-{% endif %}settings"),
        ("", "{% if OFF %}a{% else %}b{% endif %}"),
        ("", "a{% for x in OFF %}-b{% endfor %}"),
        ("", "a{{ OFF | safe }}"),
        ("", "{{ 'a' if OFF else 'b' }}"),
        ("{% set n = 'a' %}{% if OFF %}{% set n = 'b' %}{% endif %}", "{{ n }}"),
        ("{% set a, b = OFF %}", "{{ b }}"),
        ("{% set n %}{% if OFF %}x{% endif %}{% endset %}", "a{{ n }}"),
        ("{% macro m(x) %}{{ x | length }}{% endmacro %}", "a{{ m(OFF) }}"),
        ("{% macro m() %}{{ OFF }}{% endmacro %}", "a{{ m() | upper | length }}"),
        ("{% macro m() %}{{ OFF }}{% endmacro %}", "{{ 'a' if m() == 'x' else 'b' }}"),
        (
            "{% set c = namespace(n=0) %}{% for x in OFF %}{% set c.n = c.n + 1 %}{% endfor %}",
            "{{ 'many' if c.n > 3 else 'few' }}",
        ),
        ("{% with n = OFF | default('x') %}", "{{ n }}{% endwith %}"),
        ("{% if not OFF %}", "settings{% endif %}"),
        ("{% if OFF < 5 %}", "settings{% endif %}"),
        (
            "{% macro has(x) %}{% if x in OFF %}y{% endif %}{% endmacro %}",
            "{{ 'a' if has('tls') and not has('mesh') else 'b' }}",
        ),
        (
            "{% set d %}{% for z in OFF %}.{% endfor %}{% endset %}",
            "{{ 'a' if d | length > 1 else 'b' }}",
        ),
        ("{% set m = {OFF: 'a'} %}", "{{ m.x | default('b') }}"),
        ("{% set n = OFF.a %}", "{{ 'a' if n is defined else 'b' }}"),
        ("{% set f = '_' ~ 'a' %}", "a\n{% if OFF %}{% include f %}{% endif %}"),
    ] {
        let text = format!(
            "{before}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  namespace: default\n  name: {name}\n"
        );
        with_off(&text).validate().fails_with(&["app.yaml.j2", "helmsynth.removed"]);
    }
    // The macro's own `if` is first met where it leaves the id alone.
    let suffix = "{% macro suffix() %}{% if OFF %}-canary{% endif %}{% endmacro %}\
                  {% macro gate() %}{% if OFF %}{{ caller() }}{% endif %}{% endmacro %}";
    for name in [
        "web{% if OFF %}{{ suffix() }}{% endif %}",
        "web{% if not OFF %}{{ suffix() }}{% endif %}",
        "web{% call gate() %}{% call gate() %}{% endcall %}{{ suffix() }}{% endcall %}",
    ] {
        let text = format!("{suffix}\n{}data: {{a: 'x{{{{ suffix() }}}}'}}", config_map(name));
        with_off(&text).validate().fails_with(&["app.yaml.j2", "helmsynth.removed"]);
    }
    let custom = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: w\n";
    for rest in ["{% if OFF %}  namespace: a{% endif %}", "  {{ OFF | safe }}"] {
        with_off(&format!("{custom}{rest}")).validate().fails_with(&["cannot be pruned"]);
    }
}

#[test]
fn listing_the_id_in_removed_answers_for_it() {
    let project = with_off(&format!("{{% set n = OFF + 1 %}}\n{}", config_map("cache-{{ n }}")));
    project.set("helmsynth.removed", json!(["v1/ConfigMap/default/cache-4"]));
    assert_eq!(own_pruned(&project), ["v1/ConfigMap/default/cache-4"]);
}

#[test]
fn an_id_that_no_off_token_reaches_is_pruned_whatever_else_depends_on_one() {
    for (before, after) in [
        ("", "  labels:\n{% if OFF %}    a: {{ context.only.when.on }}\n{% endif %}"),
        ("", "data:\n{% if not OFF %}  a: x\n{% endif %}{% if OFF %}  a: y\n{% endif %}"),
        ("{% set d = {'name': 'settings', 'size': OFF} %}", "data: {a: {{ d.name }}{{ d.size }}}"),
        (
            "",
            "data:\n{% for k, v in OFF | items if v %}  {{ k }}: {{ v }}\n{% else %}  a: b{% endfor %}",
        ),
        ("{% macro m(x) %}a: {{ 'b' ~ x }}{% endmacro %}", "data: { {{ m(OFF) | trim }} }"),
        (
            "",
            "{% if OFF %}\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: {{ OFF }}}{% endif %}",
        ),
        ("{% if OFF is defined %}", "{% endif %}"),
        ("{% macro h() %}{{ OFF }}{% endmacro %}", "{% if h() %}data: {}{% endif %}"),
        ("{% macro h() %}{{ OFF }}{% endmacro %}", "{% if h() == 'x' %}data: {}{% endif %}"),
        (
            "{% macro h() %}{% if OFF %}a: b{% endif %}{% endmacro %}",
            "data:\n  {{ h() | indent(2) }}",
        ),
        ("", "data:\n{% for x in OFF recursive %}  a: b\n{{ loop(x.more) }}{% endfor %}"),
        (
            "{% set m = {'a': OFF} %}{% for k, v in m | items %}",
            "data: { {{ k }}: {{ v }} }{% endfor %}",
        ),
        ("{% for v in [{'a': OFF}] + [] %}", "data: {a: {{ v.a }} }{% endfor %}"),
        ("", "data: {a: {{ (OFF + 1) * 2 not in (1, 2) }}, b: {{ -OFF is not odd }}}"),
    ] {
        let project = with_off(&format!("{before}\n{}{after}", config_map("settings")));
        assert_eq!(own_pruned(&project), [SETTINGS], "{before}{after}");
    }
}

#[test]
fn a_token_that_a_template_reassigns_still_switches_it() {
    let text = format!("{{% set OFF = OFF | default('x') %}}\n{}", config_map("settings"));
    assert_eq!(own_pruned(&with_off(&text)), [SETTINGS]);
    let shadowing = format!("{{% set OFF = 'settings' %}}\n{}", config_map("{{ OFF }}"));
    assert_eq!(with_off(&shadowing).synth().applied_ids(), [SETTINGS]);
}

#[test]
fn an_off_object_needs_its_namespace_too() {
    let text = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a, labels: {b: {{OFF}}}}";
    for file in ["app.yaml", "app.yaml.j2"] {
        let project = Project::new();
        project.tokens(json!({"OFF": null})).template(file, text);
        project.validate().fails_with(&["has no `metadata.namespace`"]);
    }
}

#[test]
fn an_off_token_in_a_yaml_comment_is_refused() {
    for comment in ["# host: {{OFF}}", "data: {} # {% raw %}{{OFF}}{% endraw %}"] {
        with_off(&(config_map("settings") + comment)).validate().fails_with(&["j2:7", "{# … #}"]);
    }
    let used = config_map("settings") + "# {{ OFF }}\ndata: {a: {{ OFF }}}";
    assert_eq!(own_pruned(&with_off(&used)), [SETTINGS]);
}

#[test]
fn an_off_object_that_asks_to_be_kept_is_retained() {
    let keep = "    helm.sh/resource-policy: keep\n";
    for annotation in [keep.to_owned(), format!("{{% if OFF %}}{keep}{{% endif %}}")] {
        let text =
            format!("{}  annotations:\n    a: {{{{ OFF }}}}\n{annotation}", config_map("settings"));
        let project = with_off(&text);
        assert_eq!(own_pruned(&project), [""; 0]);
        assert!(project.synth().index()["retained"].as_array().unwrap().contains(&json!(SETTINGS)));
    }
}

fn gadget_crd() -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "gadgets.example.com"},
        "spec": {
            "group": "example.com", "scope": "Cluster",
            "names": {"kind": "Gadget", "plural": "gadgets"},
            "versions": [{"name": "v1", "served": true, "storage": true,
                          "schema": {"openAPIV3Schema": {"type": "object"}}}],
        },
    })
}

/// A committed Gadget with a stray namespace, which then loses it and is listed in `removed`.
fn stray_namespace(with_crd: bool) -> Project {
    let project = Project::new();
    if with_crd {
        project.template("00-crd.yaml", &gadget_crd().to_string());
    }
    project.template("gadget.yaml", &object("example.com/v1", "Gadget", "stray", "g")).synth();
    project.template("gadget.yaml", &object("example.com/v1", "Gadget", "", "g"));
    project.set("helmsynth.removed", json!(["example.com/v1/Gadget/stray/g"]));
    project
}

#[test]
fn a_stray_namespace_makes_no_second_object() {
    let project = stray_namespace(true);
    let summary = project.run(&["diff", "--format", "json"]).json()["summary"].take();
    assert_eq!([&summary["orphaned"], &summary["deleted"], &summary["created"]], [0, 0, 0]);
    assert_eq!(own_pruned(&project), [""; 0]);
    stray_namespace(false).validate().fails_with(&["could delete", "helmsynth.crds"]);
}

#[test]
#[ignore = "needs an API server"]
fn the_object_with_a_stray_namespace_survives_the_deploy() {
    let (cluster, project) = (Cluster::start(), stray_namespace(true));
    cluster.deploy(&project.bundle(crate::support::REGION)).succeeds();
    let uid = || cluster.get("", "gadget/g").unwrap()["metadata"]["uid"].take();
    let before = uid();
    cluster.deploy(&project.synth()).succeeds();
    assert_eq!(uid(), before);
}
