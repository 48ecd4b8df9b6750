//! Files and text inside objects: `file`, `files`, their filters, and literal braces.

use serde_json::{Value, json};

use crate::support::builders::{PROBE_ID, SECRET, object};
use crate::support::{Bundle, Project, sha256};

const CONFIG_MAP_ID: &str = "v1/ConfigMap/default/files";

/// Has all that a template, our markers or YAML could take for something else.
const AWKWARD: &str = "  {{REGION}} {{ x }} {% if %} {# \"a\": 'b'\n\u{378}0\u{379} \u{378}_\u{379}\u{378}\u{380}\té\n\n";

/// A ConfigMap whose `data:` is on line 7.
fn config_map(data: &str) -> String {
    format!("{}data:{data}\n", object("v1", "ConfigMap", "default", "files"))
}

/// A project whose probe, a minijinja template, has `spec` from line 5.
fn with_spec(spec: &str) -> Project {
    let project = Project::new();
    project.probe("probe.yaml.j2", spec).write("a.txt", "abc");
    project
}

#[test]
fn a_file_is_data_and_its_hash_is_that_of_its_bytes() {
    let project = with_spec(
        "{% macro wrapped() %}{{ file('odd.txt') }}{% endmacro %}
  text: {{ file('odd.txt') }}
  hashes: [{{ file('odd.txt') | sha256 }}, {{ wrapped() | sha256 }}]
  base64: [{{ file('a.txt') | b64encode }}, {{ file('mark.txt') | b64encode }}, {{ true | b64encode }}]",
    );
    project.write("odd.txt", AWKWARD).write("mark.txt", "\u{378}0\u{379}");
    let hash = sha256(AWKWARD.as_bytes());
    let base64 = ["YWJj", "zbgwzbk=", "dHJ1ZQ=="];
    assert_eq!(
        project.probed(),
        json!({"text": AWKWARD, "hashes": [hash, hash], "base64": base64})
    );
}

#[test]
fn a_checkout_with_crlf_gives_the_same_bundle() {
    let project = with_spec("  text: {{ file('a.txt') }}\n  hash: {{ file('a.txt') | sha256 }}");
    project.write("a.txt", "a\nb\n").synth();
    project.write("a.txt", "\u{feff}a\r\nb\r\n").run(&["check"]).succeeds();
}

#[test]
fn files_gives_a_sorted_map_by_path_or_by_base_name() {
    let project = with_spec("  paths: {{ files('./boards/**/*.json') | list }}");
    project.template("map.yaml.j2", &config_map(" {{ files('boards', base_names=true) }}"));
    project.write("boards/b.json", "[2]").write("boards/z/a.json", "[1]");
    project.write("boards/.DS_Store", [0]);
    assert_eq!(project.probed()["paths"], json!(["boards/b.json", "boards/z/a.json"]));
    let text = project.synth().text("pre-helm/map.yaml");
    assert!(text.ends_with("data:\n  a.json: \"[1]\"\n  b.json: \"[2]\"\n"), "{text}");

    project.write("boards/a.json", "[3]");
    project.validate().fails_with(&["boards/a.json and boards/z/a.json", "map.yaml.j2:7"]);
}

#[test]
fn paths_start_at_the_folder_of_the_config() {
    let (project, elsewhere) = (with_spec("  all: {{ files('*.txt') }}"), Project::empty());
    elsewhere.run(&["synth", "--config", project.path("cdk.json").to_str().unwrap()]).succeeds();
    project.run(&["check", "--config", "./cdk.json"]).succeeds();
    assert_eq!(project.probed(), json!({"all": {"a.txt": "abc"}}));
}

