//! The scripts of `examples/ci`, run in real repositories.
#![cfg(unix)]

mod environments;
mod helm;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::{GITOPS_PATH, Repository};
use crate::support::builders::object;
use crate::support::{Outcome, Project, repo_path};

/// Runs `command` with helmsynth, and the stand-ins in the home folder, on its `PATH`.
fn run(repository: &Repository, command: &mut Command) -> Outcome {
    let binaries = Path::new(env!("CARGO_BIN_EXE_helmsynth")).parent().unwrap();
    let first = [repository.tools.home(), binaries].map(Path::to_owned);
    let path = env::var_os("PATH").unwrap();
    let path = env::join_paths(first.into_iter().chain(env::split_paths(&path))).unwrap();
    Outcome::of(command.env("PATH", path).current_dir(repository.project.root()))
}

fn stand_in(repository: &Repository, program: &str, script: &str) {
    let path = repository.tools.home().join(program);
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn install_hook(project: &Project) {
    fs::create_dir_all(project.path(".git/hooks")).unwrap();
    fs::copy(repo_path("examples/ci/pre-commit"), project.path(".git/hooks/pre-commit")).unwrap();
}

fn example(name: &str) -> Value {
    serde_yaml::from_str(&fs::read_to_string(repo_path("examples/ci").join(name)).unwrap()).unwrap()
}

/// The steps of a CI example that follow its installs.
struct Job {
    script: String,
    shell: &'static str,
    /// The program that posts the diff, and a stand-in for it that prints what it would post.
    poster: (&'static str, &'static str),
    variables: &'static [(&'static str, &'static str)],
}

impl Job {
    fn github() -> Self {
        let workflow = example("github.yml");
        let steps = workflow["jobs"]["helmsynth"]["steps"].as_array().unwrap().iter();
        let steps =
            steps.filter(|step| step["name"] != "Install" && step["name"] != "Install Helm");
        Self {
            script: steps.filter_map(|step| step["run"].as_str()).collect::<Vec<_>>().join("\n"),
            shell: "bash",
            poster: ("gh", r#"while [ "$1" != --body-file ]; do shift; done; cat "$2""#),
            variables: &[
                ("GITHUB_STEP_SUMMARY", "summary.md"),
                ("GITHUB_SERVER_URL", "file://"),
                ("GITHUB_REPOSITORY", "acme/platform"),
                ("GITHUB_RUN_ID", "7"),
                ("PULL_REQUEST", "1"),
            ],
        }
    }

    fn gitlab() -> Self {
        let post = r#"while [ "$1" != --data-urlencode ]; do shift; done; cat "${2#body@}""#;
        Self {
            script: example("gitlab.yml")["helmsynth"]["script"][0].as_str().unwrap().to_owned(),
            shell: "sh",
            poster: ("curl", post),
            variables: &[
                ("CI_MERGE_REQUEST_DIFF_BASE_SHA", "HEAD~1"),
                ("HELMSYNTH_COMMENT_TOKEN", "token"),
                ("CI_API_V4_URL", "file:///api"),
                ("CI_MERGE_REQUEST_PROJECT_ID", "1"),
                ("CI_MERGE_REQUEST_IID", "1"),
            ],
        }
    }

    /// Runs the job on the last commit, expects the exit `code`, and returns what it posted.
    #[track_caller]
    fn posts(&self, repository: &Repository, environments: &str, code: i32) -> String {
        let (home, (poster, post)) = (repository.tools.home(), self.poster);
        stand_in(repository, poster, &format!("{post} >~/posted"));
        let mut shell = repository.tools.command(self.shell);
        // Without -u, under which bash before 4.4 refuses an empty array. Neither CI sets it.
        shell.args(["-ec", &self.script]).envs(self.variables.iter().copied());
        shell.env("RUNNER_TEMP", home).env("HELMSYNTH_ENVIRONMENTS", environments);
        run(repository, &mut shell).exits(code);
        fs::read_to_string(home.join("posted")).unwrap()
    }
}

#[test]
fn the_hook_judges_what_is_staged() {
    let repository = Repository::synthesized(Project::minimal_example());
    let project = &repository.project;
    install_hook(project);
    let git = |words| run(&repository, &mut repository.git_command(words));

    project.set(GITOPS_PATH, json!("fleet"));
    git("commit --all --message stale").exits(1).stderr_has(&["helmsynth synth"]);
    project.synth();
    git("commit --message half cdk.json").exits(1).stderr_has(&["out of date"]);
    git("add --all").succeeds();
    project.set(GITOPS_PATH, json!("not-staged"));
    git("commit --message whole").succeeds().stderr_has(&["up to date"]);
}

#[test]
fn the_hook_takes_submodules_at_their_staged_commits() {
    let add = |outer: &Repository, inner: &Repository, path: &str| {
        let mut command = outer.git_command("-c protocol.file.allow=always submodule add");
        Outcome::of(command.arg(inner.project.root()).arg(path)).succeeds();
        outer.git("-c protocol.file.allow=always submodule update --init --recursive").succeeds();
    };
    let config_map = |name| object("v1", "ConfigMap", "default", name);
    let [repository, library, nested] =
        [Project::new(), Project::empty(), Project::empty()].map(Repository::of);
    nested.project.write("nested.yaml", config_map("nested"));
    nested.commit();
    library.project.write("own/library.yaml", config_map("library"));
    add(&library, &nested, "ne sted");
    library.commit();
    add(&repository, &library, "bücher");
    let project = &repository.project;
    project.set("helmsynth.templates", json!(["bücher/own", "bücher/ne sted"]));
    assert_eq!(project.synth().applied_ids().len(), 2);
    install_hook(project);
    let git = |words| run(&repository, &mut repository.git_command(words));
    git("add --all").succeeds();
    git("commit --all --message first").succeeds().stderr_has(&["up to date"]);

    project.write("bücher/own/library.yaml", config_map("renamed"));
    git("-C bücher -c user.name=test -c user.email=test@example.com commit --all --message next")
        .succeeds();
    project.synth();
    git("add rendered").succeeds();
    git("commit --message half").exits(1).stderr_has(&["out of date"]);
    git("commit --all --message whole").succeeds();
    assert_eq!(git("status --short").succeeds().stdout, "");
}

#[test]
fn the_github_workflow_installs_without_what_a_fork_lacks() {
    let workflow = example("github.yml");
    for context in ["vars.", "secrets."] {
        assert!(!workflow.to_string().contains(context), "{context}");
    }
    let repository = Repository::of(Project::empty());
    for program in ["rustup", "cargo"] {
        stand_in(&repository, program, r#"echo "$@""#);
    }
    let steps = workflow["jobs"]["helmsynth"]["steps"].as_array().unwrap();
    let install = steps.iter().find(|step| step["name"] == "Install").unwrap();
    let mut shell = repository.tools.command("sh");
    shell.args(["-euc", install["run"].as_str().unwrap()]);
    // As a user who compiles it fills them in.
    let filled =
        |name: &str| if name.contains("_GIT_") { name.to_lowercase() } else { String::new() };
    shell.envs(workflow["env"].as_object().unwrap().keys().map(|name| (name, filled(name))));
    run(&repository, &mut shell)
        .succeeds()
        .stdout_has(&["--git helmsynth_git_url --rev helmsynth_git_rev"]);
}

/// `job` must post the diff, and fail a stale or destructive commit.
fn assert_gates(job: &Job) {
    for (key, value, synth, code, action) in [
        (GITOPS_PATH, "fleet", true, 0, "<b>updated</b>"),
        (GITOPS_PATH, "fleet", false, 1, "<b>updated</b>"),
        ("helm.argocd.gitops.repo_url", "", true, 1, "<b>deleted</b>"),
    ] {
        let repository = Repository::synthesized(Project::minimal_example());
        let project = &repository.project;
        project.set(key, json!(value));
        if synth {
            project.synth();
        }
        repository.commit();
        assert!(job.posts(&repository, "", code).contains(action));
    }
}

#[test]
fn the_github_workflow_posts_the_diff_and_gates() {
    assert_gates(&Job::github());
}

#[test]
fn the_gitlab_job_posts_the_diff_and_gates() {
    assert_gates(&Job::gitlab());
}
