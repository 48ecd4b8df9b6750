//! Finding clusters, and clusters that answer badly or not at all.

use std::collections::HashMap;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::mock::{ID, MUCH_LATER, Mock, fleet, kubeconfig, project};
use super::{findings, statuses};
use crate::support::{Outcome, Project, REGION, Tools};

const CLUSTER: &str = "gco-eu-west-1";

/// A project of one region, with `mock` in `~/.kube/config`.
fn served_by(mock: &Mock) -> Project {
    let project = project(&[REGION]);
    project.write_json(".kube/config", &kubeconfig(&[(CLUSTER, mock.url.clone())], json!({})));
    project
}

#[test]
fn takes_the_context_named_for_the_cluster_and_never_the_current_one() {
    let (current, right) = (Mock::healthy(), Mock::healthy());
    let project = project(&[REGION, "us-east-1"]);
    let write = |file, contexts: &[(&str, &Mock)]| {
        let contexts: Vec<_> = contexts.iter().map(|(name, at)| (name, at.url.clone())).collect();
        project.write_json(file, &kubeconfig(&contexts, json!({})));
    };
    let eks = "arn:aws:eks:eu-west-1:111111111111:cluster/gco-eu-west-1";
    write(".kube/config", &[("old-gco-eu-west-1", &current)]);
    write("eks", &[(eks, &right)]);
    write("twice", &[(eks, &current), ("other/gco-eu-west-1", &current)]);
    write("exact", &[(eks, &current), (CLUSTER, &right)]);
    project.write("broken", "users: [{name: me, user: {token: hunter2");
    let drift = |files: &[&str], flags: &[&str]| {
        let mut command = project.command(&["drift", "--region", REGION]);
        Outcome::of(command.args(flags).env("KUBECONFIG", std::env::join_paths(files).unwrap()))
    };

    drift(&[], &[]).fails_with(&["no context named `gco-eu-west-1`"]);
    drift(&[".kube/config", "absent", "eks"], &[]).succeeds();
    drift(&["twice"], &[]).fails_with(&["several contexts", CLUSTER]);
    drift(&["twice"], &["--kubeconfig", "exact"]).succeeds();
    drift(&["exact"], &["--kubeconfig", "absent"]).fails_with(&["absent"]);
    drift(&["broken"], &[]).fails_with(&["not a valid kubeconfig"]).never_says("hunter2");
    drift(&["eks"], &["--kube-context", eks]).succeeds();
    drift(&["exact"], &["--kube-context", ""]).fails_with(&["no context ``", CLUSTER]);
    project.run(&["drift", "--kube-context", eks]).fails_with(&["is for one region"]);
    assert_eq!(current.requests().len(), 0);
}

#[test]
fn retries_429_and_5xx_and_sends_only_reads_and_dry_runs() {
    let tries = AtomicUsize::new(0);
    let mock = Mock::start(move |request| {
        let turn = (request.method == "PATCH").then(|| tries.fetch_add(1, Ordering::Relaxed))?;
        [429, 500, 503].get(turn).map(|code| (*code, "busy"))
    });
    served_by(&mock).run(&["drift"]).succeeds();
    let mut writes = mock.requests();
    writes.retain(|request| request.method != "GET");
    assert_eq!(writes.len(), 4);
    assert!(writes.iter().all(|write| write.path.contains("?dryRun=All&")));
}