#[test]
#[cfg(unix)]
fn what_cannot_be_embedded_is_an_error_at_its_line() {
    use std::os::unix::fs::symlink;
    let (project, outside) = (with_spec("  a: 1"), Project::empty());
    outside.write("far.txt", SECRET);
    project.synth();
    project.write("nul.bin", [b'a', 0]).write("latin.bin", [0xE9]).write("links/own.txt", "");
    std::fs::File::create(project.path("big.bin")).unwrap().set_len(33 << 20).unwrap();
    symlink(outside.path("far.txt"), project.path("links/far.txt")).unwrap();
    symlink(outside.root(), project.path("away")).unwrap();
    symlink("rendered", project.path("built")).unwrap();
    assert!(project.command_of("mkfifo").arg("pipe").status().unwrap().success());
    let before = project.rendered();
    let absolute = format!("file('{}')", project.path("a.txt").display());
    for (call, message) in [
        ("file('nope.txt')", "cannot read nope.txt"),
        ("file('links/../../a.txt')", "`..` leads out"),
        ("files('../*')", "`..` leads out"),
        (&absolute, "it is absolute"),
        ("file('links/far.txt')", "far.txt is a symlink that leads out"),
        ("files('links/*')", "far.txt is a symlink that leads out"),
        ("file('away/far.txt')", "away is a symlink that leads out"),
        ("file('rendered/eu-west-1/bundle.json')", "in the output folder"),
        ("file('built/eu-west-1/bundle.json')", "in the output folder"),
        ("files('rendered/**/*.json')", "matches no file"),
        ("files('*.nope')", "matches no file"),
        ("file('links')", "is a folder"),
        ("file('nul.bin')", "binary"),
        ("file('latin.bin')", "not valid UTF-8"),
        ("file('big.bin')", "32 MiB"),
        ("file('pipe')", "is a pipe"),
        ("file(1)", "takes a path"),
        ("file(context.nope)", "`context.nope` is undefined"),
    ] {
        project.probe("probe.yaml.j2", &format!("  a: {{{{ {call} }}}}"));
        project.run(&["synth"]).fails_with(&[message, "probe.yaml.j2:5"]).never_says(SECRET);
    }
    assert_eq!(project.rendered(), before);
}

#[test]
fn a_name_of_the_templates_own_keeps_its_meaning() {
    let project = with_spec(
        "  unset: [{{ file is defined }}, {{ files | default('none') }}]
  key: {{ context.file }}
{% for file in ['a.txt'] %}
  loop: [{{ file }}, {{ file(file) }}]
{% endfor %}
{% macro files(name) %}own {{ name }}{% endmacro %}
{% macro outer() %}{{ files('x') }}{% endmacro %}
  macro: {{ outer() }}",
    );
    assert_eq!(
        project.set("file", json!(1)).probed(),
        json!({"unset": [false, "none"], "key": 1, "loop": ["a.txt", "abc"], "macro": "own x"})
    );
}

#[test]
fn a_file_that_is_off_reads_files_and_takes_what_its_token_decides_for_unknown() {
    let project = Project::new();
    let data = "
  a: {{ file(NAME) | sha256 }}
  b: {{ NAME | b64encode }}
  c: {{ files(NAME ~ '/*') | toyaml }}
  {{ NAME | toyaml | indent(2) }}";
    let each = object("v1", "ConfigMap", "default", "{{ name }}-{{ file('boards/a') }}");
    let text = format!(
        "{{% for name, _ in files('boards', base_names=true) | items %}}\n{each}data:{data}\n{{% endfor %}}"
    );
    project.template("off.yaml.j2", &text).tokens(json!({"NAME": null})).write("boards/a", "x");
    assert!(project.synth().pruned_ids().contains(&"v1/ConfigMap/default/a-x".to_owned()));

    project.template("off.yaml.j2", &object("v1", "ConfigMap", "default", "{{ NAME | sha256 }}"));
    project.validate().fails_with(&["cannot be pruned"]);
}

#[test]
fn a_file_in_a_secret_is_a_literal() {
    let project = Project::new();
    let secret = object("v1", "Secret", "default", "db");
    project.write("key.txt", SECRET);
    for data in
        ["data: {key: {{ file('key.txt') | b64encode }}}", "stringData: {{ files('*.txt') }}"]
    {
        project.template("db.yaml.j2", &format!("{secret}{data}\n"));
        project.validate().fails_with(&["holds literal data"]).never_says(SECRET);
    }
}

#[test]
fn no_filter_reads_a_deferred_token() {
    for filter in ["sha256", "b64encode", "toyaml"] {
        let text = "{% set text %}{% raw %}{{X}}{% endraw %}{% endset %}\n  a: {{ text | FILTER }}";
        let project = with_spec(&text.replace("FILTER", filter));
        project.inputs("tokens: {X: {deferred: true}}");
        project.validate().fails_with(&["filled later", "probe.yaml.j2:6"]);
    }
}

