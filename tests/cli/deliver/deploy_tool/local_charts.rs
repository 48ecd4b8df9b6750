//! Steps with a `path`: the tool installs exactly the listed files, or changes nothing.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Map, Value, json};

use super::{Draft, FOLDER, config_map};
use crate::support::{Cluster, Helm, Outcome, sha256};

const FILES: [(&str, &str); 5] = [
    (
        "Chart.yaml",
        "{apiVersion: v2, name: app, version: 1.0.0,
          dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]}",
    ),
    ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
    ("charts/db/templates/db.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}"),
    ("files/-a, $(exit 9) 'é' \\ *\n.txt", "odd"),
    (
        "templates/app.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  from: {{ .Values.from }}
  files: '{{ range $_, $bytes := .Files }}{{ toString $bytes }}{{ end }}'",
    ),
];

fn in_chart(file: &str) -> String {
    format!("{FOLDER}/charts/app/{file}")
}

/// A finalized bundle whose second step is the chart.
fn draft(namespace: &str) -> Draft {
    let hashes: Map<String, Value> = FILES
        .iter()
        .map(|(file, text)| (file.to_string(), json!(sha256(text.as_bytes()))))
        .collect();
    let step = json!({"action": "helm", "release": "app", "namespace": namespace,
                      "create_namespace": true, "path": "charts/app",
                      "files": FILES.map(|(file, _)| file), "files_sha256": hashes});
    let draft = Draft::new().with("/format", json!(2)).apply(&[&config_map("first")]);
    for (file, text) in FILES {
        draft.project.write(&in_chart(file), text);
    }
    draft.file_step(step, &["from: values"])
}

#[test]
#[ignore = "needs an API server and Helm"]
fn installs_the_listed_files_and_no_others() {
    let mut cluster = Cluster::start();
    for (helm, namespace) in [(Helm::V3, "three"), (Helm::V4, "four")] {
        cluster.tools.use_helm(helm);
        let mut draft = draft(namespace);
        draft.project.write(&in_chart("templates/stray.yaml"), config_map("stray"));
        draft.project.write(&in_chart("notes.txt"), "stray");
        draft.project.write(&in_chart(".helmignore"), "templates/");
        cluster.deploy(&draft.bundle()).succeeds();
        let data = || cluster.get(namespace, "configmap/app").unwrap()["data"].clone();
        assert_eq!(data(), json!({"from": "values", "files": "odd"}));
        assert!(cluster.get(namespace, "configmap/db").is_some());
        assert_eq!(cluster.get("default", "configmap/stray"), None);

        // As it is committed, with no hashes, and by a relative path.
        let step = draft.index["steps"][1].as_object_mut().unwrap();
        step.retain(|field, _| !field.ends_with("sha256"));
        draft.project.write(&in_chart(FILES[3].0), "edited");
        draft.bundle();
        let mut command = cluster.tools.deploy_command(FOLDER.as_ref(), Cluster::CONTEXT);
        Outcome::of(command.current_dir(draft.project.root())).succeeds();
        assert_eq!(data()["files"], "edited");
    }
}

#[test]
#[ignore = "needs an API server and Helm"]
fn refuses_a_chart_that_is_not_as_listed_before_the_first_change() {
    let cluster = Cluster::start();
    let refuses = |draft: Draft, message| {
        cluster.deploy(&draft.bundle()).exits(2).stderr_has(&[message]);
    };
    let listing = |file: &str| {
        let draft = draft("apps").with("/steps/1/files/1", json!(file));
        let mut hashes = draft.index["steps"][1]["files_sha256"].clone();
        hashes[file] = json!(sha256(b""));
        draft.with("/steps/1/files_sha256", hashes)
    };
    refuses(listing("templates/gone.yaml"), "gone.yaml, which is missing");
    refuses(listing("../../0.yaml"), "inside the bundle");
    refuses(listing("/Chart.yaml"), "inside the bundle");
    for (pointer, value, message) in [
        ("/steps/1/path", json!("../app"), "inside the bundle"),
        ("/steps/1/files", json!(null), "damaged"),
        ("/steps/1/files", json!([]), "damaged"),
        ("/steps/1/files_sha256", json!({}), "damaged"),
        ("/steps/1/files_sha256/Chart.yaml", json!(sha256(b"")), "Chart.yaml does not match"),
    ] {
        refuses(draft("apps").with(pointer, value), message);
    }
    for linked in ["Chart.yaml", "templates"] {
        let draft = draft("apps");
        let (inside, outside) = (draft.project.path(&in_chart(linked)), draft.project.path("out"));
        fs::rename(&inside, &outside).unwrap();
        symlink(outside, inside).unwrap();
        refuses(draft, "is a symbolic link");
    }
    assert_eq!(cluster.get("default", "configmap/first"), None);
}
