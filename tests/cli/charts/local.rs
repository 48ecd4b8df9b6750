//! Charts that stand in the project's own folders.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::diff::changes;
use super::live::drift;
use super::{Shop, config_map};
use crate::support::builders::each;
use crate::support::{Bundle, Cluster, Helm, Outcome, REGION};

const LOGO: [u8; 5] = [0x89, 0, 0xff, b'\r', b'\n'];

fn metadata(name: &str, dependencies: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\ndependencies: [{dependencies}]\n")
}

fn plain() -> Shop {
    let shop = Shop::new();
    shop.write("charts.yaml", "charts:\n  app: {path: charts/app, namespace: apps}\n");
    shop.write("charts/app/Chart.yaml", metadata("app", ""));
    shop.write("charts/app/logo.png", LOGO);
    shop.write(
        "charts/app/templates/a.yaml",
        config_map("a", "logo: '{{ .Files.Get \"logo.png\" | b64enc }}'"),
    );
    shop
}

/// With a subchart, a `file://` dependency and a remote one.
fn with_dependencies() -> Shop {
    let shop = plain();
    shop.publish("db", "1.2.0", &[("templates/a.yaml", &config_map("db", ""))]);
    let dependencies = format!(
        "{{name: lib, version: 1.x, repository: 'file://../lib'}}, {{name: db, version: ^1, repository: '{}'}}, \
         {{name: inner, version: 1.0.0}}",
        shop.repo.url()
    );
    shop.write("charts/app/Chart.yaml", metadata("app", &dependencies));
    for (folder, name) in [("charts/lib", "lib"), ("charts/app/charts/inner", "inner")] {
        shop.write(&format!("{folder}/Chart.yaml"), metadata(name, ""));
        shop.write(&format!("{folder}/templates/a.yaml"), config_map(name, ""));
    }
    shop
}

fn helm(shop: &Shop, args: &[&str]) -> Outcome {
    Outcome::of(shop.command_of("helm").args(args)).succeeds()
}

#[test]
#[ignore = "needs Helm"]
fn a_bundle_has_the_files_that_helm_would_package() {
    let shop = with_dependencies();
    shop.write("charts/app/.helmignore", "# notes\n*.bak\n/top.txt\nci/\ndocs/[^a]*.md\n");
    for file in [
        "x.bak",
        "top.txt",
        "docs/top.txt",
        "ci/a",
        "docs/ci",
        "docs/a.md",
        "docs/b.md",
        "templates/.swp",
    ] {
        shop.write(&format!("charts/app/{file}"), "");
    }
    shop.run(&["synth"]).fails_with(&["lacks db ^1", "charts/app/Chart.yaml:4", "helmsynth lock"]);
    let bundle = shop.lock().synth();
    assert!(!shop.has("charts/app/Chart.lock"));
    let step = &bundle.steps("helm")[0];
    assert_eq!((&bundle.index()["format"], &step["path"]), (&json!(2), &json!("charts/app")));
    assert_eq!(
        fs::read(shop.path(&format!("rendered/{REGION}/charts/app/logo.png"))).unwrap(),
        LOGO
    );

    helm(&shop, &["dependency", "update", "charts/app"]);
    helm(&shop, &["package", "charts/app"]);
    let listing = Outcome::of(shop.command_of("tar").args(["tzf", "app-1.0.0.tgz"])).stdout;
    let mut packaged: Vec<_> = listing.lines().map(|line| &line["app/".len()..]).collect();
    packaged.retain(|file| ![".helmignore", "Chart.lock"].contains(file));
    packaged.sort_unstable();
    assert_eq!(step["files"], json!(packaged));

    // The archives that Helm has left in the folder change nothing, even once they are stale.
    shop.synth();
    shop.write("charts/lib/templates/a.yaml", config_map("lib", "a: b"));
    assert_eq!(changes(&shop), ["updated ConfigMap/lib"]);
    shop.write("charts/lib/Chart.yaml", metadata("lib", "").replace("1.0.0", "2.0.0"));
    shop.validate().fails_with(&["Chart.lock is out of date", "charts/app/Chart.lock:"]);
    shop.write(
        "charts/app/Chart.yaml",
        metadata("app", "{name: new, version: 1.0.0, repository: 'file://../lib'}"),
    );
    shop.validate().fails_with(&["it lacks new 1.0.0", "charts/app/Chart.yaml:4"]);
}

