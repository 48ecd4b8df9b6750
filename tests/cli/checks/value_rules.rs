//! The server's rules on values in built-in kinds, without a server.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::checks::value_damage::Place;
use crate::support::builders::SECRET;
use crate::support::{Bundle, Project, repo_path};

/// Validates each of `texts` as a template, in one run, and gives the first error in each.
fn first_errors(project: &Project, texts: &[String]) -> BTreeMap<usize, String> {
    project
        .set("helmsynth.templates", json!(["cases"]))
        .set("helmsynth.allow_secrets", json!(["*"]));
    // The texts have nothing to do with each other.
    project.set("helmsynth.allow", json!([{"code": "will-not-work"}]));
    for (index, text) in texts.iter().enumerate() {
        project.write(
            &format!("cases/{index}.yaml"),
            text.replace("UNIQUE", &format!("case-{index}")),
        );
    }
    let report = project.run(&["validate", "--format", "json"]).json();
    let mut errors = BTreeMap::new();
    for error in report["diagnostics"].as_array().unwrap() {
        if error["severity"] == "error" {
            let file = error["file"].as_str().unwrap_or_else(|| panic!("{error}"));
            let index = file.trim_start_matches("cases/").trim_end_matches(".yaml");
            errors
                .entry(index.parse().unwrap_or_else(|_| panic!("{error}")))
                .or_insert(error["message"].to_string());
        }
    }
    errors
}

#[test]
fn we_give_the_servers_recorded_verdict_on_everyday_mistakes() {
    let text = fs::read_to_string(repo_path("tests/fixtures/value-rules.json")).unwrap();
    let rows: Vec<Value> = serde_json::from_str(&text).unwrap();
    let template = |row: &Value| {
        let mut object = row["object"].clone();
        object["metadata"]["name"] = json!("UNIQUE");
        object.to_string()
    };
    let errors = first_errors(&Project::new(), &rows.iter().map(template).collect::<Vec<_>>());
    let wrong =
        rows.iter().enumerate().filter(|(at, row)| row["accepted"] == errors.contains_key(at));
    let wrong: Vec<_> =
        wrong.map(|(at, row)| format!("{}: {:?}", row["set"], errors.get(&at))).collect();
    assert!(rows.len() > 100 && wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_deferred_token_passes_in_any_place_of_a_valid_object() {
    let valid = Bundle::at(repo_path("tests/fixtures/objects")).documents("values.yaml");
    let mut texts: Vec<String> = valid.iter().map(Value::to_string).collect();
    for Place { object, pointer } in Place::all(&valid) {
        // What a CRD defines must be known before `finalize`.
        if object["kind"] == "CustomResourceDefinition" {
            continue;
        }
        let mut copy = object.clone();
        *copy.pointer_mut(&pointer).unwrap() = json!("BARE");
        texts.push(format!("{copy:#}").replace("\"BARE\"", "{{LATER}}"));

        let (mut copy, (parent, key)) = (object.clone(), pointer.rsplit_once('/').unwrap());
        if let Some(map) = copy.pointer_mut(parent).unwrap().as_object_mut() {
            let value = map.remove(&key.replace("~1", "/")).unwrap();
            map.insert("{{LATER}}".to_owned(), value);
            texts.push(format!("{copy:#}"));
        }
    }
    let errors = first_errors(&deferring(), &texts);
    assert!(errors.is_empty(), "{errors:#?}");
}

fn deferring() -> Project {
    let project = Project::new();
    project.inputs("tokens: {LATER: {deferred: true}}");
    project
}

const SERVICE: &str = "apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  ports:
    - port: 80
      protocol: tcp
";

#[test]
fn an_error_is_at_its_line_and_says_what_is_allowed() {
    Project::new().template("web.yaml", SERVICE).run(&["validate"]).fails_with(&[
        "`spec.ports[0].protocol` must be one of `TCP`, `UDP`, `SCTP`, found the string \"tcp\"",
        "web.yaml:7:17",
        "did you mean `TCP`?",
    ]);
}

#[test]
fn an_exempt_object_is_not_held_to_the_rules() {
    let project = Project::new();
    project.template("web.yaml", SERVICE).set("helmsynth.skip_validation", json!(["*/web"]));
    project.run(&["validate"]).succeeds();
}

#[test]
fn data_may_fill_its_limit_but_not_pass_it() {
    let object = |kind: &str, path: &str, size: usize| {
        let mut object = json!({"apiVersion": "v1", "kind": kind});
        object["metadata"] = json!({"name": "UNIQUE", "namespace": "default"});
        path.split('.').fold(&mut object, |node, key| &mut node[key])["a"] =
            json!("A".repeat(size));
        object.to_string()
    };
    let texts = [
        object("ConfigMap", "data", 1 << 20),
        object("ConfigMap", "data", (1 << 20) + 1),
        object("Secret", "data", (1 << 20) / 3 * 4),
        object("Secret", "data", (1 << 20) / 3 * 4 + 4),
        object("ConfigMap", "metadata.annotations", (256 << 10) - 1),
        object("ConfigMap", "metadata.annotations", 256 << 10),
    ];
    let errors = first_errors(&Project::new(), &texts);
    assert_eq!(errors.keys().collect::<Vec<_>>(), [&1, &3, &5], "{errors:#?}");
}

#[test]
fn finalize_holds_a_deferred_value_to_the_rules_without_showing_it() {
    let project = deferring();
    let quota = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: a, namespace: default}\n\
                 spec:\n  hard:\n    {{LATER}}: 1\n";
    project
        .template("web.yaml", &SERVICE.replace("tcp", "{{LATER}}"))
        .template("quota.yaml", quota);
    project.synth();
    project
        .finalize(&json!({"LATER": SECRET}).to_string(), "deploy")
        .fails_with(&[
            "`spec.ports[0].protocol` must be one of",
            "`spec.hard.***` must have as its key",
        ])
        .never_says(SECRET);
}

#[test]
fn a_unit_without_a_number_is_refused() {
    let quota = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: a, namespace: default}\n\
                 spec: {hard: {memory: Gi}}\n";
    Project::new()
        .template("quota.yaml", quota)
        .run(&["validate"])
        .fails_with(&["must be a quantity"]);
}

#[test]
fn durations_and_base64_are_read_as_go_reads_them() {
    let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}";
    let texts = [
        format!(
            "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: a, namespace: default}}, \
             spec: {{schedule: '@every 1.2.3h', jobTemplate: {{spec: {{template: {pod}}}}}}}}}"
        ),
        "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: default}, \
         type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: \"bm90\\nanNvbg==\\n\"}}"
            .to_owned(),
    ];
    let errors = first_errors(&Project::new(), &texts);
    assert!(errors[&0].contains("schedule") && errors[&1].contains("JSON"), "{errors:#?}");
}