#[test]
fn toyaml_keeps_the_value_wherever_it_stands() {
    let spec = "{% macro nested() %}in:
{{ X | toyaml | indent(2) }}{% endmacro %}
  inline: {{ X | toyaml }}
  flow: [{{ X | toyaml }}]
  aligned:
    {{ X | toyaml | indent(4) }}

  unindented:
    {{ X | toyaml }} # a comment
  helm:
{{ X | toyaml | indent(4) }}
  first:
{{ X | toyaml | indent(4, true) }}
  item:
    - {{ X | toyaml }}
  macro:
    {{ nested() | indent(4) }}
  block: |
    in:
      {{ X | toyaml | indent(6) }}
  text: {{ X | toyaml | string }}";
    for x in [
        json!({"on": "no", "lines": "a\n b\n", "list": [1, {"b": null}], "last": AWKWARD}),
        json!({"one": "line"}),
        json!(["1.10", "keep\n\n"]),
        json!("a, b"),
        json!(" a\nb"),
        json!({}),
    ] {
        let mut found = with_spec(spec).tokens(json!({"X": x})).probed();
        for key in ["block", "text"] {
            found[key] = serde_yaml::from_str::<Value>(found[key].as_str().unwrap()).unwrap();
        }
        let expected = json!({
            "inline": x, "flow": [x], "aligned": x, "unindented": x, "helm": x, "first": x,
            "item": [x], "macro": {"in": x}, "block": {"in": x}, "text": x,
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn toyaml_joins_other_keys_and_is_read_as_its_text() {
    let project = with_spec(
        "  own: 1
  {{ X | toyaml | indent(2) }}
  hash: {{ X | toyaml | sha256 }}
  joined: {{ '# top\\n' ~ X | toyaml }}
  stream: {{ [X, 'a #b'] | map('toyaml') | join('\\n---\\n') }}",
    );
    let text = "a:\n  - 1\nb: c";
    let expected = json!({
        "own": 1, "a": [1], "b": "c", "hash": sha256(text.as_bytes()),
        "joined": format!("# top\n{text}"), "stream": format!("{text}\n---\n\"a #b\""),
    });
    assert_eq!(project.tokens(json!({"X": {"a": [1], "b": "c"}})).probed(), expected);
    project.probe("probe.yaml.j2", "  {{ X | toyaml }}\n  c: 1\n  b: 2");
    project.validate().fails_with(&["duplicate key `b`", "probe.yaml.j2:7"]);
}

#[test]
fn literal_braces_stay_text_even_beside_the_deferred_token_of_that_name() {
    let project = Project::new();
    project
        .inputs("tokens: {X: {deferred: true}}")
        .charts(&[("web", "values: {a: {{LITERAL_X}}}")]);
    let spec = "  bare: {{LITERAL_X}}\n  both: |\n    {{LITERAL_X}} {{X}}\n  {{LITERAL_OTHER}}: 1";
    project.probe("probe.yaml", spec).synth_with(&["--strict"]);
    project.run(&["check"]).succeeds();
    project.finalize(r#"{"X": "late"}"#, "deploy").succeeds();
    let bundle = Bundle::at(project.path("deploy"));
    let expected = json!({"bare": "{{X}}", "both": "{{X}} late\n", "{{OTHER}}": 1});
    assert_eq!(bundle.object(PROBE_ID)["spec"], expected);
    assert_eq!(bundle.values("web"), json!({"a": "{{X}}"}));

    // The committed text is read back as text: only the key that became a hole differs.
    project.probe("probe.yaml", &spec.replace("bare: {{LITERAL_X}}", "bare: {{X}}"));
    project.run(&["diff"]).stdout_has(&["spec.bare"]).never_says("spec.both");
}

#[test]
fn the_hint_names_the_escape_and_a_token_of_that_name_wins() {
    let project = Project::new();
    project.probe("probe.yaml", "  a: {{OTHER}}").validate().fails_with(&["{{LITERAL_OTHER}}"]);
    project.probe("probe.yaml", "  a: {{LITERAL_OTHER}}").tokens(json!({"LITERAL_OTHER": 1}));
    assert_eq!(project.probed(), json!({"a": 1}));
}

#[test]
fn a_hole_that_breaks_embedded_json_or_yaml_is_refused() {
    let project = Project::new();
    let broken = "\n  a.json: '{\"a\": \"{{X}}\"}'\n  b.yaml: |\n    a: 1\n    b: \"{{X}}\"\n  c.yml: '[\"{{X}}\"]'";
    let unjudged = "\n  d.json: '{'\n  e.txt: '\"{{X}}\"'\n  f.json: '[{{LITERAL_X}}]'\n  g.yaml: '!Ref {{X}}'";
    project.template("map.yaml", &config_map(&format!("{broken}{unjudged}")));
    project.tokens(json!({"X": "fine"})).synth_with(&["--strict"]);

    project.tokens(json!({"X": "say \"hi"}));
    project.validate().fails_with(&[
        "`a.json`",
        "map.yaml:8",
        "not valid YAML",
        "line 2",
        "`c.yml`",
    ]);
    let report = project.run(&["validate", "--format", "json"]).json();
    let all = report["diagnostics"].as_array().unwrap().iter();
    let found: Vec<_> = all.map(|warning| json!([warning["code"], warning["id"]])).collect();
    assert_eq!(found, vec![json!(["broken-embedded-file", CONFIG_MAP_ID]); 3]);
}

#[test]
fn a_broken_file_is_refused_however_it_comes_in() {
    for data in [" {{ files('a.json') }}", " {a.json: {{ file('a.json') }}}"] {
        let project = Project::new();
        project.template("map.yaml.j2", &config_map(data)).write("a.json", "{\n,}");
        project.validate().fails_with(&["`a.json`", "not valid JSON", "line 2"]);
    }
}

#[test]
fn finalize_refuses_what_a_deferred_value_breaks_without_showing_it() {
    let project = Project::new();
    project.inputs("tokens: {X: {deferred: true}}");
    project
        .template("map.yaml", &config_map("\n  a.json: '[\"{{X}}\"]'"))
        .synth_with(&["--strict"]);
    project.finalize(r#"{"X": "fine"}"#, "deploy").succeeds().never_says("a.json");
    let outputs = json!({"X": format!("\"{SECRET}")}).to_string();
    project
        .finalize(&outputs, "deploy")
        .fails_with(&["`a.json`", "not valid JSON"])
        .never_says(SECRET);

    project.template("map.yaml", &config_map(" {{X}}")).synth();
    let outputs = json!({"X": {format!("{SECRET}.json"): "{"}}).to_string();
    project.finalize(&outputs, "deploy").fails_with(&["a key of"]).never_says(SECRET);
}

#[test]
fn a_changed_file_changes_the_pods_of_only_the_clusters_that_use_it() {
    let project = Project::new();
    let deployment = object("apps/v1", "Deployment", "default", "web")
        + "spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {checksum: {{ text | sha256 }}}}
    spec: {containers: [{name: web, image: web}]}
";
    let read = "{% set text = file('config/' ~ region[:2] ~ '.json') %}\n";
    let text = format!("{read}{}{deployment}", config_map(" {app.json: {{ text }}}"));
    project.regions(&["eu-west-1", "eu-west-2", "us-east-1"]).template("web.yaml.j2", &text);
    project.write("config/eu.json", "[1]").write("config/us.json", "[1]").synth();

    project.write("config/eu.json", "[2]");
    let changed = ["Deployment/default/web", "checksum", CONFIG_MAP_ID];
    for region in ["eu-west-1", "eu-west-2"] {
        project.run(&["diff", "--region", region]).stdout_has(&changed);
    }
    project.run(&["diff", "--region", "us-east-1"]).succeeds().never_says("Deployment");
    let mut written = project.rendered().written_by(|| drop(project.synth()));
    written.retain(|path| !path.ends_with("bundle.json"));
    assert_eq!(written, ["eu-west-1/pre-helm/web.yaml", "eu-west-2/pre-helm/web.yaml"]);
}
