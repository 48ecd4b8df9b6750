//! The config file, the layers above it, and the shared flags.

use serde_json::{Value, json};

use crate::support::{Bundle, Outcome, Project, REGION, ROOT_APPLICATION, Snapshot};

fn source(bundle: &Bundle) -> Value {
    bundle.object(ROOT_APPLICATION)["spec"]["source"].clone()
}

fn revision(name: &str) -> Value {
    json!({"helm": {"argocd": {"gitops": {"revision": name}}}})
}

#[test]
fn each_layer_beats_those_below_it() {
    let project = Project::minimal_example();
    project.write_json("a.json", &revision("file-a")).write_json("b.json", &revision("file-b"));
    let files = ["--context-file", "a.json", "--context-file", "b.json"];
    let winner = |flags: &[&str]| source(&project.synth_with(flags))["targetRevision"].clone();
    assert_eq!(winner(&[]), "main");
    assert_eq!(winner(&files[..2]), "file-a");
    assert_eq!(winner(&files), "file-b");

    project.set(
        "helmsynth.overrides",
        json!([
            {"regions": ["eu-*", "us-*"], "context": revision("first")},
            {"regions": ["eu-west-1"], "context": revision("second")},
        ]),
    );
    assert_eq!(winner(&files), "second");
    assert_eq!(source(&project.bundle("us-east-1"))["targetRevision"], "first");
    assert_eq!(source(&project.bundle("ap-southeast-2"))["targetRevision"], "file-b");
    assert_eq!(winner(&[&files[..], &["-c", "helm.argocd.gitops.revision=flag"]].concat()), "flag");
}

#[test]
fn objects_merge_and_lists_replace() {
    let project = Project::minimal_example();
    project.write_json("env.json", &json!({"helm": {"argocd": {"source_repos": ["**"]}}}));
    let bundle = project.synth_with(&["--context-file", "env.json"]);
    let app_project = bundle.object("argoproj.io/v1alpha1/AppProject/argocd/gco-tenants");
    assert_eq!(app_project["spec"]["sourceRepos"], json!(["**"]));
    assert_eq!(source(&bundle)["path"], "clusters/eu-west-1");
}

#[test]
fn a_flag_value_is_json_unless_its_key_takes_a_string() {
    let project = Project::minimal_example();
    project.set("team", json!("core")).template(
        "probe.yaml.j2",
        "apiVersion: example.com/v1\nkind: Probe\nmetadata: {name: p}\nspec:\n  team: {{ context.team }}\n  size: {{ context.size }}\n",
    );
    let bundle = project.synth_with(&[
        "-c",
        "helm.argocd.gitops.revision=1234567",
        "-c",
        "helm.argocd.gitops.path=a=b",
        "-c",
        "helm.argocd.repo_server.replicas=3",
        "-c",
        "team=42",
        "-c",
        "size=[42]",
    ]);
    assert_eq!(source(&bundle)["targetRevision"], "1234567");
    assert_eq!(source(&bundle)["path"], "a=b");
    assert_eq!(bundle.values("argocd")["repoServer"]["replicas"], 3);
    assert_eq!(
        bundle.object("example.com/v1/Probe//p")["spec"],
        json!({"team": "42", "size": [42]})
    );

    // Neither key is in the config, so only the list of string settings can tell.
    let bare = Project::new();
    let bundle = bare.synth_with(&[
        "--enable",
        "argocd",
        "-c",
        "helm.argocd.gitops.repo_url=https://git.example.com/a.git",
        "-c",
        "helm.argocd.gitops.revision=1.10",
    ]);
    assert_eq!(source(&bundle)["targetRevision"], "1.10");
    bare.run(&["synth", "-c", "no-equals-sign"]).fails_with(&["KEY=VALUE"]);
}

#[test]
fn enable_is_the_top_layer_and_takes_known_toggles_only() {
    let project = Project::with_argocd(json!({"enabled": false}));
    let releases = |flags: &[&str]| project.synth_with(flags).steps("helm").len();
    assert_eq!(releases(&["--enable", "argocd", "-c", "helm.argocd.enabled=false"]), 1);
    assert_eq!(releases(&["-c", "helm_enabled_overrides=argocd"]), 1);
    assert_eq!(releases(&[]), 0);
    project.run(&["synth", "--enable", "argcd"]).fails_with(&["argcd", "argocd"]);
    project.run(&["synth", "-c", "helm_enabled_overrides=argocd,nope"]).fails_with(&["nope"]);
}

#[test]
fn flags_go_before_or_after_the_command() {
    let project = Project::minimal_example();
    let (first, second) = (["-c", "project_name=acme"], ["-c", "helm.argocd.gitops.revision=v2"]);
    project.run(&[&first[..], &["synth"], &second].concat()).succeeds();
    let bundle = project.bundle(REGION);
    assert_eq!(bundle.index()["cluster_name"], "acme-eu-west-1");
    assert_eq!(source(&bundle)["targetRevision"], "v2");
}

