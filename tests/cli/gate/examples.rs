//! The scripts of `examples/ci`, run in real repositories.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::{GITOPS_PATH, Repository};
use crate::support::{Outcome, Project, repo_path};

/// Runs `command` with helmsynth, and the stand-ins in the home folder, on its `PATH`.
fn run(repository: &Repository, command: &mut Command) -> Outcome {
    let binaries = Path::new(env!("CARGO_BIN_EXE_helmsynth")).parent().unwrap();
    let first = [repository.tools.home(), binaries].map(Path::to_owned);
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(first.into_iter().chain(env::split_paths(&path))).unwrap();
    Outcome::of(command.env("PATH", path).current_dir(repository.project.root()))
}

fn example(name: &str) -> Value {
    serde_yaml::from_str(&fs::read_to_string(repo_path("examples/ci").join(name)).unwrap()).unwrap()
}

#[test]
fn the_hook_judges_what_is_staged() {
    let repository = Repository::synthesized(Project::minimal_example());
    let project = &repository.project;
    fs::create_dir_all(project.path(".git/hooks")).unwrap();
    fs::copy(repo_path("examples/ci/pre-commit"), project.path(".git/hooks/pre-commit")).unwrap();
    let git = |words| run(&repository, &mut repository.git_command(words));

    project.set(GITOPS_PATH, json!("fleet"));
    git("commit --all --message stale").exits(1).stderr_has(&["helmsynth synth"]);
    project.synth();
    git("commit --message half cdk.json").exits(1).stderr_has(&["out of date"]);
    git("add --all").succeeds();
    project.set(GITOPS_PATH, json!("not-staged"));
    git("commit --message whole").succeeds().stderr_has(&["up to date"]);
}

/// `script` must post the diff through the program `poster`, and fail a stale or destructive commit.
fn assert_gates(script: &str, poster: &str, post: &str, variables: &[(&str, &str)]) {
    for (key, value, synth, code, action) in [
        (GITOPS_PATH, "fleet", true, 0, "<b>updated</b>"),
        (GITOPS_PATH, "fleet", false, 1, "<b>updated</b>"),
        ("helm.argocd.gitops.repo_url", "", true, 1, "<b>deleted</b>"),
    ] {
        let repository = Repository::synthesized(Project::minimal_example());
        let (project, home) = (&repository.project, repository.tools.home());
        project.set(key, json!(value));
        if synth {
            project.synth();
        }
        repository.commit();
        fs::write(home.join(poster), format!("#!/bin/sh\n{post} >~/posted\n")).unwrap();
        fs::set_permissions(home.join(poster), fs::Permissions::from_mode(0o755)).unwrap();
        let mut shell = repository.tools.command("sh");
        shell.args(["-euc", script]).envs(variables.iter().copied()).env("RUNNER_TEMP", home);
        run(&repository, &mut shell).exits(code);
        assert!(fs::read_to_string(home.join("posted")).unwrap().contains(action));
    }
}

#[test]
fn the_github_workflow_posts_the_diff_and_gates() {
    let workflow = example("github.yml");
    let steps = workflow["jobs"]["helmsynth"]["steps"].as_array().unwrap().iter();
    let steps = steps.filter(|step| step["name"] != "Install");
    let script: Vec<&str> = steps.filter_map(|step| step["run"].as_str()).collect();
    let post = r#"while [ "$1" != --body-file ]; do shift; done; cat "$2""#;
    let variables = [("GITHUB_STEP_SUMMARY", "summary.md"), ("PULL_REQUEST", "1")];
    assert_gates(&script.join("\n"), "gh", post, &variables);
}

#[test]
fn the_gitlab_job_posts_the_diff_and_gates() {
    let job = example("gitlab.yml");
    let post = r#"while [ "$1" != --data-urlencode ]; do shift; done; cat "${2#body@}""#;
    let variables = [
        ("CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD~1"),
        ("HELMSYNTH_COMMENT_TOKEN", "token"),
        ("CI_API_V4_URL", "file:///api"),
        ("CI_MERGE_REQUEST_PROJECT_ID", "1"),
        ("CI_MERGE_REQUEST_IID", "1"),
    ];
    assert_gates(job["helmsynth"]["script"][0].as_str().unwrap(), "curl", post, &variables);
}
