//! Whatever goes wrong with Helm or a chart, there is one error, and nothing is left behind.

use std::process::Stdio;

use serde_json::json;

use super::{Shop, config_map};
use crate::support::builders::SECRET;
use crate::support::{Outcome, use_fake_helm, wait_until};

/// A Helm that hangs in a child of its own, whose id it writes down.
const HANGS: &str = "[ $1 = template ] && { sleep 600 & echo $! >child; wait; }";

fn locked() -> Shop {
    let shop = Shop::with(&[("templates/a.yaml", &config_map("a", ""))], "");
    shop.regions(&["eu-west-1", "b", "c"]);
    shop
}

#[track_caller]
fn assert_one_error(shop: &Shop, outcome: Outcome, texts: &[&str]) {
    let outcome = outcome.fails_with(texts);
    assert_eq!(outcome.stderr.matches("error: ").count(), 1, "{outcome}");
    assert!(!shop.has("rendered"));
}

fn assert_child_ends(shop: &Shop) {
    let mut state = shop.command_of("ps");
    state.args(["-o", "stat=", "-p", shop.read("child").trim()]);
    wait_until("Helm's child to end", || {
        let seen = Outcome::of(&mut state).stdout;
        if seen.contains('S') { Err(seen) } else { Ok(()) }
    });
}

#[test]
fn a_lock_file_needs_helm_and_must_be_sound() {
    let shop = Shop::new();
    shop.catalog(&[("app", "1.0.0", ""), ("other", "1.0.0", "")]);
    let without_helm = Outcome::of(shop.command(&["lock"]).env("PATH", shop.root()));
    assert_one_error(&shop, without_helm, &["no `helm` on PATH", "HELMSYNTH_HELM"]);
    assert!(!shop.has("helmsynth.lock"));
    for (text, cause) in [
        ("charts:\n<<<<<<< HEAD\n=======\n>>>>>>> other\n", "merge conflict"),
        ("", "not a lock file"),
        (
            "charts: [{chart: a, repo_url: b, wanted: 1.0.0, version: 1.0.0, digest: ../x}]",
            "64 digits",
        ),
    ] {
        for command in ["synth", "lock"] {
            assert_one_error(&shop, shop.write("helmsynth.lock", text).run(&[command]), &[cause]);
        }
    }
}

#[test]
fn what_needs_a_chart_says_so_without_a_lock_file() {
    let shop = Shop::new();
    shop.catalog(&[("app", "1.0.0", "")]);
    shop.run(&["show", "app"]).fails_with(&["helmsynth lock"]);
    shop.run(&["validate", "-c", "helmsynth.lock=prod.lock"]).fails_with(&["missing-lock"]);
    shop.catalog(&[("app", "1.0.0", "crds: apply")]).validate().fails_with(&["helmsynth lock"]);
}

#[test]
#[ignore = "needs Helm"]
fn a_chart_that_cannot_be_pulled_is_named() {
    let shop = Shop::new();
    shop.publish("app", "1.0.0", &[]).catalog(&[("app", "9.9.9", "")]);
    assert_one_error(&shop, shop.run(&["lock"]), &["cannot pull app 9.9.9", "charts.yaml:2"]);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    shop.set(
        "helmsynth.releases.app.repo_url",
        json!(format!("http://{}", silent.local_addr().unwrap())),
    );
    let slow = Outcome::of(shop.command(&["lock"]).env("HELMSYNTH_HELM_TIMEOUT", "3"));
    assert_one_error(&shop, slow, &["timed out", "pulling app"]);
    drop(silent);
    assert_one_error(&shop, shop.run(&["lock"]), &["connection refused"]);
    let leaks = format!("[ $1 = pull ] && echo 'Error: https://me:{SECRET}@host' >&2 && exit 1");
    shop.run_with_helm(&leaks, &["lock"]).fails_with(&["***@host"]).never_says(SECRET);
    assert!(!shop.has("helmsynth.lock"));
}

#[test]
fn a_render_that_hangs_or_floods_is_stopped() {
    use_fake_helm();
    let shop = locked();
    let mut hangs = shop.command_with_helm(HANGS, &["synth"]);
    assert_one_error(
        &shop,
        Outcome::of(hangs.env("HELMSYNTH_HELM_TIMEOUT", "3")),
        &["timed out", "rendering app"],
    );
    assert_child_ends(&shop);
    assert_one_error(
        &shop,
        shop.run_with_helm("[ $1 = template ] && exec yes", &["synth"]),
        &["100 MiB"],
    );
}

#[test]
fn an_interrupt_ends_helm_too() {
    use_fake_helm();
    let shop = locked();
    let run = shop.command_with_helm(HANGS, &["synth"]).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("Helm to start", || {
        let started = shop.has("child") && !shop.read("child").is_empty();
        started.then_some(()).ok_or_else(|| "no child".to_owned())
    });
    Outcome::of(shop.command_of("kill").args(["-INT", &run.id().to_string()])).succeeds();
    Outcome::from(run.wait_with_output().unwrap()).exits(130).stderr_has(&["interrupted"]);
    assert_child_ends(&shop);
    assert!(!shop.has("rendered"));
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    use_fake_helm();
    let shop = locked();
    let outcome = Outcome::of(shop.command(&["synth"]).env("HELMSYNTH_CACHE", "cdk.json/cache"));
    assert_one_error(&shop, outcome, &["cannot write to the cache", "HELMSYNTH_CACHE"]);
}

#[test]
fn no_name_or_value_becomes_a_flag() {
    use_fake_helm();
    let shop = locked();
    shop.set("helmsynth.releases.app.values", json!({"--post-renderer": "x"}));
    let runs = shop.helm_runs(&["synth"]);
    assert!(runs.iter().all(|run| !run.contains("post-renderer")), "{runs:?}");
    assert!(runs.iter().any(|run| run.contains(" -- app ")), "{runs:?}");
    for (key, value) in [("releases.app.chart", "--help"), ("api_versions", r#"["a/v1,--help"]"#)] {
        shop.run(&["lock", "-c", &format!("helmsynth.{key}={value}")]).fails_with(&[key]);
    }
}
