//! A secret is refused by where it comes from.

use serde_json::json;

use super::{commit, git};
use crate::charts::Shop;
use crate::support::builders::SECRET;
use crate::support::{Outcome, Project};

#[test]
fn an_input_that_git_ignores_is_refused_unless_the_output_is_ignored_too() {
    let values_file = Project::new();
    values_file.charts(&[("web", "values_files: [private.yaml]")]);
    let read_file = Project::new();
    read_file.probe("a.yaml.j2", "  a: {{ file('private.yaml') }}");
    let context_file = Project::new();
    context_file.probe("a.yaml.j2", "  a: {{ context.word }}");
    for (project, args) in [
        (values_file, &["synth"][..]),
        (read_file, &["synth"]),
        (context_file, &["synth", "--context-file", "private.yaml"]),
    ] {
        project
            .write("private.yaml", format!("word: {SECRET}"))
            .write(".gitignore", "private.yaml\n");
        commit(&project);
        project.run(args).fails_with(&["Git ignores private.yaml"]).never_says(SECRET);
        project.run(&[&["explain", "values.web.word"], &args[1..]].concat()).never_says(SECRET);
        assert!(!project.has("rendered"));
        project.write(".gitignore", "private.yaml\nrendered/\n").run(args).succeeds();
    }
}

#[test]
fn a_secret_from_a_flag_is_refused() {
    for (token, spec) in
        [("DB_PASSWORD", "  a: {{DB_PASSWORD}}"), ("WORD", "  a: postgres://app:{{WORD}}@db/a")]
    {
        let project = Project::new();
        let flag = format!("helmsynth.tokens.{token}={SECRET}");
        let outcome = project.probe("a.yaml", spec).run(&["synth", "-c", &flag]);
        outcome.fails_with(&["secret-in-flag", "deferred token"]).never_says(SECRET);
        assert!(!project.has("rendered"));
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_flags_value_that_a_chart_puts_into_a_secret_is_refused_and_not_cached() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: '{{ .Values.word }}'} }";
    let shop = Shop::with(&[("templates/a.yaml", secret), ("values.yaml", "word: x")], "");
    let flag = format!("helmsynth.releases.app.values.word={SECRET}");
    shop.run(&["synth", "-c", &flag]).fails_with(&["secret-in-flag"]).never_says(SECRET);
    shop.run(&["validate", "-c", &flag]).never_says(SECRET);
    assert!(shop.has(".cache/helmsynth"));
    Outcome::of(shop.command_of("grep").args(["-r", SECRET, "."])).exits(1);
}

#[test]
fn a_finalized_bundle_stays_out_of_git() {
    let project = Project::new();
    project.inputs("tokens: {X: {deferred: true}}").probe("a.yaml", "  a: {{X}}").synth();
    project.finalize(&json!({"X": SECRET}).to_string(), "deploy").succeeds();
    commit(&project);
    git(&project, &["ls-files"]).stdout_has(&["rendered/"]).never_says("deploy/");
}

#[test]
fn a_reference_to_a_secret_is_no_secret() {
    for values in [
        "password: '${DB_PASSWORD}'",
        "apiKey: '$(API_KEY)'",
        "clientSecret: '$oidc.clientSecret'",
        "password: '<path:secret/data/db#password>'",
        "USE_ID_TOKEN: 1",
        "url: 'postgres://name@db'",
    ] {
        Project::new()
            .charts(&[("web", &format!("values: {{{values}}}"))])
            .synth_with(&["--strict"]);
    }
}
