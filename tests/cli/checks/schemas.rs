//! Offline validation against Kubernetes' schemas and CRDs.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Outcome, Project, REGION, repo_path};

fn fixture(name: &str) -> String {
    fs::read_to_string(repo_path(&format!("tests/fixtures/objects/{name}"))).unwrap()
}

/// An object named `a`, with `body` from line 4. `kind` is `apiVersion/kind`.
fn object(kind: &str, body: &str) -> String {
    let (version, kind) = kind.rsplit_once('/').unwrap();
    format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a, namespace: a}}\n{body}\n")
}

fn pod(container: &str) -> String {
    object("v1/Pod", &format!("spec: {{containers: [{{name: a, image: a, {container}}}]}}"))
}

fn widget(fields: &str) -> String {
    object("example.com/v1/Widget", &format!("spec: {{size: 1, owner: null, {fields}}}"))
}

/// A project with the Widget CRD in `crds`, and `text` as its template.
fn project(text: &str) -> Project {
    let project = Project::new();
    project.write("crds/widget.yaml", fixture("widget-crd.yaml"));
    project.set("helmsynth.crds", json!(["crds/*.yaml"])).template("a.yaml", text);
    project
}

fn validate(text: &str) -> Outcome {
    project(text).run(&["validate"])
}

#[track_caller]
fn assert_one_error(outcome: &Outcome) {
    assert_eq!(outcome.stderr.matches("error:").count(), 1, "{outcome}");
}

#[test]
fn a_fault_is_an_error_at_the_templates_line() {
    let service = |spec: &str| object("v1/Service", &format!("spec: {spec}"));
    for (text, wanted) in [
        (pod("imagePulPolicy: Never"), "did you mean `imagePullPolicy`?"),
        (pod("args: a"), "`spec.containers[0].args` must be a list"),
        (pod("env: [{name: A, value: 1}]"), "must be a string, found the integer 1"),
        (pod("env: [{name: A}, {name: A}]"), "repeats an earlier item's `name`"),
        (pod("env: [null]"), "`spec.containers[0].env[0]` is an empty item"),
        (pod("ports: [{name: a}]"), "ports[0].containerPort` is missing"),
        (pod("ports: [{containerPort: 1, name: metrics-over-https}]"), "a valid port name"),
        (pod("resources: {limits: {memory: 1GB}}"), "must be a quantity"),
        (pod("resources: {limits: {memroy: 1Gi}}"), "is not a container resource"),
        (pod("livenessProbe: {periodSeconds: 1}"), "add one of httpGet, exec"),
        (pod("livenessProbe: {tcpSocket: {port: true}}"), "an integer or a string"),
        (object("v1/Pod", "spec: {containers: []}"), "`spec.containers` is empty"),
        (object("v1/Pod", "spec: {containers: [{name: a}]}"), "image` is missing"),
        (service("{type: NodePort}"), "`spec.ports` is missing"),
        (service("{clusterIP: None, selector: {a b: c}}"), "not a valid label key"),
        (service("{clusterIP: None, selector: {a: b c}}"), "a valid label value"),
        (widget("mod: fast"), "did you mean `mode`?"),
        (widget("mode: fats"), "did you mean `fast`?"),
        (widget("code: null"), "`spec.code` cannot be null"),
        (widget("code: A"), "a match of `^[a-z]+$`"),
        (widget("tags: [a, a]"), "repeats an earlier item"),
        (widget("template: {kind: A}"), "`spec.template.apiVersion` is missing"),
    ] {
        assert_one_error(&validate(&text).fails_with(&[wanted, "templates/a.yaml:4:"]));
    }
    validate(&service("{clusterIP: None}").replace("name: a", "name: 1a"))
        .fails_with(&["must be a valid name", "templates/a.yaml:3:"]);
}

#[test]
fn a_workload_must_select_its_own_pods() {
    let deployment = |selector: &str, labels: &str| {
        let template = format!(
            "{{metadata: {{labels: {labels}}}, spec: {{containers: [{{name: a, image: a}}]}}}}"
        );
        validate(&object(
            "apps/v1/Deployment",
            &format!("spec: {{selector: {selector}, template: {template}}}"),
        ))
    };
    deployment("{matchLabels: {app: a}}", "{app: a, tier: b}").succeeds();
    deployment("{matchExpressions: [{key: app, operator: Exists}]}", "{app: a}").succeeds();
    deployment("{matchLabels: {app: a}}", "{ap: a}").fails_with(&["a label that the pods lack"]);
    deployment("{}", "{app: a}").fails_with(&["`spec.selector` is empty"]);
}

#[test]
fn valid_objects_pass_without_a_warning() {
    let documents = fixture("valid.yaml");
    let named = documents.split("\n---\n").zip(0..);
    let named: Vec<_> = named.map(|(text, at)| text.replace("UNIQUE", &format!("a{at}"))).collect();
    let project = project(&named.join("\n---\n"));
    project.set("helmsynth.allow_secrets", json!(["*"]));
    // Each object is a sample by itself.
    project
        .set("helmsynth.allow", json!([{"code": "missing-reference"}, {"code": "will-not-work"}]));
    project.run(&["validate", "--strict"]).succeeds().never_says("Not checked");
}