#[test]
fn settings_are_relative_to_the_config_and_flags_to_the_working_folder() {
    let project = Project::empty();
    let context =
        json!({"deployment_regions": {"regional": [REGION]}, "helmsynth": {"out": "built"}});
    // With no `context` object, the top level is the context.
    project.write_json("infra/config.json", &context).write("env.json", "{}");
    let flags = ["synth", "--config", "infra/config.json", "--context-file", "env.json"];
    project.run(&flags).succeeds();
    assert!(project.has("infra/built/eu-west-1/bundle.json"));
    project.run(&[&flags[..], &["--out", "here"]].concat()).succeeds();
    assert!(project.has("here/eu-west-1/bundle.json"));
}

#[test]
fn region_globs_add_up_and_each_must_match() {
    let project = Project::minimal_example();
    project.run(&["synth", "--region", "eu-*", "--region", "mars-*"]).fails_with(&["mars-*"]);
    project.synth_with(&["--region", "eu-*", "--region", "us-east-1"]);
    assert!(project.has("rendered/us-east-1/bundle.json"));
    assert!(!project.has("rendered/ap-southeast-2"));
}

#[test]
fn regions_are_distinct_dns_labels() {
    let too_long = "a".repeat(64);
    for regions in [&[][..], &["EU-West-1"], &["a", "a"], &["../up"], &["a-"], &[""], &[&too_long]]
    {
        Project::of_regions()
            .regions(regions)
            .run(&["synth"])
            .fails_with(&["deployment_regions.regional", "cdk.json:"]);
    }
    Project::empty()
        .write("cdk.json", r#"{"context": {}}"#)
        .run(&["synth"])
        .fails_with(&["deployment_regions.regional"]);
}

#[test]
fn strict_turns_warnings_into_errors() {
    for (key, value, text) in [
        ("helmsynth.overrides", json!([{"regions": ["mars-*"], "context": {}}]), "mars-*"),
        ("helm.other", json!({"enabled": true}), "matches no release"),
    ] {
        let project = Project::new();
        project
            .charts(&[("web", "")])
            .set(key, value)
            .run(&["synth", "--strict"])
            .fails_with(&[text]);
        assert!(!project.has("rendered"));
        project.run(&["synth"]).warns(&[text]);
    }
}

#[test]
fn an_override_cannot_set_regions_overrides_or_file_names() {
    for (context, key) in [
        (json!({"deployment_regions": {"regional": ["a"]}}), "deployment_regions"),
        (json!({"helmsynth": {"overrides": []}}), "helmsynth.overrides"),
        (json!({"helmsynth": {"out": "elsewhere"}}), "helmsynth.out"),
        (json!({"helmsynth": {"templates": []}}), "helmsynth.templates"),
    ] {
        Project::new()
            .set("helmsynth.overrides", json!([{"regions": ["*"], "context": context}]))
            .run(&["validate"])
            .fails_with(&[key]);
    }
}

#[test]
fn other_tools_keys_and_comments_are_left_alone() {
    let project = Project::empty();
    project.write(
        "cdk.json",
        r#"{"app": "python3 app.py", "context": {
          "@aws-cdk/core:flag": true, "theirs": 1, "theirs": 2,
          "deployment_regions": {"global": "us-east-2", "regional": ["eu-west-1"]},
          "helm": {"keda": {"enabled": true}},
          "helmsynth": {"_comment_why": "text", "//": "text"}}}"#,
    );
    assert_eq!(project.synth_with(&["--strict"]).index()["cluster_name"], "gco-eu-west-1");
}

#[test]
fn encodings_and_line_ends_do_not_change_the_output() {
    let project = Project::minimal_example();
    project.synth();
    let expected = project.rendered();
    let text = format!("\u{feff}{}", project.read("cdk.json").replace('\n', "\r\n"));
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for bytes in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let other = Project::empty();
        other.write("cdk.json", bytes).synth();
        assert_eq!(other.rendered(), expected);
    }
}

#[test]
fn validate_writes_nothing() {
    let project = Project::minimal_example();
    let before = Snapshot::of(project.root());
    project.run(&["validate"]).succeeds().stdout_has(&["Validated 3 regions"]);
    assert_eq!(Snapshot::of(project.root()), before);
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let project = Project::minimal_example();
    for command in [
        "synth",
        "explain",
        "check",
        "diff",
        "graph",
        "init",
        "schema",
        "completions zsh",
        "--help",
    ] {
        let args: Vec<&str> = command.split(' ').collect();
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = project.command(&args).stdout(writer).output().unwrap();
        Outcome::from(output).succeeds().never_says("pipe");
    }
}
