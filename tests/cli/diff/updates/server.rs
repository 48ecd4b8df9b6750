//! What a real API server makes of updates that are applied as `helmsynth-deploy` applies them.

use std::collections::{HashMap, HashSet};
use std::thread;

use serde_json::{Value, json};

use super::{Update, fixture};
use crate::support::{Cluster, Outcome};

#[derive(Debug)]
pub enum Fate {
    /// The old or the new object could not even be created.
    Invalid,
    Refused,
    /// Accepted, but the object does not act as one that is made afresh.
    Ignored,
    Done,
}

impl Fate {
    pub fn is_in_place(&self) -> Option<bool> {
        match self {
            Self::Invalid => None,
            Self::Refused | Self::Ignored => Some(false),
            Self::Done => Some(true),
        }
    }
}

const APPLY: [&str; 3] = ["apply", "--server-side", "--force-conflicts"];
const OURS: &str = "--field-manager=helmsynth";

pub fn fates(updates: &[Update]) -> Vec<Fate> {
    let cluster = Cluster::start();
    cluster.apply(&fixture("surroundings.yaml"));
    cluster.await_crds();
    let all: Vec<&Update> = updates.iter().collect();
    let valid = accepted(&cluster, &all, |update| &update.new, &["--dry-run=server"]);
    let dry_run = [&APPLY[..], &[OURS, "--dry-run=server", "-o", "json"]].concat();
    let fresh = by_name(run(&cluster, &dry_run, valid.iter().map(|update| &update.new)));

    let created = accepted(&cluster, &valid, |update| &update.old, &[]);
    cluster.await_crds();
    bind_claims(&cluster, &created);
    let updated = accepted(&cluster, &created, |update| &update.new, &[]);
    let get = ["get", "-o", "json"];
    let live = by_name(run(&cluster, &get, updated.iter().map(|update| &update.new)));

    let created: HashSet<&str> = created.iter().map(|update| update.name()).collect();
    let fate = |update: &Update| match live.get(update.name()) {
        _ if !created.contains(update.name()) => Fate::Invalid,
        None => Fate::Refused,
        Some(live) if behaviour(live) != behaviour(&fresh[update.name()]) => Fate::Ignored,
        Some(_) => Fate::Done,
    };
    updates.iter().map(fate).collect()
}

/// Runs kubectl on the objects. It handles one at a time, so several share the work.
fn run<'a>(
    cluster: &Cluster,
    args: &[&str],
    objects: impl Iterator<Item = &'a Value>,
) -> Vec<Outcome> {
    let lines: Vec<String> = objects.map(|object| format!("{object}\n")).collect();
    let args = &[args, &["-f", "-"]].concat();
    thread::scope(|scope| {
        let share = |lines: &[String]| {
            let input = lines.concat();
            scope.spawn(move || cluster.kubectl_with_input(args, &input))
        };
        let shares: Vec<_> = lines.chunks(lines.len().div_ceil(4)).map(share).collect();
        shares.into_iter().map(|share| share.join().unwrap()).collect()
    })
}

/// Applies one side of each update, and gives those that the server took.
fn accepted<'u>(
    cluster: &Cluster,
    updates: &[&'u Update],
    side: fn(&Update) -> &Value,
    flags: &[&str],
) -> Vec<&'u Update> {
    let args = [&APPLY[..], &[OURS, "-o", "name"], flags].concat();
    let outcomes = run(cluster, &args, updates.iter().map(|update| side(update)));
    let lines = outcomes.iter().flat_map(|outcome| outcome.stdout.lines());
    let names: HashSet<&str> = lines.filter_map(|line| line.rsplit('/').next()).collect();
    assert!(!names.is_empty(), "{}", outcomes[0]);
    updates.iter().copied().filter(|update| names.contains(update.name())).collect()
}

fn by_name(lists: Vec<Outcome>) -> HashMap<String, Value> {
    let items = |list: Outcome| list.succeeds().json()["items"].as_array().unwrap().clone();
    let name = |item: &Value| item["metadata"]["name"].as_str().unwrap().to_owned();
    lists.into_iter().flat_map(items).map(|item| (name(&item), item)).collect()
}

/// Does the part of the volume controller, which does not run here.
fn bind_claims(cluster: &Cluster, updates: &[&Update]) {
    let claims = updates.iter().filter(|update| update.old["kind"] == "PersistentVolumeClaim");
    let (mut bindings, mut statuses) = (Vec::new(), Vec::new());
    for Update { old, .. } in claims {
        let (spec, metadata) = (&old["spec"], &old["metadata"]);
        let mut claim = json!({"apiVersion": "v1", "kind": old["kind"], "metadata": metadata});
        let mut binding = claim.clone();
        if spec["volumeName"].is_null() {
            binding["spec"] = json!({"volumeName": "provisioned"});
            bindings.push(binding);
        }
        claim["status"] = json!({"phase": "Bound", "capacity": spec["resources"]["requests"]});
        if let Some(class) = spec.get("volumeAttributesClassName") {
            claim["status"]["currentVolumeAttributesClassName"] = class.clone();
        }
        statuses.push(claim);
    }
    let status = [&APPLY[..], &["--subresource=status"]].concat();
    for (args, claims) in [(&APPLY[..], bindings), (&status, statuses)] {
        for outcome in run(cluster, args, claims.iter()) {
            outcome.succeeds();
        }
    }
}

/// An object less what may differ between two that act alike.
fn behaviour(object: &Value) -> Value {
    let (kind, spec) = (&object["kind"], &object["spec"]);
    let mut behaviour = object.clone();
    for (applies, pointers) in [
        (true, &["/metadata", "/status"][..]),
        // What the server allocates, or derives from the uid.
        (spec["clusterIP"] != "None", &["/spec/clusterIP", "/spec/healthCheckNodePort"]),
        (kind == "Service", &["/spec/clusterIPs", "/spec/ports/0/nodePort"]),
        (kind == "Job", &["/spec/selector", "/spec/template/metadata/labels"]),
        (kind == "PersistentVolumeClaim", &["/spec/volumeName"]),
        // What stays behind and does nothing, in a cluster of one IP family.
        (spec["updateStrategy"]["type"] == "OnDelete", &["/spec/updateStrategy/rollingUpdate"]),
        (kind == "Service", &["/spec/ipFamilyPolicy"]),
    ] {
        for pointer in pointers.iter().filter(|_| applies) {
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            behaviour.pointer_mut(parent).and_then(Value::as_object_mut).map(|map| map.remove(key));
        }
    }
    drop_empty_maps(&mut behaviour);
    behaviour
}

/// An apply removes a map along with its last key.
fn drop_empty_maps(node: &mut Value) {
    match node {
        Value::Array(items) => items.iter_mut().for_each(drop_empty_maps),
        Value::Object(map) => map.retain(|_, child| {
            drop_empty_maps(child);
            *child != json!({}) && !child.is_null()
        }),
        _ => {}
    }
}
