//! Files as people save them: the same bundles, or an error that names the cause.

use serde_json::json;

use crate::support::builders::PROBE;
use crate::support::{Project, Snapshot, repo_path};

type Save = fn(&str) -> Vec<u8>;

fn windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

/// The platform example's bundles, with each of its files saved by `save` into `folder`.
fn rendered(folder: &str, save: Save) -> Snapshot {
    let project = Project::empty();
    for (path, text) in Snapshot::of(&repo_path("examples/platform")).files() {
        if !path.starts_with("rendered/") {
            project.write(&format!("{folder}/{path}"), save(text));
        }
    }
    let [config, context] = ["cdk.json", "production.json"].map(|file| format!("{folder}/{file}"));
    project.synth_with(&["--config", &config, "--context-file", &context, "--out", "rendered"]);
    project.rendered()
}

#[test]
fn no_way_of_saving_changes_the_bundles() {
    let clean = rendered("plain", |text| text.into());
    let ways: [(&str, Save); 7] = [
        ("Mes projets/été [2] 日本", |text| text.into()),
        ("windows", |text| windows(text).into()),
        ("cr", |text| text.replace('\n', "\r").into()),
        ("utf-16le", |text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("utf-16be", |text| windows(text).encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("no-final-newline", |text| text.trim_end().into()),
        ("json-with-tabs", |text| match text.starts_with("{\n") {
            true => text.replace("  ", "\t").into(),
            false => text.into(),
        }),
    ];
    for (folder, save) in ways {
        assert!(rendered(folder, save) == clean, "{folder}");
    }
}

#[test]
fn a_doubtful_config_is_refused_by_its_cause() {
    let regions = r#"{"deployment_regions": {"regional": ["us-east-1"]},"#;
    for (line, cause) in [
        (&b"// note\n\"a\": 1"[..], "JSON has no comments"),
        (b"```", "Markdown fence"),
        (b"'a': 1", "double quotes"),
        (br#""a": True"#, "Python"),
        (br#""helm": {"argocd": {"enabled": "True"}}"#, "the string \"True\""),
        (b"\"a\": \"caf\xe9\"", "not valid UTF-8"),
    ] {
        let text = [regions.as_bytes(), b"\n", line, b"}"].concat();
        Project::empty().write("cdk.json", text).validate().fails_with(&["cdk.json:2", cause]);
    }
    let unmarked: Vec<u8> = regions.encode_utf16().flat_map(u16::to_le_bytes).collect();
    Project::empty().write("cdk.json", unmarked).validate().fails_with(&["byte-order mark"]);
    Project::new().regions(&["US-EAST-1"]).validate().fails_with(&["US-EAST-1", "lower"]);
}

#[test]
fn yaml_that_readers_take_differently_is_refused_by_its_cause() {
    for (spec, cause) in [
        ("\ta: 1", "a tab is used as indentation"),
        ("  a: 1\u{2028}", "U+2028"),
        ("  a: 'x \u{2029} y'", "U+2029"),
        ("  a: 'x\u{85}y'", "U+0085"),
        // kubectl reads the key "a:", the string "a:" and the map {"a": null}.
        ("  {a:, b: 1}", "a colon with nothing after it"),
        ("  [a:]", "a colon with nothing after it"),
        ("  [?a]", "a leading `?`"),
    ] {
        Project::new().probe("a.yaml", spec).validate().fails_with(&["a.yaml:5", cause]);
    }
    let agreed = format!("{PROBE}  a: 'x\u{2028}y'\n  b: {{c: , 'd':, e: '?'}}\n  f: ?g\n");
    let expected = json!({"a": "x\u{2028}y", "b": {"c": null, "d": null, "e": "?"}, "f": "?g"});
    assert_eq!(Project::new().template("a.yaml", &agreed).probed(), expected);
}

#[test]
fn a_no_break_space_is_named_though_the_parser_stops_on_the_next_line() {
    let spec = "  a:\u{a0}1\n  b: 2";
    Project::new().probe("a.yaml", spec).validate().fails_with(&["a.yaml:6", "no-break space"]);
}

#[test]
fn no_way_of_saving_a_yaml_config_changes_the_bundles() {
    let rendered = |save: Save| {
        let project = crate::config::clusters::fleet();
        project.write("helmsynth.yaml", save(&project.read("helmsynth.yaml")));
        project.run(&["synth", "--strict"]).succeeds();
        project.rendered()
    };
    let clean = rendered(|text| text.into());
    let ways: [Save; 4] = [
        |text| windows(text).into(),
        |text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("%YAML 1.2\n---\n{text}...\n").into(),
        |text| text.replace('\n', "  # été\n").into(),
    ];
    for (position, save) in ways.into_iter().enumerate() {
        assert!(rendered(save) == clean, "way {position}");
    }
}
