//! The inputs file: constraints, `from`, `when`, `default` and rules.

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::builders::SECRET;

/// Declares the token `X`, on line 2, over a context with one key of each sort.
fn declaring(declaration: &str) -> Project {
    let project = Project::new();
    let keys = json!({"yes": true, "no": false, "nil": null, "word": "false", "size": 2});
    project.set("k", keys).inputs(&format!("tokens:\n  X: {declaration}\n"));
    project
}

fn with(key: &str, expression: &str) -> Project {
    declaring(&json!({key: expression, "default": "fallback"}).to_string())
}

#[test]
fn when_switches_a_token() {
    for (when, state) in [
        ("k.yes", "set"),
        ("not k.yes", "off"),
        ("k.size > 1 and region is startingwith('eu-')", "set"),
        ("k.no and k.absent > 1", "off"),
        ("k.no and k.nil > 1", "off"),
        ("k.absent | default(false)", "off"),
        ("k.absent is defined and k.absent", "off"),
        ("k.nil is not none and k.nil > 1", "off"),
        ("k.word == 'false' and k.nil != 'x'", "set"),
    ] {
        assert_eq!(with("when", when).explain()["tokens"]["X"]["state"], state, "{when}");
    }
}

#[test]
fn a_when_in_doubt_is_an_error() {
    for (message, conditions) in [
        (
            "`k.typo` is undefined",
            &[
                "k.typo",
                "not k.typo",
                "k.typo == 1",
                "k.yes and k.typo",
                "k.typo is true",
                "k.typo is not none",
                "k.typo | length > 0",
                "k.size in [k.typo]",
            ][..],
        ),
        ("null", &["k.nil", "not k.nil", "k.nil or k.no", "k.nil > 1", "k.nil == true"]),
        ("the string \"false\"", &["k.word", "not k.word", "k.word and k.yes", "k.word == true"]),
    ] {
        for when in conditions {
            with("when", when).validate().fails_with(&[message, "inputs.yaml:2"]);
        }
    }
}

#[test]
fn a_value_is_the_setting_else_from_else_the_default() {
    let value = |project: &Project| project.explain()["tokens"]["X"]["value"].take();
    assert_eq!(value(with("from", "k.size").tokens(json!({"X": 9}))), 9);
    assert_eq!(value(&with("from", "k.size * 2")), 4);
    assert_eq!(value(&with("from", "k.no")), false);
    for nothing in
        ["k.absent", "k.nil", "k.nil ~ '-none'", "k.nil | int", "k.nil + 1", "k.absent == 1"]
    {
        assert_eq!(value(&with("from", nothing)), "fallback", "{nothing}");
    }
    with("from", "k.yes ~ '!'").validate().fails_with(&["(k.yes | string)"]);
}

#[test]
fn only_an_optional_token_may_lack_a_value_and_no_hole_takes_it() {
    declaring("{from: k.szie}")
        .validate()
        .fails_with(&["`X` has no value", "did you mean `k.size`?"]);
    let project = declaring("{optional: true}");
    assert_eq!(project.explain()["tokens"]["X"]["state"], "none");
    project.probe("probe.yaml", "  a: {{X}}").validate().fails_with(&["`X`", "probe.yaml:5"]);
}

#[test]
fn formats_tell_good_values_from_bad() {
    for (format, good, bad) in [
        ("ip", "2001:db8::1", "10.0.0.256"),
        ("cidr", "10.0.0.0/8", "10.0.0.0/33"),
        ("uri", "https://example.com/a", "example com"),
        ("quantity", "512Mi", "512MB"),
        ("dns-label", "web-1", "Web_1"),
    ] {
        let project = declaring(&format!("{{format: {format}}}"));
        project.tokens(json!({"X": good})).validate().succeeds();
        project.tokens(json!({"X": bad})).validate().fails_with(&["`X`", format, bad]);
    }
}

#[test]
fn slips_in_declarations_and_settings_are_reported() {
    declaring("{minimun: 1}").validate().fails_with(&["did you mean `minimum`?"]);
    declaring("{format: ipv5, optional: true}").validate().fails_with(&["ipv5"]);
    declaring("{deferred: true, from: output.x}").validate().fails_with(&["`output`", "`outputs`"]);
    Project::new().tokens(json!({"REGION": "x"})).validate().fails_with(&["built-in token"]);
    let unused = Project::new();
    unused.tokens(json!({"SPARE": 1})).validate().warns(&["helmsynth.tokens.SPARE"]);
    unused.run(&["validate", "--strict"]).fails_with(&["helmsynth.tokens.SPARE"]);
}

