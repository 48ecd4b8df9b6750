//! The validator against a real API server, on valid objects and on seeded, damaged copies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use regex::Regex;
use serde_json::{Value, json};

use crate::checks::value_damage::{self, Place};
use crate::support::{Bundle, Cluster, Project, repo_path, shared_path};

/// What kubectl and the server say of an unknown field, a wrong type and a missing field.
const SHAPE: [&str; 5] = [
    "unable to decode",
    "typed patch object",
    "failed to convert",
    "must be of type",
    "Required value",
];

/// `objects`, and `count` copies that each have one fault.
fn with_damaged_copies(objects: Vec<Value>, count: usize) -> Vec<Value> {
    let mut places = Place::all(&objects);
    // The rules for a CRD's own schema are beyond a schema, as docs/validation.md says.
    places.retain(|place| !place.pointer.contains("openAPIV3Schema"));
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32]);
    let mut pick = |choices: usize| random.next_u32() as usize % choices;
    let mut damage = || {
        let Place { object, pointer } = &places[pick(places.len())];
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

/// One object, and why each judge refuses it, if it does.
struct Verdict {
    text: String,
    ours: Option<String>,
    servers: Option<String>,
}

/// Has both judges look at `objects`.
fn judge(cluster: &Cluster, objects: Vec<Value>) -> Vec<Verdict> {
    let project = Project::of_regions();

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
        json!({"templates": ["cases"], "crds": ["crds"], "allow_secrets": ["*"], "allow": [{"code": "lenient-field"}]}),
    );

    let mut cases = BTreeMap::new();
    for (index, mut object) in objects.into_iter().enumerate() {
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

    // The server's dry run judges each object alone.
    project.set("helmsynth.allow", json!([{"code": "will-not-work"}, {"code": "lenient-field"}]));
    let report = project.run(&["validate", "--format", "json"]).exits(2).json();
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    let errors = diagnostics.filter(|diagnostic| diagnostic["severity"] == "error");
    let mut ours: BTreeMap<String, String> = errors
        .map(|error| {
            (case_in(error["file"].as_str().unwrap()).unwrap(), error["message"].to_string())
        })
        .collect();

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

    let verdict = |(name, text): (String, String)| {
        let reason = || reasons.remove(&name).unwrap_or_else(|| panic!("no verdict on {text}"));
        Verdict {
            servers: (!accepted.contains(&name)).then(reason),
            ours: ours.remove(&name),
            text,
        }
    };
    cases.into_iter().map(verdict).collect()
}

fn false_refusals(verdicts: &[Verdict]) -> String {
    let accepted = verdicts.iter().filter(|verdict| verdict.servers.is_none());
    let describe = |Verdict { text, ours, .. }: &Verdict| {
        Some(format!("the server accepts, but we say {}: {text}\n", ours.as_ref()?))
    };
    accepted.filter_map(describe).collect()
}

/// Asserts that the judges agree on `valid` and on `damaged` copies with a fault of shape.
fn compare(title: &str, cluster: &Cluster, valid: Vec<Value>, damaged: usize) {
    let originals = valid.len();
    let verdicts = judge(cluster, with_damaged_copies(valid, damaged));
    let accepted = verdicts.iter().filter(|verdict| verdict.servers.is_none()).count();
    let (mut shape, mut other, mut other_caught, mut faults) = (0, 0, 0, false_refusals(&verdicts));
    for (index, verdict) in verdicts.iter().enumerate() {
        let Some(reason) = &verdict.servers else { continue };
        let refused = verdict.ours.is_some();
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
        "{title}: {originals} valid and {damaged} damaged; the server accepts {accepted}, and so do we; \
         it refuses {shape} for their shape, and so do we; of its {other} other refusals we share {other_caught}"
    );
    assert!(shape > damaged / 2 && accepted > originals, "the damage is one-sided");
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

/// To try other damage, set `HELMSYNTH_TEST_SEED` to a number below 256.
#[test]
#[ignore = "needs ../shared and an API server"]
fn we_agree_with_the_server_on_values() {
    const DAMAGED: usize = 3000;
    let seed = std::env::var("HELMSYNTH_TEST_SEED").map_or(200, |seed| seed.parse().unwrap());
    let cluster = Cluster::start();
    cluster.kubectl(&["create", "serviceaccount", "default"]).succeeds();
    let valid = Bundle::at(repo_path("tests/fixtures/objects")).documents("values.yaml");
    let (originals, copies) = (valid.len(), value_damage::copies(&valid, seed, DAMAGED));
    let verdicts = judge(&cluster, [valid, copies].concat());
    for verdict in &verdicts[..originals] {
        assert_eq!(verdict.servers, None, "the server refuses an undamaged object");
    }

    let refused: Vec<_> = verdicts.iter().filter(|verdict| verdict.servers.is_some()).collect();
    let missed: Vec<_> = refused.iter().filter(|verdict| verdict.ours.is_none()).collect();
    for reason in missed.iter().flat_map(|verdict| &verdict.servers) {
        println!("missed: {reason}");
    }
    let (accepted, caught) = (verdicts.len() - refused.len(), refused.len() - missed.len());
    println!(
        "values: {originals} valid and {DAMAGED} damaged; the server accepts {accepted}; \
         of its {} refusals we share {caught}",
        refused.len()
    );
    let faults = false_refusals(&verdicts);
    assert!(faults.is_empty(), "{faults}");
    assert!(caught * 100 >= refused.len() * 95, "we miss more than 5% of the refusals");
    assert!(accepted > DAMAGED / 5 && refused.len() > DAMAGED / 5, "the damage is one-sided");
}