#[test]
#[ignore = "needs Helm"]
fn stale_copies_leave_and_other_peoples_files_stay() {
    let shop = plain();
    shop.write("charts/app/templates/deep/er/b.yaml", config_map("b", "")).synth();
    for args in [
        &["init", "-q"][..],
        &["add", "rendered"],
        &["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "a"],
    ] {
        Outcome::of(shop.command_of("git").args(args)).succeeds();
    }
    let copy = format!("rendered/{REGION}/charts/app");
    fs::remove_dir_all(shop.path("charts/app/templates/deep")).unwrap();
    shop.run(&["check"]).exits(1).stdout_has(&["stale", "deep/er/b.yaml"]);
    shop.run(&["diff", "--base", "HEAD", "--fail-on", "deleted"])
        .exits(1)
        .stdout_has(&["ConfigMap/apps/b"]);
    shop.write(&format!("{copy}/NOTES.md"), "mine").synth();
    assert!(!shop.has(&format!("{copy}/templates/deep")));

    let index = format!("rendered/{REGION}/bundle.json");
    shop.write(
        &index,
        shop.read(&index)
            .replace("\"Chart.yaml\",", "\"Chart.yaml\",\n<<<<<<< HEAD\n=======\n>>>>>>> b"),
    );
    assert_eq!(shop.set("helm.app.enabled", json!(false)).synth().index()["format"], 1);
    assert_eq!(fs::read_dir(shop.path(&copy)).unwrap().count(), 1);
    assert_eq!(shop.read(&format!("{copy}/NOTES.md")), "mine");
}

#[test]
fn a_file_that_git_ignores_is_never_committed_through_its_copy() {
    let shop = plain();
    Outcome::of(shop.command_of("git").args(["init", "-q"])).succeeds();
    shop.write("charts/app/.gitignore", "*.dec.yaml").write("charts/app/secrets.dec.yaml", "a: b");
    shop.run(&["synth"]).fails_with(&["Git ignores charts/app/secrets.dec.yaml", ".helmignore"]);
    // Git answers for no path that leads through a symlink.
    symlink("../../shared", shop.write("shared/a.txt", "").path("charts/app/files")).unwrap();
    shop.run(&["synth"]).fails_with(&["Git ignores charts/app/secrets.dec.yaml"]);
    for rule in ["/shared/a.txt", "/charts/app/files"] {
        shop.write(".gitignore", rule);
        shop.run(&["synth"]).fails_with(&["Git ignores charts/app/files/a.txt"]);
    }
}

#[test]
fn a_chart_that_cannot_be_copied_is_refused_at_its_line() {
    let refused = |change: &dyn Fn(&Shop), cause: &str| {
        let shop = plain();
        change(&shop);
        shop.run(&["synth"]).fails_with(&[cause, ".yaml:"]);
        assert!(!shop.has("rendered"));
    };
    let path = |path: &'static str| {
        move |shop: &Shop| {
            _ = shop.write("charts.yaml", format!("charts:\n  app: {{namespace: a, path: {path}}}"))
        }
    };
    refused(&path("../app"), "leaves the project");
    refused(&path("charts"), "has no Chart.yaml");
    refused(&path("."), "overlap");
    refused(&path("charts/app, version: 1.0.0"), "is for a remote chart");
    refused(
        &|shop| symlink(env!("CARGO_MANIFEST_PATH"), shop.path("charts/app/x")).unwrap(),
        "leaves the project",
    );
    refused(&|shop| symlink(".", shop.path("charts/app/x")).unwrap(), "holds itself");
    refused(&|shop| _ = shop.write("charts/app/big", vec![0; 25 << 20]), "past the limit");
    let itself = metadata("app", "{name: app, version: 1.0.0, repository: 'file://.'}");
    refused(&|shop| _ = shop.write("charts/app/Chart.yaml", &itself), "holds itself");
}

#[test]
#[ignore = "needs Helm, helmfile and an API server"]
fn a_bundle_deploys_far_from_its_checkout() {
    for helm in Helm::BOTH {
        let (shop, mut cluster) = (with_dependencies(), Cluster::start());
        cluster.tools.use_helm(helm);
        shop.lock().synth();
        let far = tempfile::tempdir().unwrap();
        shop.finalize("{}", far.path().to_str().unwrap()).succeeds();
        drift(&shop, &cluster, &[]).exits(1).stdout_has(&["created"]);
        cluster.deploy(&Bundle::at(far.path().to_owned())).succeeds();
        drift(&shop, &cluster, &[]).succeeds();
        assert_eq!(cluster.get("apps", "configmap/a").unwrap()["data"]["logo"], "iQD/DQo=");

        cluster.kubectl(&["delete", "configmap", "--all", "--namespace=apps"]).succeeds();
        let mut helmfile = cluster.tools.command("helmfile");
        helmfile.arg("--file").arg(far.path().join("helmfile.yaml"));
        Outcome::of(helmfile.args(["--kube-context", Cluster::CONTEXT, "sync"])).succeeds();
        let live =
            cluster.kubectl(&["get", "configmap", "--namespace=apps", "--output=json"]).json();
        let live: Vec<_> =
            live["items"].as_array().unwrap().iter().map(|item| item["metadata"].clone()).collect();
        assert_eq!(each(&live, "name"), ["a", "db", "inner", "lib"]);
    }
}
