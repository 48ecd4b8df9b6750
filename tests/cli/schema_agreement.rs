//! The validator against a real API server, on valid objects and on seeded, damaged copies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Bundle, Cluster, Project, repo_path, shared_path};

/// What kubectl and the server say of an unknown field, a wrong type and a missing field.
const SHAPE: [&str; 5] = [
    "unable to decode",
    "typed patch object",
    "failed to convert",
    "must be of type",
    "Required value",
];

/// Every field and list item in `value`, as JSON pointers.
fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => {
            map.iter().map(|(key, child)| (key.replace('/', "~1"), child)).collect()
        }
        Value::Array(items) => (0..).map(|index: u32| index.to_string()).zip(items).collect(),
        _ => return,
    };
    for (key, child) in children {
        let pointer = format!("{at}/{key}");
        pointers(child, &pointer, all);
        all.push(pointer);
    }
}

/// `objects`, and `count` copies that each have one fault.
fn with_damaged_copies(objects: Vec<Value>, count: usize) -> Vec<Value> {
    let mut places = Vec::new();
    for object in &objects {
        let mut all = Vec::new();
        pointers(object, "", &mut all);
        let id = ["/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace"];
        // The rules for a CRD's own schema are beyond a schema, as docs/validation.md says.
        all.retain(|pointer| !id.contains(&&**pointer) && !pointer.contains("openAPIV3Schema"));
        places.extend(all.into_iter().map(|pointer| (object, pointer)));
    }
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32]);
    let mut pick = |choices: usize| random.next_u32() as usize % choices;
    let mut damage = || {
        let (object, pointer) = &places[pick(places.len())];
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let (mut copy, key) = ((*object).clone(), key.replace("~1", "/"));
        match (copy.pointer_mut(parent).unwrap().as_object_mut(), pick(3)) {
            (Some(map), 0) => drop(map.remove(&key)),
            (Some(map), 1) => {
                let value = map.remove(&key).unwrap();
                map.insert(key + "x", value);
            }
            _ => {
                let value = copy.pointer_mut(pointer).unwrap();
                let mut others = vec![json!("text"), json!(7), json!(true), json!(["a"])];
                others.extend([json!({"a": "b"}), Value::Null]);
                others
                    .retain(|other| std::mem::discriminant(other) != std::mem::discriminant(value));
                *value = others.swap_remove(pick(others.len()));
            }
        }
        copy
    };
    let copies: Vec<Value> = (0..count).map(|_| damage()).collect();
    [objects, copies].concat()
}

