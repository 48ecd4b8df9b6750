//! A CRD's defaults, junctions, formats, patterns and CEL rules.

use serde_json::{Value, json};

use crate::support::{Cluster, Project, shared_path};

/// The CRD of `Thing{number}`, whose `spec` has the YAML `schema`.
fn crd(number: usize, schema: &str) -> String {
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: {{name: thing{number}s.example.com}}\nspec:\n  group: example.com\n  \
         scope: Namespaced\n  names: {{kind: Thing{number}, plural: thing{number}s}}\n  \
         versions:\n  - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: \
         {{type: object, properties: {{spec: {schema}}}}}}}}}\n"
    )
}

fn thing(number: usize, spec: &str) -> String {
    format!(
        "---\napiVersion: example.com/v1\nkind: Thing{number}\n\
         metadata: {{name: a, namespace: default}}\nspec: {spec}\n"
    )
}

fn project(schema: &str, spec: &str) -> Project {
    let project = Project::new();
    project.write("crd.yaml", crd(0, schema)).set("helmsynth.crds", json!(["crd.yaml"]));
    project.template("a.yaml", &thing(0, spec));
    project
}

const FIELDS: &str = "type: object, properties: {a: {type: integer}, b: {type: integer, default: 5}, \
    s: {type: string, maxLength: 99}, x-y: {type: number}, d: {type: string, format: duration}, \
    p: {x-kubernetes-int-or-string: true}, l: {type: array, maxItems: 9, items: {type: integer}}, \
    set: {type: array, maxItems: 9, x-kubernetes-list-type: set, items: {type: integer}}}";

fn ruled(rule: &str) -> String {
    format!("{{{FIELDS}, x-kubernetes-validations: [{{rule: {}, message: no way}}]}}", json!(rule))
}

