//! Steps with a `digest`: the tool installs that archive, or changes nothing.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Draft, config_map, echo_step};
use crate::support::{ChartRepo, Cluster, Helm, Outcome, Project, Tools, sha256};

/// `echo` 1.0.0, as a chart whose ConfigMap says which edition of it was installed.
fn archive(edition: &str) -> Vec<u8> {
    let (chart, tools) = (Project::empty(), Tools::new());
    chart.write("Chart.yaml", "{apiVersion: v2, name: echo, version: 1.0.0}");
    chart.write(
        "templates/edition.yaml",
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: echo}}\ndata: {{edition: {edition}}}"
        ),
    );
    Outcome::of(tools.command("helm").arg("package").arg(chart.root())).succeeds();
    fs::read(tools.home().join("echo-1.0.0.tgz")).unwrap()
}

/// The URL of a repository that gives out `archives` in turn, and then keeps to the last.
fn publish(archives: &[&[u8]], login: Option<&str>) -> String {
    let mut archives: Vec<Vec<u8>> = archives.iter().map(|archive| archive.to_vec()).collect();
    let header =
        login.map(|login| format!("Authorization: Basic {}", BASE64_STANDARD.encode(login)));
    let entry =
        json!({"apiVersion": "v2", "name": "echo", "version": "1.0.0", "urls": ["echo.tgz"]});
    let index = json!({"apiVersion": "v1", "entries": {"echo": [entry]}}).to_string();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    // The thread ends with the test process.
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let admitted = header.as_ref().is_none_or(|header| head.contains(header));
            let (status, body) = match head.first().and_then(|line| line.split(' ').nth(1)) {
                _ if !admitted => ("401 Unauthorized", Vec::new()),
                Some("/index.yaml") => ("200 OK", index.clone().into_bytes()),
                Some("/echo.tgz") if archives.len() > 1 => ("200 OK", archives.remove(0)),
                Some("/echo.tgz") => ("200 OK", archives[0].clone()),
                _ => ("404 Not Found", Vec::new()),
            };
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            stream.write_all(&[head.as_bytes(), &body].concat()).ok();
        }
    });
    url
}

fn digest(archive: &[u8]) -> String {
    format!("sha256:{}", sha256(archive))
}

fn locked_step(repo_url: &str, archive: &[u8]) -> Value {
    let mut step = echo_step(repo_url);
    step["digest"] = json!(digest(archive));
    step
}

fn installed_edition(cluster: &Cluster) -> Value {
    cluster.get("tools", "configmap/echo").unwrap()["data"]["edition"].clone()
}

#[test]
#[ignore = "needs an API server and Helm"]
fn installs_the_very_archive_that_it_checked_or_changes_nothing() {
    let mut cluster = Cluster::start();
    for helm in Helm::BOTH {
        cluster.tools.use_helm(helm);
        let edition = format!("{helm:?}");
        let (locked, republished) = (archive(&edition), archive("republished"));
        // A second download would get the other archive.
        let step = locked_step(&publish(&[&locked, &republished], None), &locked);
        cluster.deploy(&Draft::new().file_step(step.clone(), &["{}"]).bundle()).succeeds();
        assert_eq!(installed_edition(&cluster), edition);

        // With the locked archive in the cache, the deploy would not ask the repository.
        fs::remove_dir_all(cluster.tools.home().join(".cache/helmsynth")).unwrap();
        let draft = Draft::new().apply(&[&config_map("first")]).file_step(step, &["{}"]);
        let outcome = cluster.deploy(&draft.bundle()).exits(2);
        outcome.stderr_has(&["republished", &digest(&locked), &digest(&republished)]);
        let draft = draft.with("/steps/1/digest", json!(""));
        cluster.deploy(&draft.bundle()).exits(2).stderr_has(&["is not `sha256:`"]);
        let draft = draft
            .with("/steps/1/version", json!("9.9.9"))
            .with("/steps/1/digest", json!(digest(&locked)));
        cluster.deploy(&draft.bundle()).exits(2).stderr_has(&["cannot pull echo 9.9.9"]);
        assert_eq!(cluster.get("default", "configmap/first"), None);
        assert_eq!(installed_edition(&cluster), edition);
    }
}

#[test]
#[ignore = "needs an API server and Helm"]
fn checks_a_registrys_archive_too() {
    let (mut cluster, charts) = (Cluster::start(), ChartRepo::start());
    Outcome::of(cluster.tools.command("helm").args(["pull", "echo", "--repo", &charts.url()]))
        .succeeds();
    let served = fs::read(cluster.tools.home().join("echo-1.0.0.tgz")).unwrap();
    for helm in Helm::BOTH {
        cluster.tools.use_helm(helm);
        let values = json!({"helm": format!("{helm:?}")});
        let good = locked_step(&charts.oci_url(), &served);
        let draft = Draft::new().file_step(good, &[&values.to_string()]);
        cluster.deploy(&draft.bundle()).succeeds();

        let draft = Draft::new()
            .file_step(locked_step(&charts.oci_url(), &served), &["{}"])
            .file_step(locked_step(&charts.oci_url(), b"another archive"), &["{}"]);
        cluster.deploy(&draft.bundle()).exits(2).stderr_has(&["republished"]);
        assert_eq!(Tools::echoed_values(&cluster.get("tools", "configmap/echo").unwrap()), values);
    }
}

#[test]
#[ignore = "needs an API server and Helm"]
fn pulls_with_the_login_of_the_flags_or_of_helm_repo_add() {
    let mut cluster = Cluster::start();
    for helm in Helm::BOTH {
        cluster.tools.use_helm(helm);
        let edition = format!("{helm:?}");
        let locked = archive(&edition);
        let url = publish(&[&locked], Some("reader:open-sesame"));
        let draft = Draft::new().file_step(locked_step(&url, &locked), &["{}"]);
        let deploy = |flags: &str| {
            drop(fs::remove_dir_all(cluster.tools.home().join(".cache/helmsynth")));
            let mut command = cluster.tools.deploy_command(&draft.bundle().dir, Cluster::CONTEXT);
            Outcome::of(command.env("DEPLOY_HELM_FLAGS", flags)).never_says("open-sesame")
        };
        deploy("").exits(2).stderr_has(&["401", "cannot pull"]);
        deploy("--password").exits(2).stderr_has(&["needs a value"]);
        let login = "--history-max 3 --username reader --no-hooks --password=open-sesame";
        deploy(&format!("{login} --verify")).exits(2).stderr_has(&["provenance", "cannot pull"]);
        deploy(login).succeeds();
        assert_eq!(installed_edition(&cluster), edition);

        let repo = |words: &str| {
            Outcome::of(cluster.tools.command("helm").arg("repo").args(words.split(' '))).succeeds()
        };
        let add = format!("add private {url}/ --username reader --password open-sesame");
        repo(&add);
        // An index from before this version came out, which must be neither used nor replaced.
        let index = cluster.tools.home().join(".cache/helm/repository/private-index.yaml");
        fs::write(&index, "apiVersion: v1\nentries: {}\n").unwrap();
        deploy("").succeeds();
        assert_eq!(fs::read_to_string(&index).unwrap(), "apiVersion: v1\nentries: {}\n");
        repo("remove private");

        repo(&format!("{add} --repository-config {edition}.yaml"));
        deploy(&format!("--repository-config {edition}.yaml")).succeeds();
    }
}
