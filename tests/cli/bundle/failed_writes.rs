//! A write that fails changes nothing, and what a killed run leaves is mended.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::{BINARY, Outcome, Project, use_fake_helm};

/// Adds a region, drops two, and rewrites and removes files of the one that stays.
const CHANGE: [&str; 7] = [
    "synth",
    "-c",
    r#"deployment_regions.regional=["eu-west-1", "new"]"#,
    "-c",
    "helmsynth.tenancy.project=other",
    "-c",
    "helm.argocd.gitops.repo_url=",
];

/// With the signal ignored, a write past one block fails as on a full disk.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 1";

const NEXT_CHART: [&str; 3] = ["synth", "-c", "helmsynth.releases.app.path=charts/next"];

#[test]
fn a_full_disk_changes_nothing() {
    let project = Project::minimal_example();
    project.run_after(FULL_DISK, &["synth"]).fails_with(&["cannot write rendered/"]);
    assert!(!project.has("rendered"));

    project.synth();
    let before = project.rendered();
    project.run_after(FULL_DISK, &CHANGE).fails_with(&["cannot write rendered/"]);
    assert_eq!(project.rendered(), before);
}

#[test]
fn a_full_disk_spoils_neither_charts_nor_the_cache() {
    use_fake_helm();
    let project = Project::with_local_charts();
    project.run_after(FULL_DISK, &["synth"]).fails_with(&["cannot write"]);
    assert!(!project.has("rendered"));

    // With both charts in the cache, what fails is the output folder.
    project.run(&NEXT_CHART).succeeds();
    project.synth();
    let before = project.rendered();
    project.run_after(FULL_DISK, &NEXT_CHART).fails_with(&["cannot write"]);
    assert_eq!(project.rendered(), before);

    let fresh = Project::with_local_charts();
    fresh.synth();
    assert_eq!(before, fresh.rendered());
}

#[test]
fn the_next_run_clears_what_a_killed_one_leaves_of_charts_and_applications() {
    use_fake_helm();
    let project = Project::with_local_charts();
    project.synth();
    let clean = project.rendered();
    for path in [
        ".helmsynth-0.tmp",
        "eu-west-1/argocd/.helmsynth-1.tmp",
        "eu-west-1/charts/app/files/app/deep/.helmsynth-2.tmp",
        "eu-west-1/charts/app/files/next/deep/.helmsynth-3.tmp",
    ] {
        project.write(&format!("rendered/{path}"), "");
    }
    fs::create_dir_all(project.path("rendered/eu-west-1/charts/app/files/other/deep")).unwrap();
    project.synth();
    assert_eq!(project.rendered(), clean);

    // The kill came when the next chart's files were in place, and the index was not.
    let index = project.read("rendered/eu-west-1/bundle.json");
    project.run(&NEXT_CHART).succeeds();
    let next = project.rendered();
    project.write("rendered/eu-west-1/bundle.json", index).run(&NEXT_CHART).succeeds();
    assert_eq!(project.rendered(), next);
}

#[test]
#[ignore = "needs a user other than root, or the right to become one"]
fn a_read_only_folder_changes_nothing() {
    let project = Project::minimal_example();
    let set_mode = |path: &str, mode| {
        fs::set_permissions(project.path(path), fs::Permissions::from_mode(mode)).unwrap();
    };
    // Root ignores modes, and another user may be unable to reach the checkout.
    set_mode(".", 0o777);
    Outcome::of(project.command_of("cp").args([BINARY, "helmsynth"])).succeeds();
    let run = |args: &[&str]| {
        let mut command = project.command_of(project.path("helmsynth"));
        if project.root().metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        Outcome::of(command.args(args))
    };
    run(&["synth"]).succeeds();
    let before = project.rendered();
    for folder in ["", "eu-west-1", "eu-west-1/post-helm", "us-east-1", "us-east-1/values"] {
        let folder = format!("rendered/{folder}");
        set_mode(&folder, 0o555);
        run(&CHANGE).fails_with(&[&folder, "permissions"]);
        set_mode(&folder, 0o755);
        assert_eq!(project.rendered(), before, "{folder}");
    }
}

#[test]
fn the_next_run_clears_all_that_a_killed_one_can_leave() {
    let project = Project::new();
    project.synth();
    let clean = project.rendered();
    for (path, text) in [
        (".helmsynth-new.tmp/values/argocd.yaml", "# Gener"),
        (".helmsynth-dropped.tmp/bundle.json", "{}"),
        ("eu-west-1/.helmsynth-0.tmp", "{\"form"),
        ("eu-west-1/post-helm/.helmsynth-1.tmp", ""),
        (
            "dropped/bundle.json",
            &project.read("rendered/eu-west-1/bundle.json").replace("eu-west-1", "dropped"),
        ),
    ] {
        project.write(&format!("rendered/{path}"), text);
    }
    for emptied in ["eu-west-1/values", "dropped/pre-helm"] {
        fs::create_dir(project.path("rendered").join(emptied)).unwrap();
    }
    project.synth();
    assert_eq!(project.rendered(), clean);
}

#[test]
fn a_pipe_in_the_output_folder_is_never_opened() {
    let project = Project::minimal_example();
    project.synth();
    let index = "rendered/us-east-1/bundle.json";
    project.run_after(&format!("rm {index}; mkfifo {index}"), &["synth"]).fails_with(&[index]);
    project.set("deployment_regions.regional", json!(["eu-west-1"])).synth();
    assert!(project.has(index) && project.has("rendered/us-east-1/values"));
}