/// Has both judges look at `valid` and at `damaged` copies, and asserts that they agree.
fn compare(title: &str, cluster: &Cluster, valid: Vec<Value>, damaged: usize) {
    let project = Project::new();
    let crds = [
        shared_path("real-world/argo-cd/crds.yaml"),
        repo_path("tests/fixtures/objects/widget-crd.yaml"),
    ];
    for (index, path) in crds.iter().enumerate() {
        let text = fs::read_to_string(path).unwrap();
        project.write(&format!("crds/{index}.yaml"), &text);
        cluster.apply(&text);
    }
    cluster.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).succeeds();
    project.set(
        "helmsynth",
        json!({"templates": ["cases"], "crds": ["crds"], "allow_secrets": ["*"]}),
    );

    let originals = valid.len();
    let mut cases = BTreeMap::new();
    for (index, mut object) in with_damaged_copies(valid, damaged).into_iter().enumerate() {
        if !object["metadata"]["name"].as_str().unwrap().contains("UNIQUE") {
            object["metadata"]["name"] = json!("UNIQUE");
        }
        let name = format!("case-{index:04}");
        let text = object.to_string().replace("UNIQUE", &name);
        project.write(&format!("cases/{name}.yaml"), &text);
        cases.insert(name, text);
    }
    let case = Regex::new(r"case-\d{4}").unwrap();
    let case_in = |text: &str| case.find(text).map(|name| name.as_str().to_owned());

    let report = project.run(&["validate", "--format", "json"]).exits(2).json();
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    let errors = diagnostics.filter(|diagnostic| diagnostic["severity"] == "error");
    let we_refuse: BTreeSet<String> =
        errors.map(|error| case_in(error["file"].as_str().unwrap()).unwrap()).collect();

    let folder = project.path("cases");
    let apply = ["apply", "--server-side", "--dry-run=server", "--validate=strict", "-f"];
    let outcome = cluster.kubectl(&[&apply[..], &[folder.to_str().unwrap()]].concat());
    let accepted: BTreeSet<String> = outcome.stdout.lines().filter_map(case_in).collect();
    let (mut reasons, mut current) = (BTreeMap::<String, String>::new(), String::new());
    // kubectl lists the files that it cannot even send on one line.
    let stderr = outcome.stderr.replace(", unable to decode", "\nunable to decode");
    for line in stderr.lines().filter(|line| !line.starts_with("Warning:")) {
        current = case_in(line).unwrap_or(current);
        *reasons.entry(current.clone()).or_default() += line;
    }

    let (mut shape, mut other, mut other_caught, mut faults) = (0, 0, 0, String::new());
    for (index, (name, text)) in cases.iter().enumerate() {
        let refused = we_refuse.contains(name);
        if accepted.contains(name) {
            if refused {
                faults += &format!("refused, but the server accepts: {text}\n");
            }
            continue;
        }
        let reason = reasons.get(name).unwrap_or_else(|| panic!("no verdict on {text}"));
        assert!(index >= originals, "the server refuses an undamaged object: {reason}");
        if SHAPE.iter().any(|words| reason.contains(words)) {
            shape += 1;
            if !refused {
                faults += &format!("accepted, but the server says: {reason}\n");
            }
        } else {
            other += 1;
            other_caught += usize::from(refused);
        }
    }
    assert!(faults.is_empty(), "{faults}");
    println!(
        "{title}: {originals} valid and {damaged} damaged; the server accepts {}, and so do we; \
         it refuses {shape} for their shape, and so do we; of its {other} other refusals we share {other_caught}",
        accepted.len()
    );
    assert!(shape > damaged / 2 && accepted.len() > originals, "the damage is one-sided");
}

#[test]
#[ignore = "needs ../shared and an API server"]
fn we_agree_with_the_server_on_the_real_platform() {
    let project = Project::empty();
    let file = |name: &str| shared_path(&format!("real-world/gco/{name}")).display().to_string();
    let (config, context, outputs) =
        (file("cdk.json"), file("helmsynth.json"), file("outputs.json"));
    let flags =
        ["--config", &config, "--context-file", &context, "--out", "out", "--region", "us-east-1"];
    project.run(&[&["synth"], &flags[..]].concat()).succeeds();
    project
        .run(&[&["finalize", "--outputs", &outputs, "--to", "final"], &flags[..]].concat())
        .succeeds();
    let mut objects = Bundle::at(project.path("final")).objects();
    // Neither judge has their CRDs.
    let unknown = ["IngressClassParams", "NodePool", "ScaledJob"];
    objects.retain(|object| !unknown.iter().any(|kind| object["kind"] == *kind));

    let cluster = Cluster::start();
    for namespace in objects.iter().filter(|object| object["kind"] == "Namespace") {
        cluster.apply(&namespace.to_string());
    }
    compare("the real platform", &cluster, objects, 600);
}

#[test]
#[ignore = "needs ../shared and an API server"]
fn we_agree_with_the_server_on_other_kinds_and_on_custom_resources() {
    let cluster = Cluster::start();
    cluster.kubectl(&["create", "serviceaccount", "default"]).succeeds();
    let objects = Bundle::at(repo_path("tests/fixtures/objects")).documents("valid.yaml");
    compare("other kinds", &cluster, objects, 900);
}

#[test]
#[ignore = "needs ../shared and an API server"]
fn we_agree_with_the_server_on_our_application_and_project() {
    let cluster = Cluster::start();
    cluster.kubectl(&["create", "namespace", "argocd"]).succeeds();
    let mut objects = Project::minimal_example().synth().objects();
    objects.retain(|object| object["apiVersion"] == "argoproj.io/v1alpha1");
    assert_eq!(objects.len(), 2);
    compare("Argo CD", &cluster, objects, 100);
}
