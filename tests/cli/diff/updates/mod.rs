//! `diff` says `replaced` for just those updates that server-side apply will not make in place.

mod server;
mod sweep;

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{change, changes};
use crate::support::{Project, repo_path};

/// One object, before and after.
struct Update {
    title: String,
    old: Value,
    new: Value,
}

impl Update {
    /// `number` names the object, so that all updates can share a bundle and a server.
    fn new(number: usize, title: String, sides: [&Value; 2]) -> Self {
        let [old, new] = sides.map(|side| {
            let mut object = side.clone();
            let mut name = format!("case-{number}");
            if object["kind"] == "CustomResourceDefinition" {
                object["spec"]["group"] = json!(format!("{name}.example.com"));
                name = format!("things.{name}.example.com");
            }
            // These would have their say in the other cases.
            let limits = object["kind"] == "LimitRange" || object["kind"] == "ResourceQuota";
            object["metadata"]["namespace"] = json!(if limits { "limits" } else { "apps" });
            object["metadata"]["name"] = json!(name);
            object
        });
        Self { title, old, new }
    }

    fn name(&self) -> &str {
        self.old["metadata"]["name"].as_str().unwrap()
    }
}

/// A row of `updates.yaml`, whose head explains it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    #[serde(default)]
    a: Map<String, Value>,
    b: Map<String, Value>,
    forth: Option<String>,
    back: Option<String>,
    both: Option<String>,
}

fn fixture(name: &str) -> String {
    fs::read_to_string(repo_path("tests/fixtures/updates").join(name)).unwrap()
}

fn objects() -> BTreeMap<String, Value> {
    serde_yaml::from_str(&fixture("objects.yaml")).unwrap()
}

fn with_fields(object: &Value, fields: &Map<String, Value>) -> Value {
    let mut object = object.clone();
    for (path, value) in fields {
        let place = path.split('.').fold(&mut object, |node, key| match key.parse::<usize>() {
            Ok(index) => &mut node[index],
            Err(_) => &mut node[key],
        });
        *place = value.clone();
    }
    object
}

/// Each update of the table, and the field for which it is `replaced`, if it is.
fn table() -> (Vec<Update>, Vec<Option<String>>) {
    let rows: BTreeMap<String, Vec<Row>> = serde_yaml::from_str(&fixture("updates.yaml")).unwrap();
    let (objects, mut updates, mut fields) = (objects(), Vec::new(), Vec::new());
    for (name, rows) in rows {
        for Row { a, b, forth, back, both } in rows {
            for (from, to, field) in [(&a, &b, forth), (&b, &a, back)] {
                let title = format!("{name}: {} to {}", json!(from), json!(to));
                let sides = [from, to].map(|fields| with_fields(&objects[&name], fields));
                updates.push(Update::new(updates.len(), title, sides.each_ref()));
                fields.push(field.or(both.clone()));
            }
        }
    }
    (updates, fields)
}

/// The notes of each update that `diff` calls `replaced`.
fn replacements(updates: &[Update]) -> Vec<Option<Vec<String>>> {
    let project = Project::new();
    project
        .set("helmsynth.allow_secrets", json!(["*"]))
        .set("helmsynth.skip_validation", json!(["*"]))
        .template("00-surroundings.yaml", &fixture("surroundings.yaml"));
    let (old, new): (Vec<_>, Vec<_>) =
        updates.iter().map(|update| (update.old.clone(), update.new.clone())).unzip();
    change(&project, &old, &new);
    let by_name: BTreeMap<String, Value> = changes(&project)
        .into_iter()
        .map(|(id, change)| (id.rsplit('/').next().unwrap().to_owned(), change))
        .collect();
    let notes = |update: &Update| {
        let change = &by_name[update.name()];
        (change["action"] == "replaced").then(|| Vec::deserialize(&change["notes"]).unwrap())
    };
    updates.iter().map(notes).collect()
}

#[test]
fn diff_gives_the_tables_verdicts_each_with_a_way_out() {
    let (updates, fields) = table();
    let mut wrong = Vec::new();
    for ((update, field), notes) in updates.iter().zip(fields).zip(replacements(&updates)) {
        let named = notes.as_ref().and_then(|notes| notes[0].split(' ').next());
        if named != field.as_deref() || notes.as_ref().is_some_and(|notes| notes.len() < 2) {
            wrong.push(format!("{}: {notes:?}", update.title));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs an API server"]
fn the_server_gives_the_tables_verdicts() {
    let (updates, fields) = table();
    let mut wrong = Vec::new();
    for ((update, field), fate) in updates.iter().zip(fields).zip(server::fates(&updates)) {
        if fate.is_in_place() != Some(field.is_none()) {
            wrong.push(format!("{}: {fate:?}", update.title));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs an API server and ../shared"]
fn diff_and_the_server_agree_on_every_small_edit() {
    let updates = sweep::updates();
    let (mut wrong, mut counts) = (Vec::new(), BTreeMap::new());
    let verdicts = server::fates(&updates).into_iter().zip(replacements(&updates));
    for (update, (fate, notes)) in updates.iter().zip(verdicts) {
        let Some(is_in_place) = fate.is_in_place() else { continue };
        *counts.entry(is_in_place).or_insert(0) += 1;
        if is_in_place != notes.is_none() {
            wrong.push(format!("{}: {fate:?}, {notes:?}", update.title));
        }
    }
    println!("{} updates in place, {} not", counts[&true], counts[&false]);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(counts[&true] > 500 && counts[&false] > 100, "too few valid edits: {counts:?}");
}
