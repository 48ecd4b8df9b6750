//! How the examples install Helm and helmsynth, and where they keep their work.
// The jobs run on Linux, and use its `sha256sum`.
#![cfg(target_os = "linux")]

use std::fs;

use super::{Repository, example, run, stand_in};
use crate::support::{Outcome, Project, repo_path, sha256};

#[test]
fn the_jobs_install_helm_only_if_its_checksum_is_right() {
    let (workflow, job) = (example("github.yml"), example("gitlab.yml"));
    let steps = workflow["jobs"]["helmsynth"]["steps"].as_array().unwrap();
    let github = steps.iter().find(|step| step["name"] == "Install Helm").unwrap();
    // The runner puts the lines of this file on the PATH of later steps.
    let github = format!("{}\nPATH=$(cat ~/path):$PATH", github["run"].as_str().unwrap());
    let gitlab = job["helmsynth"]["before_script"][1].as_str().unwrap();

    for (script, genuine) in [(&*github, true), (&github, false), (gitlab, true), (gitlab, false)] {
        let repository = Repository::of(Project::empty());
        let home = repository.tools.home();
        fs::create_dir(home.join("linux-amd64")).unwrap();
        stand_in(&repository, "linux-amd64/helm", "echo the pinned Helm");
        let mut tar = repository.tools.command("tar");
        Outcome::of(tar.args(["-czf", "release.tar.gz", "linux-amd64"])).succeeds();
        let download =
            r#"while [ "$1" != --output ]; do shift; done; cp ~/release.tar.gz "$2"; echo "$3""#;
        stand_in(&repository, "curl", download);
        let release = fs::read(home.join("release.tar.gz")).unwrap();

        let mut shell = repository.tools.command("sh");
        shell.args(["-euc", &format!("{script}\nhelm")]).env("HELM_VERSION", "v9.8.7");
        shell.env("HELM_SHA256", sha256(if genuine { &release } else { b"another archive" }));
        shell.env("RUNNER_TEMP", home).env("GITHUB_PATH", home.join("path"));
        let outcome = run(&repository, &mut shell).stdout_has(&["/helm-v9.8.7-linux-amd64.tar.gz"]);
        if genuine {
            outcome.succeeds().stdout_has(&["the pinned Helm"]);
        } else {
            outcome.exits(1).never_says("the pinned Helm");
        }
    }
}

#[test]
fn the_jobs_pin_the_same_helm_and_save_the_folder_that_they_use() {
    let (workflow, job) = (example("github.yml"), example("gitlab.yml"));
    let variables = &job["helmsynth"]["variables"];
    for name in ["HELM_VERSION", "HELM_SHA256"] {
        assert_eq!(workflow["env"][name].as_str().unwrap(), variables[name]);
    }

    let saved = job["helmsynth"]["cache"][1]["paths"][0].as_str().unwrap();
    assert_eq!(variables["HELMSYNTH_CACHE"], format!("$CI_PROJECT_DIR/{saved}"));
    let steps = workflow["jobs"]["helmsynth"]["steps"].as_array().unwrap();
    for action in ["actions/cache/restore@v5", "actions/cache/save@v5"] {
        let step = steps.iter().find(|step| step["uses"] == action).unwrap();
        assert_eq!(step["with"]["path"], "~/.cache/helmsynth");
    }
}

#[test]
fn the_jobs_install_a_released_binary_only_if_its_checksum_is_right() {
    let (workflow, job) = (example("github.yml"), example("gitlab.yml"));
    let steps = workflow["jobs"]["helmsynth"]["steps"].as_array().unwrap();
    let github = steps.iter().find(|step| step["name"] == "Install").unwrap()["run"].as_str();
    let gitlab = job["helmsynth"]["before_script"][0].as_str();

    // The real binary is large, and packing it is slow.
    let repository = Repository::of(Project::empty());
    let home = repository.tools.home();
    stand_in(&repository, "built", "echo helmsynth 9.8.7");
    stand_in(&repository, "built-deploy", "echo helmsynth-deploy 9.8.7");
    let package = |tag| {
        Outcome::of(
            repository
                .tools
                .command(repo_path("tools/package.sh"))
                .args(["./built", tag, "any", "."]),
        )
    };
    package("v9.8.6").exits(1).stderr_has(&["Cargo.toml"]);
    package("v9.8.7").succeeds();
    let release = fs::read(home.join("helmsynth-v9.8.7-any.tar.gz")).unwrap();
    stand_in(&repository, "curl", r#"while [ "$1" != --output ]; do shift; done; cp ~/"$3" "$2""#);

    for (script, installed) in [(github, "~/.cargo/bin"), (gitlab, ".helmsynth-install/bin")] {
        for genuine in [false, true] {
            let mut shell = repository.tools.command("sh");
            shell.args(["-euc", &format!("{}\n{installed}/helmsynth", script.unwrap())]);
            shell
                .env("HELMSYNTH_ARCHIVE_URL", "helmsynth-v9.8.7-any.tar.gz")
                .env("RUNNER_TEMP", home);
            shell.env("HELMSYNTH_SHA256", sha256(if genuine { &release } else { b"another" }));
            let outcome = run(&repository, &mut shell).exits(i32::from(!genuine));
            assert_eq!(outcome.stdout.contains("helmsynth 9.8.7"), genuine);
        }
    }
}
