//! `check`, and what `synth` and `validate` make of the same folders.

use std::fs;

use serde_json::json;

use super::{GITOPS_PATH, details};
use crate::support::{Outcome, Project, Snapshot};

const VALUES: &str = "rendered/eu-west-1/values/argocd.yaml";

fn synthesized() -> Project {
    let project = Project::minimal_example();
    project.synth();
    project
}

/// `STATUS FILE` of each problem. The exit code must agree, and nothing may be written.
#[track_caller]
fn problems(project: &Project, flags: &[&str]) -> Vec<String> {
    let before = Snapshot::of(project.root());
    let outcome = project.run(&[&["check", "--format", "json"], flags].concat());
    assert_eq!(Snapshot::of(project.root()), before);
    let report = outcome.json();
    let problems = report["problems"].as_array().unwrap();
    outcome.exits(i32::from(!problems.is_empty()));
    assert_eq!(report["success"], problems.is_empty());
    let line = |problem: &serde_json::Value| {
        ["status", "file"].map(|key| problem[key].as_str().unwrap()).join(" ")
    };
    problems.iter().map(line).collect()
}

#[test]
fn each_problem_is_named_with_a_fix_that_works() {
    let generated = synthesized().read(VALUES);
    let edited = generated.replace("50m", "60m");
    for (status, path, text, fix) in [
        ("changed", VALUES, Some(&*edited), "helmsynth synth"),
        ("changed", VALUES, Some(""), "helmsynth synth"),
        ("changed", "rendered/eu-west-1/bundle.json", Some("{"), "helmsynth synth"),
        ("missing", VALUES, None, "helmsynth synth"),
        ("missing", "rendered/eu-west-1/bundle.json", None, "helmsynth synth"),
        ("stale", "rendered/eu-west-1/values/old.yaml", Some(&generated), "helmsynth synth"),
        ("foreign", "rendered/eu-west-1/post-helm/extra.yaml", Some("a: 1"), "delete it"),
        ("foreign", "rendered/eu-west-1/.hidden/deep/run.sh", Some(""), "delete it"),
    ] {
        let project = synthesized();
        match text {
            Some(text) => drop(project.write(path, text)),
            None => fs::remove_file(project.path(path)).unwrap(),
        }
        assert_eq!(problems(&project, &[]), [format!("{status} {path}")]);
        project.run(&["check"]).exits(1).stdout_has(&[status, path, fix]);
        if status == "foreign" {
            fs::remove_file(project.path(path)).unwrap();
        } else {
            project.synth();
        }
        assert!(problems(&project, &[]).is_empty(), "{status} {path}");
    }
}

#[test]
fn a_crlf_checkout_and_files_beside_the_bundles_pass() {
    let project = synthesized();
    for (path, text) in Snapshot::of(project.root()).files() {
        project.write(path, text.replace('\n', "\r\n"));
    }
    project.write("rendered/README.md", "Generated").write("rendered/notes/todo.yaml", "a: 1");
    project.run(&["check"]).succeeds().stdout_has(&["up to date for 3 regions"]);
}

#[test]
fn added_and_dropped_regions_fail_whichever_region_is_checked() {
    let project = synthesized();
    project.regions(&["eu-west-1", "us-east-1", "sa-east-1"]);
    for flags in [&[][..], &["--region", "eu-*"]] {
        let expected = ["missing rendered/sa-east-1", "stale rendered/ap-southeast-2"];
        assert_eq!(problems(&project, flags), expected);
    }
}

#[test]
fn only_the_selected_regions_files_are_compared() {
    let project = synthesized();
    project.write(VALUES, "");
    assert!(problems(&project, &["--region", "us-*"]).is_empty());
    assert_eq!(problems(&project, &["--region", "eu-*"]).len(), 1);
}

#[test]
fn an_absent_output_folder_fails_and_is_not_made() {
    assert_eq!(problems(&Project::new(), &[]), ["missing rendered/eu-west-1"]);
}

#[cfg(unix)]
#[test]
fn a_link_to_the_right_bytes_is_still_foreign() {
    let project = synthesized();
    fs::rename(project.path(VALUES), project.path("elsewhere.yaml")).unwrap();
    std::os::unix::fs::symlink(project.path("elsewhere.yaml"), project.path(VALUES)).unwrap();
    assert_eq!(problems(&project, &[]), [format!("foreign {VALUES}")]);
}

#[test]
fn the_excerpt_is_short_and_shown_once() {
    let project = synthesized();
    project.set(GITOPS_PATH, json!("fleet/{region}"));
    let report = project.run(&["check"]).exits(1).stdout_has(&["all 3 regions"]);
    let fix = "! run `helmsynth synth`, and commit the result";
    assert_eq!(
        details(&report),
        ["-     path: clusters/{region}", "+     path: fleet/{region}", fix]
    );

    project.synth();
    project.write(VALUES, "junk: 1\n".repeat(500));
    let report = project.run(&["check"]).exits(1).stdout_has(&["- junk: 1", "more lines"]);
    assert!(details(&report).len() <= 8, "{report}");
}

#[test]
fn validate_refuses_a_file_in_the_way_as_synth_does() {
    let project = Project::minimal_example();
    project.write(VALUES, "theirs: true\n");
    assert_eq!(project.run(&["validate"]).fails_with(&[VALUES]), project.run(&["synth"]));
    assert!(problems(&project, &[]).contains(&format!("foreign {VALUES}")));
}

#[test]
fn a_copy_of_a_bundle_is_spared_and_reported() {
    let project = synthesized();
    let original = Snapshot::of(&project.path("rendered/eu-west-1"));
    for (path, text) in original.files() {
        project.write(&format!("rendered/backup/{path}"), text);
    }
    project.synth();
    assert_eq!(Snapshot::of(&project.path("rendered/backup")), original);
    assert_eq!(problems(&project, &[]), ["foreign rendered/backup"]);
    project.run(&["diff"]).succeeds().stdout_has(&["No changes in 3 regions"]);
}

#[test]
fn on_github_an_error_is_an_annotation_with_a_path_from_the_workspace() {
    let project = Project::empty();
    let config = "{\"deployment_regions\": {\"regional\": [\"a\"]},\n\"helm\": {\"argocd\": {\"enabled\": \"5%\"}}}";
    project.write("infra,1/cdk.json", config);
    for name in ["check", "diff"] {
        let mut command = project.command(&[name]);
        command.current_dir(project.path("infra,1")).env("GITHUB_WORKSPACE", project.root());
        Outcome::of(&mut command).exits(2).never_says("::error");
        let outcome = Outcome::of(command.env("GITHUB_ACTIONS", "true"))
            .fails_with(&["\n::error file=infra%2C1/cdk.json,line=2::", "5%25"]);
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn the_fix_names_the_flags_that_synth_needs_too() {
    let project = Project::new();
    project.write("prod.json", "{}").run(&["check"]).exits(1).never_says("the same");
    let outcome = project.run(&["check", "--context-file", "prod.json", "--out", "prod"]);
    outcome.exits(1).stderr_has(&["the same --context-file, --out"]);
}

#[test]
fn a_large_file_shows_its_first_differences_without_a_count() {
    let project = Project::new();
    let lines = |word: &str| (0..3000).map(|n| format!("  - {word}{n}\n")).collect::<String>();
    project.probe("a.yaml", &lines("old")).synth();
    project.probe("a.yaml", &lines("new"));
    project.run(&["check"]).exits(1).stdout_has(&["- old0", "- new2", "… and more"]);
}
