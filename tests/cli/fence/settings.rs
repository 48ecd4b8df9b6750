//! The `helm.argocd` block, and Argo CD's admission of repositories.

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::support::{Project, REGION, cases};

#[derive(Deserialize)]
struct BlockCase {
    name: String,
    /// As written, so that `2.0` does not become `2`.
    block: Box<RawValue>,
    refused: Option<Vec<String>>,
    #[serde(default)]
    config: Value,
    #[serde(default)]
    values: Value,
    #[serde(default)]
    tokens: Map<String, Value>,
}

#[test]
fn every_block_case_gets_its_verdict() {
    cases::<BlockCase>("argocd-block.json").par_iter().for_each(|case| {
        let name = &case.name;
        let project = Project::empty();
        let regions = json!({"regional": [REGION]});
        let helm = format!(r#"{{"argocd": {}}}"#, case.block);
        project.write("cdk.json", format!(r#"{{"context": {{"deployment_regions": {regions}, "helm": {helm}}}}}"#));
        let outcome = project.run(&["synth"]);

        if let Some(texts) = &case.refused {
            // The excerpt repeats the config, so only the other lines count.
            let said: String = outcome.stderr.lines().filter(|line| !line.contains("\"context\"")).collect();
            let refused = outcome.code == 2 && texts.iter().all(|text| said.contains(text));
            assert!(refused && !project.has("rendered"), "{name}: expected {texts:?} in {outcome}");
            return;
        }
        assert_eq!(outcome.code, 0, "{name}: {outcome}");

        let bundle = project.bundle(REGION);
        let values = bundle.steps("helm").first().map_or(Value::Null, |_| {
            let server = &bundle.values("argocd")["repoServer"];
            json!({"repoServer": {"replicas": server["replicas"], "autoscaling": server["autoscaling"]}})
        });
        assert_eq!(values, case.values, "{name}");

        let explained = project.explain();
        assert_eq!(explained["argocd"], case.config, "{name}");
        let set_tokens: Map<String, Value> = (explained["tokens"].as_object().unwrap().iter())
            .filter(|(token, about)| token.starts_with("ARGOCD_") && about["state"] == "set")
            .map(|(token, about)| (token.clone(), about["value"].clone()))
            .collect();
        assert_eq!(set_tokens, case.tokens, "{name}");
    });
}

#[derive(Debug, Deserialize)]
struct AdmissionCase {
    source_repos: Vec<String>,
    repo_url: String,
    admitted: bool,
}

fn fenced(source_repos: Value, repo_url: &str) -> Project {
    Project::with_argocd(
        json!({"enabled": true, "source_repos": source_repos, "gitops": {"repo_url": repo_url}}),
    )
}

#[test]
fn every_repository_case_gets_argo_cds_verdict() {
    cases::<AdmissionCase>("source-repos.json").par_iter().for_each(|case| {
        let allowed = ["wide-repo-denial", "dead-repo-pattern", "unparsable-repo-url"]
            .map(|code| json!({"code": code}));
        let outcome = fenced(json!(case.source_repos), &case.repo_url)
            .set("helmsynth.allow", json!(allowed))
            .validate();
        assert_eq!(outcome.code, if case.admitted { 0 } else { 2 }, "{case:?}: {outcome}");
        if !case.admitted {
            outcome.stderr_has(&["helm.argocd.gitops.repo_url", "source_repos"]);
        }
    });
}

#[test]
fn a_star_that_stops_at_a_slash_suggests_two() {
    fenced(json!(["https://github.com/*"]), "https://github.com/org/repo.git")
        .run(&["validate"])
        .fails_with(&["helm.argocd.gitops.repo_url", "https://github.com/**"]);
}

#[test]
fn a_negation_that_widens_the_list_is_refused() {
    let url = "https://github.com/team/app.git";
    let negation = "!https://github.com/team/secret";
    fenced(json!(["https://github.com/team/*", negation]), url)
        .run(&["validate"])
        .fails_with(&["helm.argocd.source_repos"]);
    fenced(json!(["*", negation]), url).run(&["validate", "--strict"]).succeeds();
}

#[test]
fn credentials_in_a_url_are_refused_and_never_shown() {
    for (url, secret) in [
        ("https://bot:hunter2@git.example.com/a/b.git", "hunter2"),
        ("ssh://git:hunter2@git.example.com/a/b.git", "hunter2"),
        ("https://ghp_0123456789abcdefghijklmnopqrstuvwxyz@github.com/a/b.git", "ghp_0123"),
    ] {
        let flag = format!("helm.argocd.gitops.repo_url={url}");
        for outcome in [
            fenced(json!(["*"]), url).run(&["synth"]),
            fenced(json!(["https://other.example.com/*"]), url).run(&["synth", "--format", "json"]),
            Project::of_regions().run(&["synth", "-c", &flag]),
        ] {
            outcome.fails_with(&["helm.argocd.gitops.repo_url"]).never_says(secret);
        }
    }
}

#[test]
fn rules_hold_while_argo_cd_is_off() {
    Project::with_argocd(json!({
        "enabled": false,
        "gitops": {"path": "a/../b"},
        "repo_server": {"replicas": 6, "autoscaling": {"enabled": false, "max_replicas": 5}},
    }))
    .run(&["validate"])
    .fails_with(&["helm.argocd.gitops.path", "helm.argocd.repo_server.autoscaling.max_replicas"]);
}

#[test]
fn a_pattern_or_url_that_argo_cd_cannot_use_is_refused() {
    for denial in ["!https://github.com/{a,b}/*", "!*://github.com/a/*"] {
        fenced(json!(["*", denial]), "https://github.com/a/app.git")
            .run(&["validate"])
            .fails_with(&["helm.argocd.source_repos", "matches nothing"]);
    }
    fenced(json!(["*"]), "ssh://git@github.com:org/app.git")
        .run(&["validate"])
        .fails_with(&["helm.argocd.gitops.repo_url", "cannot parse"]);
}

#[test]
fn the_releases_own_switch_is_not_ignored_in_silence() {
    for enabled in [true, false] {
        Project::with_argocd(json!({"enabled": enabled}))
            .set("helmsynth.releases.argocd.enabled", json!(!enabled))
            .run(&["validate"])
            .fails_with(&["does not switch", "helm.argocd.enabled"]);
    }
}