#[test]
fn what_the_server_takes_but_mangles_is_refused() {
    validate(&widget("bare: {a: 1}")).fails_with(&["would drop the unknown field `spec.bare.a`"]);
    validate(&widget("open: {known: {dept: 1}}")).fails_with(&["did you mean `depth`?"]);
    validate(&pod("livenessProbe: {grpc: {port: 1}, periodSeconds: 8589934592}"))
        .fails_with(&["32-bit"]);
}

#[test]
fn a_removed_or_misspelt_api_names_the_right_one() {
    for (kind, wanted) in [
        ("batch/v1beta1/CronJob", "removed in Kubernetes 1.25; use `batch/v1`"),
        ("extensions/v1beta1/Ingress", "1.22; use `networking.k8s.io/v1`"),
        ("policy/v1beta1/PodSecurityPolicy", "Pod Security Admission"),
        ("networking.k8.io/v1/Ingress", "use `networking.k8s.io/v1`"),
        ("apps/v1/Deploymnet", "did you mean `Deployment`?"),
        ("v1/Certificate", "has no `v1` Certificate"),
        ("apps/v1/Rollout", "check `apiVersion`"),
        ("example.com/v2/Widget", "it serves v1"),
    ] {
        validate(&object(kind, "")).fails_with(&[wanted]);
    }
}

#[test]
fn a_crd_in_the_bundle_supplies_a_schema() {
    let project = Project::new();
    project.template("b.yaml", &widget("paused: 1")).run(&["validate"]).succeeds();
    project.template("a.yaml", &fixture("widget-crd.yaml"));
    project.run(&["synth"]).fails_with(&["`spec.paused` must be a boolean", "templates/b.yaml:4:"]);
    assert!(!project.has("rendered"));
}

#[test]
fn unknown_kinds_and_exempt_objects_pass_and_are_counted() {
    let project = project(&pod("newField: 1"));
    project.template("b.yaml", &object("example.org/v1/Gadget", "spec: 1"));
    project.run(&["validate"]).fails_with(&["helmsynth.skip_validation"]);
    project.set("helmsynth.skip_validation", json!(["v1/Pod/*"]));
    project.run(&["validate"]).succeeds().stdout_has(&["schema: 2 objects (Gadget, Pod)"]);
    let report = project.run(&["validate", "--format", "json"]).succeeds().json();
    assert_eq!(report["unchecked"], json!({"example.org/v1/Gadget": 1, "v1/Pod": 1}));
}

#[test]
fn a_shared_fault_is_reported_once_and_a_regions_own_is_still_found() {
    let project = project(&pod("tty: {{TTY}}"));
    project.regions(&["a", "b", "c"]).set("helmsynth.tokens.TTY", json!("yes"));
    assert_one_error(&project.run(&["validate"]).fails_with(&["must be a boolean"]));
    let only_c = json!([{"regions": ["c"], "context": {"helmsynth": {"tokens": {"TTY": 1}}}}]);
    project.set("helmsynth.tokens.TTY", json!(true)).set("helmsynth.overrides", only_c);
    project.run(&["validate", "--region", "[ab]"]).succeeds();
    project.run(&["validate"]).fails_with(&["found the integer 1"]);
}

#[test]
fn a_secrets_values_stay_masked() {
    for body in [
        "data: {a: hunter2!}",
        "data:\n  a: [hunter2]",
        "stringdata:\n  a: hunter2",
        "dta:\n  a: |\n    hunter2",
        "stringData: hunter2",
        "stringData:\ntoken: hunter2",
    ] {
        let project = project(&object("v1/Secret", body));
        project.set("helmsynth.allow_secrets", json!(["*"]));
        for format in ["text", "json"] {
            project.run(&["validate", "--format", format]).exits(2).never_says("hunter2");
        }
    }
}

#[test]
fn a_password_in_a_one_line_variable_stays_masked() {
    validate(&pod("env: [{name: DB_PASSWORD, value: 987654}]"))
        .fails_with(&["must be a string"])
        .never_says("987654");
}

#[test]
fn deferred_values_are_checked_by_finalize_and_never_shown() {
    let project =
        project(&object("v1/Service", "spec:\n  clusterIP: {{IP}}\n  selector: {{PODS}}"));
    project.write("inputs.yaml", "tokens: {IP: {deferred: true}, PODS: {deferred: true}}");
    project.set("helmsynth.inputs", json!("inputs.yaml")).synth();
    let finalize = |ip: &str, pods: Value| {
        project.write_json("outputs.json", &json!({"IP": ip, "PODS": pods}));
        project.run(&["finalize", "--region", REGION, "--outputs", "outputs.json", "--to", "final"])
    };
    finalize("", json!({})).fails_with(&["`spec.ports` is missing"]);
    for pods in [json!("hunter2"), json!({"a": "hunter2!"}), json!({"hunter2!": "a"})] {
        finalize("None", pods).fails_with(&["spec.selector", "a.yaml:6:"]).never_says("hunter2");
    }
    assert!(!project.has("final"));
    finalize("None", json!({"a": "b"})).succeeds();
}
