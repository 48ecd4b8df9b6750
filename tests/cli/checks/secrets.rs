//! One matrix: no kind of secret is shown by any command, in any format.

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::builders::{SECRET, object};

/// Puts a secret with this text into a project.
type Plant = fn(&Project, &str);

fn values(project: &Project, values: Value) {
    project.set("helmsynth.releases.web.values", values);
}

fn token(project: &Project, name: &str, text: &str, file: &str, spec: &str) {
    project.tokens(json!({name: text})).probe(file, spec);
}

const KINDS: &[Plant] = &[
    |project, text| values(project, json!({"auth": {"secretKey": text}})),
    |project, text| values(project, json!({"credentials": {"github": text}})),
    |project, text| values(project, json!({"secrets": {"stripe": text}, "apiKeys": [text]})),
    |project, text| values(project, json!({"apiKey": {"value": text}})),
    |project, text| values(project, json!({"env": [{"name": "JWT_SECRET", "value": text}]})),
    |project, text| values(project, json!({"db": format!("postgres://me:12/{text}@db")})),
    |project, text| values(project, json!({"db": format!("server=db;password={text};a=1")})),
    |project, text| values(project, json!({"args": ["-v", format!("--password={text}")]})),
    |project, text| values(project, json!({"args": ["--password", text]})),
    |project, text| values(project, json!({"hosts": {format!("https://me:{text}@host"): 1}})),
    |project, text| values(project, json!({"file": format!("a: 1\ndb:\n  password: {text}\n")})),
    |project, text| token(project, "DB_PASSWORD", text, "a.yaml", "  login: me-{{DB_PASSWORD}}"),
    |project, text| {
        token(project, "DB_PASSWORD", text, "a.yaml", "  file: |\n    a\n    {{DB_PASSWORD}}")
    },
    |project, text| {
        project.set("db.password", json!(text)).inputs("tokens: {LOGIN: {from: db.password}}");
        project.probe("a.yaml", "  login: {{LOGIN}}");
    },
    |project, text| {
        project.set("db.password", json!(text));
        project.probe("a.yaml.j2", "  login: {{ context.db.password }}");
    },
    |project, text| {
        let secret = object("v1", "Secret", "web", "db") + "stringData: {a: {{SEED}}, b: {{OFF}}}";
        project.template("off.yaml", &secret).probe("a.yaml", "  login: {{SEED}}");
        project.tokens(json!({"SEED": text, "OFF": null}));
    },
];

const COMMANDS: &[&str] = &[
    "diff",
    "diff --format json",
    "diff --format markdown",
    "check",
    "check --format json",
    "validate --strict",
    "validate --strict --format json",
    "explain",
    "explain --format json",
    "explain values.web",
    "explain values.web --format json",
    "explain helmsynth",
    "explain db",
    "explain db.password --format json",
    "explain DB_PASSWORD",
    "explain LOGIN",
    "explain SEED --format json",
    "graph",
];

fn with_release() -> Project {
    let project = Project::new();
    project.charts(&[("web", "")]);
    project
}

#[test]
fn no_command_shows_a_secret_that_is_added_or_changed() {
    for plant in KINDS {
        let project = with_release();
        for age in ["old", "new"] {
            project.synth();
            plant(&project, &format!("{SECRET}-{age}"));
            project.run(&["diff"]).succeeds().stdout_has(&["***"]);
            for command in COMMANDS {
                project.run(&command.split(' ').collect::<Vec<_>>()).never_says(SECRET);
            }
        }
    }
}

#[test]
fn the_names_of_secrets_are_shown() {
    for names in [
        json!({"secretName": "db-login"}),
        json!({"existingSecret": "db-login"}),
        json!({"auth": {"existingPasswordSecret": "db-login"}}),
        json!({"secretRefs": {"password": "db-login"}}),
        json!({"secrets": ["db-login"], "secret": {"name": "db-login"}}),
        json!({"imagePullSecret": "db-login"}),
        json!({"args": ["--tls-secret=db-login"]}),
    ] {
        let project = with_release();
        project.synth();
        values(&project, names);
        for command in [&["diff"][..], &["check"], &["explain", "values.web"]] {
            project.run(command).stdout_has(&["db-login"]).never_says("warning");
        }
    }
}

#[test]
fn a_failed_constraint_does_not_quote_a_secret() {
    let secret = object("v1", "Secret", "web", "db") + "stringData:\n  a: {{ X }}\n  b: {{OFF}}";
    for (key, file) in [("db.password", ""), ("db.a", "off.yaml"), ("db.a", "off.yaml.j2")] {
        let project = Project::new();
        project.inputs(&format!("tokens: {{X: {{from: {key}, maxLength: 3}}}}"));
        if !file.is_empty() {
            project
                .template(file, &secret.replace("{{ X }}", "{{X}}"))
                .tokens(json!({"OFF": null}));
        }
        project.set(key, json!(SECRET)).validate().fails_with(&["maxLength"]).never_says(SECRET);
    }
}

#[test]
fn an_error_does_not_quote_a_secret() {
    for start in ["!", "*", "&a &", "!!", "@", "%"] {
        let secret =
            object("v1", "Secret", "web", "db") + &format!("stringData:\n  a: {start}{SECRET}");
        Project::new().template("a.yaml", &secret).validate().exits(2).never_says(SECRET);
    }
    let project = Project::new();
    let service = object("v1", "Service", "web", "a") + "spec: {ports: [{port: {{API_TOKEN}}}]}";
    project.template("a.yaml", &service).tokens(json!({"API_TOKEN": SECRET}));
    project.validate().fails_with(&["must be an integer"]).never_says(SECRET);
}

#[test]
fn finalize_refuses_another_environments_output_folder() {
    let project = Project::of_regions();
    for out in ["rendered/prod", "rendered/staging"] {
        project.run(&["synth", "--out", out]).succeeds();
    }
    for to in ["rendered/staging", "rendered/staging/new", "rendered/staging/eu-west-1/new"] {
        project.run(&["finalize", "--out", "rendered/prod", "--to", to]).fails_with(&["reach Git"]);
    }
}

#[test]
fn no_line_of_a_report_is_a_command_to_a_ci_runner() {
    let project = with_release();
    let file = |end: &str| json!({"file": format!("::error::a\n##[error]b\n{end}\n")});
    values(&project, file("old"));
    project.synth();
    values(&project, file("new"));
    for format in ["text", "markdown"] {
        let report = project.run(&["diff", "--format", format]).stdout_has(&["::error::a"]);
        assert!(report.stdout.lines().all(|line| !line.trim().starts_with("::")), "{report}");
        report.never_says("##[");
    }
    let report = project.run(&["diff", "--format", "json"]).never_says("##[").json();
    assert_eq!(report["changes"][0]["patch"][0]["value"], file("new")["file"]);
}
