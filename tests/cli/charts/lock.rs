//! The lock file and the cache.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Shop, config_map};
use crate::support::{Helm, Outcome, Snapshot, use_fake_helm};

fn app(shop: &Shop, version: &str, data: &str) {
    shop.publish("app", version, &[("templates/a.yaml", &config_map("a", data))]);
}

fn locked() -> Shop {
    Shop::with(&[("templates/a.yaml", &config_map("a", "a: b"))], "")
}

#[test]
fn a_range_stays_locked_until_it_is_updated() {
    use_fake_helm();
    for (helm, is_oci) in [(Helm::V3, false), (Helm::V3, true), (Helm::V4, false), (Helm::V4, true)]
    {
        let shop = Shop::new();
        let run =
            |args: &[&str]| Outcome::of(shop.command(args).env("PATH", helm.path())).succeeds();
        let version = |flags: &[&str]| {
            run(&[&["lock"], flags].concat());
            run(&["synth", "--strict"]);
            let step = shop.bundle(crate::support::REGION).steps("helm").remove(0);
            assert!(shop.read("helmsynth.lock").contains(step["digest"].as_str().unwrap()));
            step["version"].clone()
        };
        shop.catalog(&[("app", "^1", "")]);
        if is_oci {
            shop.set("helmsynth.releases.app.repo_url", json!(shop.repo.oci_url()));
        }
        app(&shop, "1.0.0", "");
        assert_eq!(version(&[]), "1.0.0");
        app(&shop, "1.1.0", "");
        assert_eq!([version(&[]), version(&["--update"])], ["1.0.0", "1.1.0"]);
    }
}

#[test]
fn what_is_committed_must_be_locked_but_a_bump_can_be_tried() {
    use_fake_helm();
    let shop = locked();
    shop.synth();
    app(&shop, "2.0.0", "a: c");
    shop.catalog(&[("app", "2.0.0", "")]);
    for command in ["synth", "check"] {
        shop.run(&[command]).fails_with(&["lacks app 2.0.0", "helmsynth lock", "charts.yaml:2"]);
    }
    shop.run(&["diff"]).warns(&["unlocked-chart"]).stdout_has(&["+ data.a: c"]);
    shop.run(&["lock"]).stdout_has(&["Dropped app 1.0.0", "Locked app 2.0.0"]);
    // The place to look at is the one that chose the version.
    shop.set("helmsynth.releases.app.version", json!("1.0.0"));
    shop.run(&["synth"]).fails_with(&["lacks app 1.0.0", "cdk.json:"]);
}

#[test]
fn bumps_of_neighbours_merge_cleanly() {
    use_fake_helm();
    let shop = Shop::new();
    for (name, version) in [("a", "1.0.0"), ("a", "2.0.0"), ("b", "1.0.0"), ("b", "2.0.0")] {
        shop.publish(name, version, &[]);
    }
    for (file, a, b) in [
        ("base", "1.0.0", "1.0.0"),
        ("ours", "2.0.0", "1.0.0"),
        ("theirs", "1.0.0", "2.0.0"),
        ("both", "2.0.0", "2.0.0"),
    ] {
        shop.catalog(&[("b", b, ""), ("a", a, "")]).lock().write(file, shop.read("helmsynth.lock"));
    }
    Outcome::of(shop.command_of("git").args(["merge-file", "ours", "base", "theirs"])).succeeds();
    assert_eq!(shop.read("ours"), shop.read("both"));
}

#[test]
fn a_warm_cache_renders_nothing_and_a_damaged_one_is_made_again() {
    use_fake_helm();
    let shop = locked();
    shop.regions(&["eu-west-1", "b", "c"]);
    let runs = shop.helm_runs(&["synth"]);
    assert_eq!(runs.iter().filter(|run| run.starts_with("template")).count(), 1, "{runs:?}");
    for command in ["check", "diff", "graph"] {
        assert_eq!(shop.helm_runs(&[command, "--offline"]), [""; 0]);
    }
    let cache = shop.run(&["cache", "dir"]).stdout.trim_end().to_owned();
    for (path, _) in Snapshot::of(cache.as_ref()).files() {
        let path = format!("{cache}/{path}");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path}");
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    shop.run(&["check"]).succeeds();
    fs::write(format!("{cache}/facts/notes.txt"), "").unwrap();
    shop.run(&["cache", "clean"]).succeeds();
    assert_eq!(Snapshot::of(cache.as_ref()).files().count(), 1);
    shop.run(&["check", "--offline"]).fails_with(&["not in the cache", "--offline"]);
}

#[test]
fn a_republished_archive_is_refused() {
    use_fake_helm();
    let shop = locked();
    let before = shop.read("helmsynth.lock");
    app(&shop, "1.0.0", "a: other");
    shop.run(&["lock", "--update"]).fails_with(&["republished"]);
    shop.run(&["cache", "clean"]).succeeds();
    for command in ["lock", "synth"] {
        shop.run(&[command]).fails_with(&["republished", "digest"]);
    }
    assert!(shop.read("helmsynth.lock") == before && !shop.has("rendered"));
}

#[test]
#[ignore = "needs Helm"]
fn helms_own_logins_are_used() {
    for helm in Helm::BOTH {
        let shop = Shop::new();
        app(&shop, "1.0.0", "");
        shop.catalog(&[("app", "1.0.0", "")]).repo.require_login("me", "pw");
        let lock = || Outcome::of(shop.command(&["lock"]).env("PATH", helm.path()));
        lock().fails_with(&["401", "helm repo add"]);
        let add = ["repo", "add", "ours", &shop.repo.url(), "--username=me", "--password=pw"];
        Outcome::of(shop.command_of("helm").args(add)).succeeds();
        lock().succeeds();
    }
}

#[test]
fn runs_at_the_same_time_share_a_cold_cache() {
    use_fake_helm();
    let shop = locked();
    shop.run(&["cache", "clean"]).succeeds();
    std::thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| shop.validate().succeeds())));
    });
}
