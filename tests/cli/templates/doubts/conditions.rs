//! `when` checks the values that it reads, whatever the form of the lookup.

use serde_json::json;

use crate::support::Project;

fn switched_by(when: &str) -> Project {
    let project = Project::new();
    let keys = json!({
        "on": true, "word": "true", "off": "false", "n": "2", "m": 2, "blank": "", "nil": null,
        "eu-west-1": "false", "list": [{"on": "false"}], "mode": "auto",
    });
    let inputs = json!({"tokens": {"X": {"when": when, "default": 1}}});
    project.set("c", keys).inputs(&inputs.to_string());
    project
}

#[test]
fn a_value_of_the_wrong_type_is_refused() {
    for when in [
        "c.blank",
        "c.blank | default(false)",
        "c.word is true",
        "c.word is eq true",
        "c.word is sameas true",
        "not (c.off | default(false))",
        "not c[region]",
        "not c['off']",
        "c | attr('off') | bool",
        "c.on and (c.off or c.on)",
        "c.n < 5",
        "1 < c.n < 5",
        "c.n == 2",
        "c.n is lt 5",
        "c.n in [1, 2]",
        "c.on == 'true'",
        "c.nil is true",
        "c.mode > 1",
        "c.list[0].on",
        "c.list | selectattr('on') | list",
        "1 if c.off else 0",
    ] {
        switched_by(when).validate().fails_with(&["cannot be decided", "inputs.yaml:1"]);
    }
    switched_by("c.on")
        .run(&["validate", "-c", "c.on="])
        .fails_with(&["`c.on` is the string \"\""]);
    switched_by("c.list | selectattr('no') | list").validate().fails_with(&["no item has `no`"]);
    switched_by("c['typo'] is true").validate().fails_with(&["`c.typo` is undefined"]);
}

#[test]
fn a_condition_that_says_what_it_means_is_decided() {
    for (when, state) in [
        ("c.absent | default('')", "off"),
        ("c.blank != ''", "off"),
        ("c.blank != '' or c.absent | default('')", "off"),
        ("c.nil | default(false, true)", "off"),
        ("(c.list + [{}]) | selectattr('on', 'eq', 'false') | list", "set"),
        ("c.n | int < 5", "set"),
        ("c.n == '2' and 1 < c.m < 3", "set"),
        ("c.mode == 3 or c.mode == 'auto'", "set"),
        ("c.word in [true, 'true']", "set"),
        ("c.m not in [1, 2]", "off"),
        ("not c.m in [1, 2]", "off"),
        ("'on' in c and c.mode", "set"),
        ("c.on or c.off", "set"),
    ] {
        assert_eq!(switched_by(when).explain()["tokens"]["X"]["state"], state, "{when}");
    }
}
