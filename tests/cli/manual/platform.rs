//! Whole platforms: our example, and the real one in ../shared.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::builders::{SECRET, each, object};
use crate::support::{
    Bundle, ChartRepo, Cluster, Outcome, Project, Snapshot, Tools, repo_path, shared_path,
};

/// Runs `synth` into `rendered`, then `finalize` for us-east-1 into `deploy`.
fn finalized(project: &Project, config: &Path, context: &Path, outputs: &Path) -> Bundle {
    let [config, context, outputs] = [config, context, outputs].map(|path| path.to_str().unwrap());
    let flags = ["--config", config, "--context-file", context, "--out", "rendered"];
    project.synth_with(&flags);
    let finalize = ["finalize", "--region", "us-east-1", "--outputs", outputs, "--to", "deploy"];
    project.run(&[&finalize[..], &flags].concat()).succeeds();
    Bundle::at(project.path("deploy"))
}

pub fn gco(project: &Project) -> Bundle {
    let [config, context, outputs] = ["cdk.json", "helmsynth.json", "outputs.json"]
        .map(|file| shared_path("real-world/gco").join(file));
    finalized(project, &config, &context, &outputs)
}

fn gco_expected() -> Value {
    let text = std::fs::read(shared_path("real-world/gco/expected.json")).unwrap();
    serde_json::from_slice(&text).unwrap()
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object}\n")).collect()
}

/// The objects of kinds that the server has without a CRD. It gets the releases' namespaces.
pub fn built_in_kinds(cluster: &Cluster, bundle: &Bundle) -> Vec<Value> {
    let served = cluster.kubectl(&["api-versions"]).succeeds().stdout;
    let mut objects = bundle.objects();
    objects.retain(|object| served.lines().any(|version| object["apiVersion"] == version));
    // Helm would create these.
    for step in bundle.steps("helm") {
        cluster.apply(&object("v1", "Namespace", "", step["namespace"].as_str().unwrap()));
    }
    objects
}

fn apply_built_in_kinds(bundle: &Bundle) -> usize {
    let cluster = Cluster::start();
    let objects = built_in_kinds(&cluster, bundle);
    cluster.apply(&stream(&objects));
    objects.len()
}

#[test]
fn the_examples_committed_output_is_current() {
    let example = repo_path("examples/platform");
    for environment in ["staging", "production"] {
        let project = Project::empty();
        let mut command = project.command(&["synth", "--strict", "--context-file"]);
        command.arg(format!("{environment}.json")).arg("--out").arg(project.path("rendered"));
        Outcome::of(command.current_dir(&example)).succeeds();
        let committed = Snapshot::of(&example.join("rendered").join(environment));
        assert!(project.rendered() == committed, "run synth for {environment} in {example:?}");
    }
}

#[test]
#[ignore = "needs an API server"]
fn the_finalized_example_applies() {
    let project = Project::empty();
    project.write_json(
        "outputs.json",
        &json!({"git_token": SECRET, "queue_url": "https://example.com/q"}),
    );
    let [config, context] =
        ["cdk.json", "production.json"].map(|file| repo_path("examples/platform").join(file));
    let bundle = finalized(&project, &config, &context, Path::new("outputs.json"));
    assert_eq!(
        bundle.object("v1/Secret/argocd/tenant-repository")["stringData"]["password"],
        SECRET
    );
    assert!(apply_built_in_kinds(&bundle) > 10);
}

#[test]
#[ignore = "needs ../shared and kubectl"]
fn gco_renders_to_what_its_own_tooling_yields() {
    let (project, tools, expected) = (Project::empty(), Tools::new(), gco_expected());
    let bundle = gco(&project);
    assert_eq!(json!(each(&bundle.steps("helm"), "release")), expected["releases"]);
    let index = bundle.index();
    let mut skipped = each(index["skipped"].as_array().unwrap(), "template");
    skipped.retain(|name| shared_path("real-world/gco/manifests").join(name).exists());
    assert_eq!(json!(skipped), expected["skipped"]);

    let steps = [bundle.steps("apply"), bundle.steps("helm")].concat();
    let files = expected["files"].as_object().unwrap();
    assert_eq!(steps.len(), files.len());
    for file in each(&steps, "file") {
        assert_eq!(json!(bundle.documents(file)), files[file], "{file}");
    }
    let applied = each(&steps, "file").into_iter().filter(|file| !file.starts_with("values/"));
    let (ours, theirs): (String, String) = applied
        .map(|file| (bundle.text(file) + "---\n", stream(files[file].as_array().unwrap())))
        .unzip();
    assert_eq!(tools.kubectl_reads(&ours), tools.kubectl_reads(&theirs));
}

#[test]
#[ignore = "needs ../shared and an API server"]
fn gcos_built_in_kinds_apply() {
    assert!(apply_built_in_kinds(&gco(&Project::empty())) > 40);
}

fn helmfile(bundle: &Bundle, args: &[&str]) -> Outcome {
    let tools = Tools::new();
    let file = bundle.dir.join("helmfile.yaml");
    Outcome::of(tools.command("helmfile").arg("--file").arg(file).args(args)).succeeds()
}

#[test]
#[ignore = "needs ../shared, helmfile and Helm"]
fn helmfile_accepts_gcos_releases() {
    let project = Project::empty();
    let bundle = gco(&project);
    let releases = bundle.documents("helmfile.yaml")[0]["releases"].take();
    let mut written = each(releases.as_array().unwrap(), "name");
    assert_eq!(json!(written), gco_expected()["releases"]);
    // helmfile must never learn the charts' real repositories.
    let address = regex::Regex::new(r"(https|oci)://[^/\s]+").unwrap();
    let text = bundle.text("helmfile.yaml");
    project.write("deploy/helmfile.yaml", &*address.replace_all(&text, "$1://127.0.0.1:9"));
    let list = helmfile(&bundle, &["list", "--skip-charts", "--output", "json"]).json();
    let mut listed = each(list.as_array().unwrap(), "name");
    listed.sort();
    written.sort();
    assert_eq!(listed, written);
}

#[test]
#[ignore = "needs ../shared, helmfile and Helm"]
fn helmfile_takes_releases_one_at_a_time_in_order() {
    let (project, repo) = (Project::new(), ChartRepo::start());
    let source = json!({"repo_url": repo.url(), "chart": "echo"});
    project
        .charts(&[("z", ""), ("a", "needs: [m]"), ("m", "wait: true, wait_timeout: 2m")])
        .set("helmsynth.releases", json!({"z": source, "a": source, "m": source}))
        .synth();
    project.finalize("{}", "deploy").succeeds();
    let table = helmfile(&Bundle::at(project.path("deploy")), &["show-dag"]).stdout;
    let rows = table.lines().map(|row| row.split_whitespace().take(2).collect::<Vec<_>>());
    let rows: Vec<_> =
        rows.filter(|row| row.last().is_some_and(|cell| cell.contains('/'))).collect();
    assert_eq!(rows, [["1", "z/z"], ["2", "m/m"], ["3", "a/a"]], "{table}");
}