/// A schema, a value that it admits, and one that it refuses.
fn cases() -> Vec<(String, &'static str, &'static str)> {
    let fields = |more: &str| format!("{{{FIELDS}, {more}}}");
    let text = |more: &str| format!("{{type: string, {more}}}");
    let keyed = "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], \
        items: {type: object, properties: {k: {type: string, default: a}}}}";
    vec![
        (fields("oneOf: [{required: [a]}, {required: [s]}]"), "{a: 1}", "{a: 1, s: x}"),
        (fields("oneOf: [{required: [a]}, {required: [b]}]"), "{}", "{a: 1}"),
        (fields("anyOf: [{required: [a]}, {required: [s]}]"), "{a: 1, s: x}", "{}"),
        (fields("allOf: [{properties: {a: {minimum: 2}}}]"), "{a: 2}", "{a: 1}"),
        (fields("not: {required: [a, s]}"), "{a: 1}", "{a: 1, s: x}"),
        (keyed.into(), "[{}, {k: b}]", "[{}, {k: a}]"),
        ("{type: integer, multipleOf: 5}".into(), "10", "11"),
        ("{type: number, multipleOf: 0.1}".into(), "0.3", "0.35"),
        (text("format: ipv4"), "010.0.0.1", "10.0.0.256"),
        (text("anyOf: [{format: ipv4}, {format: ipv6}]"), "'::1'", "a.b"),
        (text("format: cidr"), "fd00::/8", "10.0.0.0/33"),
        (text("format: hostname"), "a-b.example.com", "a_b.example.com"),
        (text("format: uri"), "/a", "example.com"),
        (text("format: email"), "a@b", "a"),
        (text("format: mac"), "0a-00-00-00-00-01", "0a-00"),
        (text("format: uuid"), "123e4567e89b12d3a456426614174000", "123e-4567"),
        (text("format: date"), "'2028-02-29'", "'2029-02-29'"),
        (text("format: date-time"), "'2030-01-02T23:59:59Z'", "'2030-02-30T03:04:05Z'"),
        (text("format: date-time"), "'2030-01-02T03:04:05+02:00'", "'2030-01-02T24:04:05Z'"),
        (text("format: duration"), "3 days", "soon"),
        (text(r"pattern: '^\<a\>$'"), "<a>", "a"),
        (text("pattern: '^[a&&b]+$'"), "a&b", "c"),
        (text(r"pattern: '^[\w-.]+$'"), "a-b.c", "é"),
        (text(r"pattern: '^{a}\Q.*\E[][]x{2}$'"), "'{a}.*[xx'", "'{a}b[xx'"),
        (ruled("self.a < self.b"), "{a: 4}", "{a: 5}"),
        (ruled("self.s.size() == 1"), "{s: é}", "{s: ab}"),
        (ruled(r"self.s.matches('^\\w+$')"), "{s: e}", "{s: é}"),
        (ruled("self.x__dash__y / 2.0 == 0.5"), "{x-y: 1}", "{x-y: 2}"),
        (ruled("self.d < duration('1h')"), "{d: 59m}", "{d: 61m}"),
        (ruled("self.set == [1, 2]"), "{set: [2, 1]}", "{set: [2, 3]}"),
        (ruled("self.l.all(x, self.l.exists_one(y, x == y))"), "{l: [1, 2]}", "{l: [1, 1]}"),
        (ruled("self.l.filter(x, x > 1).map(x, x * 2).sum() == 4"), "{l: [1, 2]}", "{l: [3]}"),
        (ruled("self.?a.orValue(1) == 1"), "{}", "{a: 2}"),
        (ruled("type(self.p) == string || self.p > 0"), "{p: a}", "{p: 0}"),
        (ruled("quantity(self.s).isLessThan(quantity('1Gi'))"), "{s: 1G}", "{s: 2G}"),
        (ruled("sets.contains([1, 2], self.l)"), "{l: [1]}", "{l: [3]}"),
        (ruled("!!has(self.a)"), "{a: 1}", "{}"),
        (ruled(r#"self.s == 'a\"' // it's a comment"#), r#"{s: 'a"'}"#, r#"{s: 'a\"'}"#),
        (ruled(r#"self.s == r"""a"\b""""#), r#"{s: 'a"\b'}"#, r"{s: 'a\b'}"),
        (ruled("self.s.split('').size() == 2"), "{s: ab}", "{s: abc}"),
        (ruled("self.s.replace('a', 'b', -1) == 'bb'"), "{s: aa}", "{s: ac}"),
        (ruled("self.d == duration('1044s')"), "{d: 0.29h}", "{d: 1µs}"),
        (
            ruled("timestamp(self.s).getHours() == 23"),
            "{s: '2030-01-01T01:00:00+02:00'}",
            "{s: '2030-01-01T23:00:00+02:00'}",
        ),
        (ruled("isQuantity(self.s)"), "{s: Gi}", "{s: ' 1'}"),
        (ruled("isCIDR(self.s)"), "{s: 0.0.0.0/0}", "{s: 10.0.0.0/08}"),
        (ruled("semver(self.s) == semver('1.0.0')"), "{s: 1.0.0+a}", "{s: 1.0.0-a}"),
        (
            ruled("!format.uuid().validate(self.s).hasValue()"),
            "{s: 123e4567e89b12d3a456426614174000}",
            "{s: a}",
        ),
    ]
}

#[test]
fn each_keyword_admits_and_refuses() {
    for (schema, good, bad) in cases() {
        println!("{schema}");
        project(&schema, good).run(&["validate"]).succeeds().never_says("Not checked");
        project(&schema, bad).run(&["validate"]).fails_with(&["a.yaml:5", "`spec"]);
    }
}

#[test]
#[ignore = "needs ../shared and an API server"]
fn the_server_gives_the_same_verdicts() {
    let (cluster, cases) = (Cluster::start(), cases());
    cluster.apply(&cases.iter().enumerate().map(|(at, case)| crd(at, &case.0)).collect::<String>());
    cluster.await_crds();
    let apply = ["apply", "--server-side", "--dry-run=server", "-o", "name", "-f", "-"];
    let good: String = cases.iter().enumerate().map(|(at, case)| thing(at, case.1)).collect();
    cluster.kubectl_with_input(&apply, &good).succeeds();
    let bad: String = cases.iter().enumerate().map(|(at, case)| thing(at, case.2)).collect();
    assert_eq!(cluster.kubectl_with_input(&apply, &bad).exits(1).stdout, "");
}

#[test]
fn a_broken_rule_gives_its_message_and_defaults_stay_out_of_the_bundle() {
    let schema = ruled("self.a < self.b");
    project(&schema, "{a: 9}").run(&["validate"]).fails_with(&["no way", "`self.a < self.b`"]);
    assert_eq!(project(&schema, "{a: 1}").synth().objects()[0]["spec"], json!({"a": 1}));
    project(&ruled("self.a == oldSelf.a + 1"), "{a: 1}")
        .run(&["validate"])
        .succeeds()
        .never_says("Not checked");
    // This one the server runs even when it creates the object.
    let on_create =
        ruled("oldSelf.hasValue()").replace("message:", "optionalOldSelf: true, message:");
    project(&on_create, "{a: 1}").run(&["validate"]).succeeds().stdout_has(&["Not checked"]);
}

#[test]
fn a_rule_without_a_verdict_is_counted_and_refuses_nothing() {
    let nested = "self.l.all(x, ".repeat(12) + "true" + &")".repeat(12);
    for (rule, reason) in [
        ("self.a.noSuchFunction()", "unsupported"),
        ("self.a >", "unsupported"),
        ("Thing{a: 1} == self", "unsupported"),
        ("self.s == 'absent'", "unsupported"),
        ("self.a / 0 == 1", "unsupported"),
        ("--self.a == 1", "unsupported"),
        ("string(duration('90s')) == '90s'", "unsupported"),
        ("string(1e21) == '1e+21'", "unsupported"),
        ("!quantity('1000m').isInteger()", "unsupported"),
        ("timestamp('2030-01-01T01:00:00+02:00').getHours('UTC') == 23", "unsupported"),
        (&("(".repeat(900) + "false" + &")".repeat(900)), "unsupported"),
        (&("1+".repeat(2000) + "self.s == 1"), "unsupported"),
        (&nested, "too-much-work"),
        ("lists.range(9000000000).size() == 0", "too-much-work"),
    ] {
        let project = project(&ruled(rule), "{a: 1, l: [1, 2, 3, 4, 5, 6, 7, 8, 9]}");
        let outcome = project.run(&["validate", "--strict", "--format", "json"]).succeeds();
        let report = outcome.never_says("panicked").json();
        assert_eq!(report["unchecked"], json!({"example.com/v1/Thing0": 1}), "{rule}");
        assert_eq!(report["undecided"][0]["reason"], reason, "{rule}");
    }
}

#[test]
fn only_a_rule_that_reads_a_deferred_value_waits_for_it() {
    let validate = |schema: &str| {
        let project = project(schema, "{a: 1, s: '{{LATER}}'}");
        project.inputs("tokens:\n  LATER: {deferred: true}\n");
        project.run(&["validate"])
    };
    for schema in [
        ruled("self.s == 'a'"),
        format!("{{{FIELDS}, not: {{properties: {{s: {{minLength: 1}}}}}}}}"),
    ] {
        validate(&schema).succeeds().stdout_has(&["1 object (Thing0)", "reads a deferred value"]);
    }
    validate(&ruled("has(self.s) && self.a == 2")).fails_with(&["no way"]);
}

#[test]
fn lint_holds_a_tenants_object_to_its_crd() {
    let gitops = json!({"repo_url": "https://example.com/a.git", "path": "apps"});
    let project = Project::with_argocd(json!({"enabled": true, "gitops": gitops}));
    let schema = ruled("self.a < self.b");
    let crd = crd(0, &schema);
    project.write("crd.yaml", crd).set("helmsynth.crds", json!(["crd.yaml"]));
    project.set("helmsynth.tenancy.extra_resources", json!({"example.com": ["thing0s"]}));
    let lint = |spec| {
        let text = thing(0, spec);
        project
            .write("repo/apps/a.yaml", text.replace("default", "gco-jobs"))
            .run(&["lint", "repo"])
    };
    lint("{a: 1, s: null}").succeeds();
    lint("{a: 9}").exits(1).stdout_has(&["no way"]);
}

#[test]
#[ignore = "needs ../shared"]
fn gateway_apis_own_examples_get_the_servers_verdict() {
    let read =
        |name| std::fs::read(shared_path(&format!("real-world/gateway-api/{name}"))).unwrap();
    let project = Project::new();
    project.write("crds.yaml", read("crds.yaml")).set("helmsynth.crds", json!(["crds.yaml"]));
    let mut rows: Vec<Value> = serde_json::from_slice(&read("examples.json")).unwrap();
    // One run for all, since reading the CRDs takes most of it. So names must differ.
    let mut validate = |accepted: bool| {
        let mut files = Vec::new();
        for (at, row) in rows.iter_mut().enumerate().filter(|(_, row)| row["accepted"] == accepted)
        {
            for (index, object) in row["objects"].as_array_mut().unwrap().iter_mut().enumerate() {
                let name = object["metadata"]["name"].as_str().unwrap();
                object["metadata"]["name"] = json!(format!("{name}-{at}-{index}"));
            }
            let list = json!({"apiVersion": "v1", "kind": "List", "items": row["objects"]});
            files.push(format!("row-{at}.yaml"));
            project.template(&format!("row-{at}.yaml"), &list.to_string());
        }
        (files, project.run(&["validate", "--format", "json"]))
    };
    let (valid, outcome) = validate(true);
    assert_eq!(outcome.succeeds().json()["undecided"], Value::Null);
    let (invalid, outcome) = validate(false);
    let report = outcome.exits(2).json();
    let lists = report.as_object().unwrap().values().filter_map(Value::as_array);
    let errors: String =
        lists.flatten().filter(|fault| fault["code"].is_null()).map(Value::to_string).collect();
    let passed: Vec<_> = invalid.iter().filter(|file| !errors.contains(*file)).collect();
    assert!(passed.is_empty(), "{passed:?}");
    assert!(!valid.is_empty() && !invalid.is_empty());
    println!("{} valid and {} invalid examples", valid.len(), invalid.len());
}
