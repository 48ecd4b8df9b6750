//! A slip of the keyboard is refused. It is never ignored, and never deletes.

use serde_json::json;

use super::fleet;
use crate::charts::{Shop, config_map, widget_crd};
use crate::support::Project;
use crate::support::builders::{PROBE_ID, object};

#[test]
fn only_a_written_null_switches_a_token_off() {
    let project = Project::new();
    project.probe("a.yaml", "  a: {{T}}");
    let with = |value: &str| {
        project.write("more.yaml", format!("helmsynth:\n  tokens:\n    T: {value}\n"));
        project.run(&["synth", "--context-file", "more.yaml"])
    };
    with("").fails_with(&["more.yaml:3", "write `null`"]);
    with("#ff8800").fails_with(&["more.yaml:3", "in quotes"]);
    for off in ["null", "~"] {
        with(off).succeeds();
        assert!(
            project
                .synth_with(&["--context-file", "more.yaml"])
                .pruned_ids()
                .contains(&PROBE_ID.into())
        );
    }
}

#[test]
fn a_setting_outside_helmsynth_is_refused_unless_a_template_reads_it() {
    for key in ["retain", "overrides", "releases"] {
        let project = Project::new();
        project.set(key, json!([])).validate().fails_with(&["unread-key", key]);
        project
            .probe("a.yaml.j2", &format!("  a: {{{{ context.{key} }}}}"))
            .synth_with(&["--strict"]);
    }
    let project = Project::empty();
    project.write(
        "helmsynth.yaml",
        "helmsynth: {clusters: {a: {region: r, context: {retain: ['*']}}}}",
    );
    project.validate().fails_with(&["unread-key", "`retain`"]);
}

fn with_values_pattern() -> Project {
    let project = fleet("charts: charts.yaml");
    let source =
        "repo_url: 'https://charts.example.com', chart: web, version: 1.0.0, namespace: web";
    project.write(
        "charts.yaml",
        format!("charts: {{web: {{{source}, values_files: ['values/web.{{env}}.yaml']}}}}"),
    );
    project.write("values/web.dev.yaml", "a: 1");
    project
}

#[test]
fn a_values_file_that_nearly_fits_its_pattern_is_refused() {
    for name in ["web.prod.yml", "web.prod.yaml.j2", "web-prod.yaml", "web.prd.yaml"] {
        let project = with_values_pattern();
        project.write(&format!("values/{name}"), "a: 2");
        project.validate().fails_with(&[name, "values/web.prod.yaml"]);
    }
}

#[test]
fn values_files_of_other_environments_get_one_warning_for_all() {
    let project = with_values_pattern();
    for name in ["staging", "sandbox", "training"] {
        project.write(&format!("values/web.{name}.yaml"), "a: 2");
    }
    let outcome = project.validate().warns(&["3 files"]);
    assert_eq!(outcome.stderr.matches("unused-values-file").count(), 1, "{outcome}");
}

#[test]
fn a_template_with_another_ending_is_refused() {
    for name in ["a.json", "a.YAML"] {
        let text = r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}"#;
        Project::new().template(name, text).validate().fails_with(&[name, "ignored-file"]);
    }
}

#[test]
fn a_name_that_is_one_slip_from_a_real_one_is_refused() {
    fleet("overrides: [{clusters: ['prd-*'], context: {}}]").validate().fails_with(&["prd-*"]);

    let project = Project::new();
    project.charts(&[("web", "")]).set("helm.wbe.enabled", json!(false));
    project.validate().fails_with(&["did you mean `web`?"]);

    let project = Project::new();
    project.inputs("tokens: {LEVEL: {default: 1}}").probe("a.yaml", "  a: {{LEVEL}}");
    project.tokens(json!({"LEVLE": 2})).validate().fails_with(&["did you mean `LEVEL`?"]);

    let project = Project::new();
    let misspelt = object("example.com/v1", "Widgte", "default", "a");
    project.template("a.yaml", &widget_crd(&[])).template("b.yaml", &misspelt);
    project.validate().fails_with(&["unknown-kind", "`Widget`"]);
}

#[test]
#[ignore = "needs Helm"]
fn a_charts_value_that_is_one_slip_from_a_default_is_refused() {
    let text = config_map("a", "on: '{{ .Values.persistence }}'");
    let files = [("templates/a.yaml", &*text), ("values.yaml", "persistence: false")];
    let shop = Shop::with(&files, "values: {persistance: true}");
    shop.validate().fails_with(&["unused-value", "`persistence`"]);
}

#[test]
fn a_source_that_cannot_be_there_is_refused_in_spite_of_a_default() {
    let project = Project::new();
    project.inputs("tokens: {HOST: {deferred: true, from: output.host, default: a}}");
    project.probe("a.yaml", "  a: {{HOST}}").validate().fails_with(&["unknown-source"]);
}

#[test]
fn a_kustomize_overlay_is_refused_as_a_group() {
    let project = Project::new();
    project
        .write("overlay/kustomization.yaml", "{resources: [../base], patches: [{path: a.yaml}]}")
        .write("overlay/a.yaml", object("v1", "ConfigMap", "default", "a"))
        .set("helmsynth.manifests.app.path", json!("overlay"));
    project.validate().fails_with(&["kustomization"]);
}

#[test]
fn a_catalogs_version_that_reaches_no_cluster_gets_a_warning() {
    let pin = "{helmsynth: {releases: {web: {version: 1.0.0}}}}";
    let project =
        fleet(&format!("charts: charts.yaml, overrides: [{{clusters: ['*'], context: {pin}}}]"));
    let source = "repo_url: 'https://charts.example.com', chart: web, namespace: web";
    project.write("charts.yaml", format!("charts: {{web: {{{source}, version: 2.0.0}}}}"));
    project.validate().warns(&["shadowed-version", "2.0.0"]);
}

#[test]
fn a_slip_that_would_prune_or_deploy_a_default_is_refused() {
    for glob in ["v1/ConfigMpa/default/*", "ConfigMap/default/a"] {
        Project::new().set("helmsynth.retain", json!([glob])).validate().fails_with(&["retain"]);
    }
    for from in ["cluster.lables.env", "cluster.labels.evn", "context.size"] {
        let project = fleet("inputs: inputs.yaml");
        project.write("inputs.yaml", format!("tokens: {{ENV: {{from: {from}, default: dev}}}}"));
        project.validate().fails_with(&["unknown-source"]);
    }
    let text = object("v1", "ConfigMap", "default", "a") + "# was: {% if T %}x{% endif %}\n";
    let project = Project::new();
    project
        .template("a.yaml.j2", &text)
        .tokens(json!({"T": null}))
        .validate()
        .fails_with(&["token-in-comment"]);

    let misspelt = object("argoproj.io/v1alpha1", "Aplication", "argocd", "a");
    Project::new().template("a.yaml", &misspelt).validate().fails_with(&["`Application`"]);
}