#[test]
fn waits_as_long_as_the_server_asks_but_not_past_the_timeout() {
    let mock = Mock::start(|_| Some((429, MUCH_LATER)));
    served_by(&mock).run(&["drift", "--timeout", "2s"]).fails_with(&["no full answer within 2s"]);
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn tells_refusals_apart() {
    let no_role = r#"User "me" cannot create resource "configmaps": RBAC: role "gone" not found"#;
    let escalation =
        r#"me is attempting to grant RBAC permissions: {Resources:["resourcequotas"]}"#;
    for (code, message, status, tries) in [
        (503, "etcd is away", "failed", 6),
        (422, "it is invalid", "failed", 1),
        (403, "exceeded quota: objects", "failed", 1),
        (403, no_role, "forbidden", 1),
        (403, escalation, "forbidden", 1),
        (403, r#"serviceaccount "later" not found"#, "created", 1),
    ] {
        let mock = Mock::start(move |request| {
            let answer = if request.method == "PATCH" { (code, message) } else { (404, "absent") };
            request.path.contains("/configmaps/").then_some(answer)
        });
        let outcome = served_by(&mock).run(&["drift", "--format", "json"]);
        assert_eq!(findings(&outcome), [format!("{status} {ID}")], "{message}");
        let exit = if status == "created" { 1 } else { 2 };
        outcome.exits(exit).stdout_has(&[json!(message).to_string().trim_start_matches('"')]);
        assert_eq!(mock.requests().iter().filter(|sent| sent.method == "PATCH").count(), tries);
    }
}

#[test]
fn a_cluster_that_cannot_be_checked_fails_its_own_region_only() {
    let regions = [
        (REGION, Mock::healthy(), "unchanged"),
        ("silent", Mock::silent(), "no full answer within 3s"),
        ("locked", Mock::start(|_| Some((401, "Unauthorized"))), "refuses the credentials"),
        ("website", Mock::start(|_| Some((404, ""))), "not a Kubernetes API"),
    ];
    let project = project(&regions.each_ref().map(|(region, ..)| *region));
    let contexts = regions.each_ref().map(|(name, at, _)| (format!("gco-{name}"), at.url.clone()));
    project.write_json(".kube/config", &kubeconfig(&contexts, json!({})));
    let drift = |format| project.run(&["drift", "--timeout", "3s", "--format", format]).exits(2);

    let outcome = drift("json");
    assert_eq!(statuses(&outcome)[ID], "unchanged");
    let [text, markdown] = ["text", "markdown"].map(|format| drift(format).stdout);
    assert!(markdown.contains("1 of 4 regions passed"), "{markdown}");
    for (region, _, summary) in regions {
        assert_eq!(outcome.json()["regions"][region]["success"], region == REGION);
        for report in [&text, &markdown] {
            let is_summary = |line: &str| line.contains(&region[..2]) && line.contains(summary);
            assert!(report.lines().any(is_summary), "{region}: {report}");
        }
    }
}

#[test]
fn checks_regions_concurrently_within_the_bound() {
    // No region gets its first answer until four have asked.
    let together = Barrier::new(4);
    let mock = Mock::start(move |request| {
        request.path.ends_with("/api/v1").then(|| together.wait()).and(None)
    });
    let (project, regions) = fleet();
    let context = |region| (format!("gco-{region}"), format!("{}/{region}", mock.url));
    let contexts: Vec<_> = regions.iter().map(context).collect();
    project.write_json(".kube/config", &kubeconfig(&contexts, json!({})));
    let report = project.run(&["drift", "--parallel", "4", "--format", "json"]).succeeds().json();
    assert!(report["regions"].as_object().unwrap().keys().eq(&regions));

    // From each region's first request to its last.
    let mut spans = HashMap::new();
    for (at, request) in mock.requests().iter().enumerate() {
        spans.entry(request.path[1..4].to_owned()).or_insert(at..at).end = at + 1;
    }
    let busy = |at| spans.values().filter(|span| span.contains(&at)).count();
    assert_eq!(spans.values().map(|span| busy(span.start)).max(), Some(4));
}

#[test]
#[ignore = "needs Python, for a terminal"]
fn shows_progress_on_a_terminal_only() {
    let project = served_by(&Mock::silent());
    let drift = ["drift", "--timeout", "3s"];
    project.run(&drift).exits(2).never_says("checking");
    let tools = Tools::new();
    let mut python = tools.command("python3");
    python.args([
        "-c",
        "import pty, sys; pty.spawn(sys.argv[1:])",
        env!("CARGO_BIN_EXE_helmsynth"),
    ]);
    python.args(drift).current_dir(project.root()).env("KUBECONFIG", ".kube/config");
    Outcome::of(python.env("TERM", "xterm")).stdout_has(&["checking 1 cluster,"]);
}

#[cfg(unix)]
mod plugins {
    use super::*;
    use crate::drift::Watch;
    use crate::support::builders::SECRET;

    /// A project whose user gets its credentials from a shell script, which knows [`SECRET`].
    fn with_plugin(mock: &Mock, command: &str, script: &str) -> Project {
        let project = project(&[REGION]);
        let user = json!({"exec": {
            "apiVersion": "client.authentication.k8s.io/v1beta1", "command": command,
            "args": ["-c", script], "env": [{"name": "TOKEN", "value": SECRET}],
            "installHint": "get it from the vendor",
        }});
        project.write_json(".kube/config", &kubeconfig(&[(CLUSTER, mock.url.clone())], user));
        project
    }

    fn grants(token: &str, expiry: &str) -> String {
        let status = json!({"status": {"token": token, "expirationTimestamp": expiry}});
        format!("echo \"$KUBERNETES_EXEC_INFO\" >>runs; cat <<END\n{status}\nEND")
    }

    #[test]
    fn its_token_is_sent() {
        let mock = Mock::healthy();
        let project = with_plugin(&mock, "sh", &grants("$TOKEN", "2999-01-01T00:00:00Z"));
        project.run(&["drift"]).succeeds();
        assert!(
            mock.requests().iter().all(|sent| sent.authorization == format!("Bearer {SECRET}"))
        );
        assert!(project.read("runs").contains(r#""interactive":false"#));
    }

    #[test]
    fn a_watch_renews_a_token_that_expires() {
        let mock = Mock::start(|request| {
            let run: u32 = request.authorization["Bearer t".len()..].parse().unwrap();
            // The first look runs the plugin fewer times than this.
            let is_second = request.method == "PATCH" && run > 12;
            let is_moved = request.method == "GET" && request.path.contains("/configmaps/");
            is_second.then_some((422, "renewed")).or(is_moved.then_some((404, "absent")))
        });
        let project =
            with_plugin(&mock, "sh", &grants("t$(grep -c . runs)", "2001-01-01T00:00:00Z"));
        let watch = Watch::start(project.command(&["drift"]));
        watch.awaits(&format!("{REGION}: failed {ID} (was created)"));
    }

    #[test]
    fn a_bad_one_fails_the_region_and_keeps_its_token() {
        let mock = Mock::healthy();
        for (command, script, message) in [
            ("sh", "echo $TOKEN; echo session expired >&2; exit 3", "3) session expired"),
            ("sh", r#"echo "{\"status\": {\"token\": [$TOKEN""#, "printed no ExecCredential"),
            ("./absent", "", "get it from the vendor"),
        ] {
            let outcome = with_plugin(&mock, command, script).run(&["drift"]);
            outcome.fails_with(&[CLUSTER, "credential plugin", message]).never_says(SECRET);
        }
        assert_eq!(mock.requests().len(), 0);
    }

    #[test]
    fn one_that_hangs_fails_its_cluster_in_time() {
        let project = with_plugin(&Mock::healthy(), "sh", "echo $$ >pid; exec sleep 5");
        let outcome = project.run(&["drift", "--timeout", "2"]);
        outcome.fails_with(&["no answer from the credential plugin within 2s"]);
    }
}
