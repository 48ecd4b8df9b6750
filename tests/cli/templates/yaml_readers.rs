//! kubectl and Helm must read what we write as we meant it.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::support::{Bundle, Project, Tools, cases};

const PROBE: &str = "pre-helm/probe.yaml";
const VALUES: &str = "values/argocd.yaml";

/// A project with the YAML text `spec` under `spec:`, in both a manifest and Helm values.
fn probe(spec: &str) -> Project {
    let project = Project::with_argocd(json!({"enabled": true}));
    let head = "apiVersion: example.com/v1\nkind: Probe\nmetadata:\n  name: probe\n";
    project
        .template("probe.yaml", &format!("{head}spec:{spec}\n"))
        .template("values-argocd.yaml", &format!("spec:{spec}\n"));
    project
}

/// `spec` as kubectl reads it, then as Helm does.
fn read_back(bundle: &Bundle) -> [Value; 2] {
    let tools = Tools::new();
    [
        tools.kubectl_reads(&bundle.text(PROBE))[0]["spec"].take(),
        tools.helm_reads(&bundle.text(VALUES))["spec"].take(),
    ]
}

#[derive(Deserialize)]
struct ScalarCase {
    plain: String,
    kubectl: Reading,
    helm: Reading,
}

#[derive(Deserialize)]
struct Reading {
    r#type: String,
    value: Value,
}

impl Reading {
    fn is(&self, found: &Value) -> bool {
        match self.r#type.as_str() {
            // JSON does not keep 1.0 apart from 1.
            "float" => found.is_number() && found.as_f64() == self.value.as_f64(),
            _ => *found == self.value,
        }
    }
}

#[test]
#[ignore = "needs kubectl and Helm"]
fn a_plain_scalar_means_the_same_after_passing_through() {
    let (unreadable, readable): (Vec<_>, Vec<_>) = cases::<ScalarCase>("yaml-scalars.json")
        .into_iter()
        .partition(|case| case.kubectl.r#type == "error");
    for case in unreadable {
        probe(&format!(" {}", case.plain))
            .run(&["synth"])
            .fails_with(&["probe.yaml:5", &case.plain]);
    }

    let list: String = readable.iter().map(|case| format!("\n- {}", case.plain)).collect();
    let [kubectl, helm] =
        read_back(&probe(&list).set("helmsynth.allow", json!([{"code": "large-integer"}])).synth());
    assert_eq!(kubectl.as_array().unwrap().len(), readable.len());
    for (index, case) in readable.iter().enumerate() {
        assert!(
            case.kubectl.is(&kubectl[index]),
            "kubectl read {} as {}",
            case.plain,
            kubectl[index]
        );
        assert!(case.helm.is(&helm[index]), "Helm read {} as {}", case.plain, helm[index]);
    }
}

/// Seeded strings, dense in what YAML gives a meaning to.
fn awkward_strings() -> Vec<String> {
    let strategy = prop_oneof![
        "[-+]?[0-9_.:eExob]{1,8}",
        "(?i:y|n|yes|no|on|off|true|false|null|~|[-+]?\\.inf|\\.nan|<<|=)",
        "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt ][0-9]{2}:[0-9]{2}:[0-9]{2}Z?)?",
        "[-?:,\\[\\]{}#&*!|>'\"%@`\\\\ a]{0,5}",
        "( |\t|\n|\r|a|#|: |- |---|\\.\\.\\.){1,8}",
        "[\\x00-\\x1f\\x7f-\\xa0\u{2028}\u{2029}\u{feff}\u{fffd}-\u{10000}a\n]{1,4}",
        "\\{\\{ ?(REGION|UNDECLARED|\\.Values\\.x) ?\\}\\}",
        "([a-z]{1,9} ){20,250}",
        "\\PC{0,12}",
    ];
    let mut runner = TestRunner::deterministic();
    (0..2000).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Sends `strings` through a token, each as a list item, a map's key and a map's value,
/// and compares them with what each of `readers` finds.
fn assert_strings_survive<const N: usize>(strings: &[String], readers: fn(&Bundle) -> [Value; N]) {
    let entries =
        strings.iter().map(|text| json!([text, Map::from_iter([(text.clone(), json!(text))])]));
    let entries: Vec<Value> = entries.collect();
    let project = probe(" {{STRINGS}}");
    project.set("helmsynth.tokens.STRINGS", json!(entries));
    project.set("helmsynth.allow", json!([{"code": "unfilled-text"}]));
    for (reader, found) in readers(&project.synth()).iter().enumerate() {
        for (index, entry) in entries.iter().enumerate() {
            assert_eq!(&found[index], entry, "reader {reader}");
        }
    }
}

#[test]
fn any_string_stays_that_string_to_a_yaml_1_2_reader() {
    assert_strings_survive(&awkward_strings(), |bundle| {
        [PROBE, VALUES].map(|file| bundle.documents(file)[0]["spec"].take())
    });
}

#[test]
#[ignore = "needs kubectl and Helm"]
fn any_string_stays_that_string_to_kubectl_and_helm() {
    let mut strings = awkward_strings();
    strings.extend(cases::<ScalarCase>("yaml-scalars.json").into_iter().map(|case| case.plain));
    assert_strings_survive(&strings, read_back);
}

#[test]
#[ignore = "needs kubectl"]
fn a_revision_that_looks_like_something_else_stays_a_string() {
    let (project, tools) = (Project::minimal_example(), Tools::new());
    for revision in ["1234567", "12e4567", "0755", "1.10", "no", "a: b #c"] {
        let bundle = project.set("helm.argocd.gitops.revision", json!(revision)).synth();
        let objects = tools.kubectl_reads(&bundle.text("post-helm/post-helm-argocd-gitops.yaml"));
        assert_eq!(objects[0]["spec"]["source"]["targetRevision"], revision);
    }
}
