//! The examples on a project whose environments are context files.

use std::fs;

use serde_json::json;

use super::{Job, Repository, install_hook, run, stand_in};
use crate::support::Project;

const NAMES: [&str; 2] = ["staging", "prod"];
const FLAGS: &str = "--context-file staging.json\n--context-file prod.json";

fn set_gitops(project: &Project, name: &str, key: &str, value: &str) {
    let context = json!({
        "helmsynth": {"out": format!("rendered-{name}")},
        "helm": {"argocd": {"gitops": {key: value}}},
    });
    project.write_json(&format!("{name}.json"), &context);
}

fn synth(project: &Project, name: &str) {
    project.run(&["synth", "--context-file", &format!("{name}.json")]).succeeds();
}

fn repository() -> Repository {
    let repository = Repository::of(Project::minimal_example());
    for name in NAMES {
        set_gitops(&repository.project, name, "path", name);
        synth(&repository.project, name);
    }
    repository.commit();
    repository
}

#[test]
fn the_jobs_show_and_gate_every_environment() {
    for job in [Job::github(), Job::gitlab()] {
        for name in NAMES {
            for (key, value, synthesized, code, action) in [
                ("path", "fleet", true, 0, "<b>updated</b>"),
                ("path", "fleet", false, 1, "<b>updated</b>"),
                ("repo_url", "", true, 1, "<b>deleted</b>"),
            ] {
                let repository = repository();
                set_gitops(&repository.project, name, key, value);
                if synthesized {
                    synth(&repository.project, name);
                }
                repository.commit();
                let posted = job.posts(&repository, FLAGS, code);
                let (staging, prod) = posted.split_once("## `--context-file prod.json`").unwrap();
                assert_eq!(staging.contains(action), name == "staging", "{posted}");
                assert_eq!(prod.contains(action), name == "prod", "{posted}");
            }
        }
    }
}

#[test]
fn diffs_that_are_too_long_together_stay_in_the_job_summary() {
    let repository = Repository::of(Project::empty());
    stand_in(&repository, "helmsynth", r"printf '%040000d\n' 0");
    assert!(Job::github().posts(&repository, "", 0).len() > 40_000);
    assert!(Job::github().posts(&repository, FLAGS, 0).contains("acme/platform/actions/runs/7"));
    assert!(repository.project.read("summary.md").len() > 120_000);
}

#[test]
fn the_hook_checks_every_environment() {
    let repository = repository();
    let project = &repository.project;
    install_hook(project);
    let hook = project.read(".git/hooks/pre-commit");
    let hook = hook.replace("environments=''", &format!("environments='{FLAGS}'"));
    fs::write(project.path(".git/hooks/pre-commit"), hook).unwrap();
    let commit = || run(&repository, &mut repository.git_command("commit --all --message next"));
    for name in NAMES {
        set_gitops(project, name, "path", "fleet");
        commit().exits(1).stderr_has(&["out of date"]);
        synth(project, name);
        commit().succeeds();
    }
}
