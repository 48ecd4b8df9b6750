//! `init`.

use serde_json::{Value, json};

use crate::support::{Outcome, Project, Snapshot};

#[test]
fn a_new_project_is_rendered_pinned_and_passes_check() {
    let project = Project::empty();
    project.run(&["init"]).succeeds().stdout_has(&["Created cdk.json", "helmsynth synth"]);
    project.run(&["check", "--strict"]).succeeds();

    let config: Value = serde_json::from_str(&project.read("cdk.json")).unwrap();
    let pin = &config["context"]["helmsynth"]["releases"]["argocd"]["version"];
    for region in ["us-east-1", "eu-west-1"] {
        let bundle = project.bundle(region);
        assert_eq!(&bundle.steps("helm")[0]["version"], pin);
        assert!(bundle.text("pre-helm/10-cluster-info.yaml").contains(region));
    }
    assert!(project.read(".gitattributes").contains("rendered/** text eol=lf"));
}

#[test]
fn it_makes_the_folder_that_it_is_given() {
    let project = Project::empty();
    let created = project.run(&["init", "new/my app", "--format", "json"]).succeeds().json();
    assert_eq!(created["created"].as_array().unwrap().len(), 3);
    project.run(&["check", "--config", "new/my app/cdk.json"]).succeeds();
}

#[test]
fn beside_a_config_it_changes_nothing_and_prints_what_to_add() {
    let project = Project::empty();
    project.write("cdk.json", r#"{"app": "python3 app.py", "context": {"theirs": 1}}"#);
    let before = Snapshot::of(project.root());
    project.run(&["init"]).succeeds().stdout_has(&["unchanged", "deployment_regions", "argocd"]);
    let report = project.run(&["init", "--format", "json"]).succeeds().json();
    assert_eq!(Snapshot::of(project.root()), before);

    project.write("added.json", report["kept"][0]["add"].as_str().unwrap());
    assert_eq!(project.synth_with(&["--context-file", "added.json"]).steps("helm").len(), 1);
    project.set("deployment_regions.regional", json!(["mine"]));
    project.run(&["init"]).succeeds().never_says("deployment_regions");
}

#[test]
fn it_overwrites_no_other_file_either() {
    let project = Project::empty();
    let theirs = [".gitattributes", "manifests/10-cluster-info.yaml"];
    for file in theirs {
        project.write(file, "# mine\n");
    }
    project.run(&["init"]).succeeds().stdout_has(&["Created cdk.json", "rendered/** text"]);
    assert_eq!(theirs.map(|file| project.read(file)), ["# mine\n"; 2]);
}

#[test]
fn without_a_config_every_command_points_to_it() {
    for command in ["synth", "validate", "check", "diff", "explain", "graph", "lint ."] {
        let args: Vec<&str> = command.split(' ').collect();
        Project::empty().run(&args).fails_with(&["helmsynth init"]);
    }
}

#[test]
fn with_clusters_it_needs_no_helm_and_is_named_after_its_folder() {
    let project = Project::empty();
    let run = |args: &[&str]| Outcome::of(project.command(args).env("PATH", project.root()));
    run(&["init", "--clusters", "My Shop!"]).succeeds().stdout_has(&[
        "helmsynth lock",
        "In CI",
        "Argo CD",
    ]);
    run(&["check", "--strict", "--config", "My Shop!/helmsynth.yaml"])
        .succeeds()
        .stdout_has(&["3 clusters"]);
    let config = project.read("My Shop!/helmsynth.yaml");
    assert!(
        config.contains("project_name: \"my-shop\"")
            && config.contains("$schema=helmsynth.schema.json")
    );
    assert_eq!(project.read("My Shop!/helmsynth.schema.json"), run(&["schema"]).stdout);
    assert!(
        project.read("My Shop!/rendered/prod-euw1/values/web.yaml").contains("replicaCount: 3")
    );

    let before = Snapshot::of(project.root());
    run(&["init", "--clusters", "My Shop!"]).fails_with(&["exists, and is unchanged"]);
    assert_eq!(Snapshot::of(project.root()), before);
    run(&["init"]).succeeds().stdout_has(&["init --clusters"]);
}