#[test]
fn an_immutable_secret_gets_a_warning() {
    let project = Project::new();
    project
        .inputs("tokens: {DB_PASSWORD: {immutable: true}}")
        .tokens(json!({"DB_PASSWORD": SECRET}));
    project.validate().warns(&["DB_PASSWORD", "bundle.json"]).never_says(SECRET);
}

const MAGNUM: &str = r#"
tokens:
  IMAGE: {from: magnum.image, type: string, immutable: true}
  EXTERNAL_NETWORK: {from: magnum.external_network, type: string, immutable: true}
  COE: {from: magnum.coe, enum: [kubernetes, swarm, mesos], immutable: true}
  DOCKER_STORAGE_DRIVER:
    {from: magnum.docker_storage_driver, enum: [devicemapper, overlay], default: devicemapper, immutable: true}
  DOCKER_VOLUME_SIZE:
    {from: magnum.docker_volume_size, type: integer, minimum: 1, optional: true, immutable: true}
  DNS_NAMESERVER: {from: magnum.dns_nameserver, type: string, format: ip, optional: true, immutable: true}
  LABELS: {from: magnum.labels, type: object, optional: true, immutable: true}
  VOLUME_DRIVER: {from: magnum.volume_driver, enum: [cinder, rexray], optional: true, immutable: true}
  PUBLIC: {from: magnum.public, type: boolean, default: false}
rules:
  - assert: VOLUME_DRIVER is none or VOLUME_DRIVER == ('cinder' if COE == 'kubernetes' else 'rexray')
    message: kubernetes takes cinder, and swarm and mesos take rexray
"#;

/// An OpenStack Magnum cluster template, with `changes` over a valid one.
fn magnum(changes: &Value) -> Project {
    let mut template =
        json!({"image": "fedora", "external_network": "public", "coe": "kubernetes"});
    json_patch::merge(&mut template, changes);
    let project = Project::new();
    project.set("magnum", template).inputs(MAGNUM);
    project
}

#[test]
fn a_magnum_cluster_template_is_immutable_but_for_public() {
    let changes =
        json!({"coe": "mesos", "volume_driver": "rexray", "labels": {"a": "b"}, "public": true});
    assert_eq!(
        magnum(&changes).synth().index()["immutable_inputs"],
        json!({
            "IMAGE": "fedora", "EXTERNAL_NETWORK": "public", "COE": "mesos", "LABELS": {"a": "b"},
            "DOCKER_STORAGE_DRIVER": "devicemapper", "DOCKER_VOLUME_SIZE": null,
            "DNS_NAMESERVER": null, "VOLUME_DRIVER": "rexray",
        })
    );
    let others = json!({
        "volume_driver": "cinder", "docker_storage_driver": "overlay", "docker_volume_size": 1,
        "dns_nameserver": "192.0.2.53",
    });
    magnum(&others).validate().succeeds();
}

#[test]
fn a_bad_magnum_value_is_named_with_its_token_rule_and_line() {
    for key in ["image", "external_network", "coe"] {
        magnum(&json!({key: null})).validate().fails_with(&[&key.to_uppercase(), "has no value"]);
    }
    for (key, value, rule) in [
        ("coe", json!("nomad"), "enum"),
        ("docker_storage_driver", json!("aufs"), "enum"),
        ("docker_volume_size", json!(0), "minimum: 1"),
        ("dns_nameserver", json!("dns.example.com"), "format"),
        ("labels", json!("a=b"), "type"),
        ("volume_driver", json!("rexray"), "kubernetes takes cinder"),
    ] {
        let project = magnum(&json!({key: value}));
        let line =
            project.read("cdk.json").lines().position(|line| line.contains(key)).unwrap() + 1;
        let place = format!("cdk.json:{line}");
        project.validate().fails_with(&[&key.to_uppercase(), rule, &value.to_string(), &place]);
    }
    let swarm = magnum(&json!({"coe": "swarm", "volume_driver": "cinder"}));
    swarm.validate().fails_with(&["take rexray", "\"swarm\"", "\"cinder\""]);
}

#[test]
fn arithmetic_on_a_missing_key_gives_nothing_but_on_a_wrong_type_fails() {
    for from in ["k.absent * 2", "1 + absent", "-k.absent", "k.absent | list"] {
        assert_eq!(with("from", from).explain()["tokens"]["X"]["value"], "fallback", "{from}");
    }
    for from in ["k.word - 1", "(k.absent | default('a')) - 1", "k.absent | no_such_filter"] {
        with("from", from).validate().fails_with(&["inputs.yaml:2"]);
    }
}
