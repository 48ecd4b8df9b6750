//! The difference between two trees, as a patch and as lines.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{change, changes, details, diff, spec_change, widget, widget_id};
use crate::support::Project;

/// Few distinct leaves and keys, so that two trees have much in common.
fn tree() -> impl Strategy<Value = Value> {
    let leaves = json!([null, true, 1, 1.5, "1", "", "on", "a\nb\n", "a\nc", [], {}]);
    let keys = || prop::sample::select(vec!["name", "port", "a/b", "~0", "", "0", "-"]);
    prop::sample::select(leaves.as_array().unwrap().clone()).prop_recursive(
        3,
        24,
        5,
        move |inner| {
            let named = (0..5, inner.clone()).prop_map(|(name, x)| json!({"name": name, "x": x}));
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
                prop::collection::vec(named, 0..5).prop_map(Value::from),
                prop::collection::vec((keys(), inner), 0..4).prop_map(Value::from_iter),
            ]
        },
    )
}

/// `value` with things moved, dropped, doubled and replaced at any depth, as `roll` decides.
fn mutated(value: &Value, roll: &mut impl FnMut() -> (usize, Value)) -> Value {
    let (die, other) = roll();
    match value {
        _ if die == 0 => other,
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(|item| mutated(item, roll)).collect();
            let at = roll().0 % items.len().max(1);
            match die {
                1 | 2 => items.insert(at, other),
                _ if items.is_empty() => {}
                3 => items.reverse(),
                4 => items.rotate_left(at),
                5 => drop(items.remove(at)),
                6 => items.push(items[at].clone()),
                _ => {}
            }
            items.into()
        }
        Value::Object(map) => {
            let kept = map.iter().rev().skip(usize::from(die == 1));
            let entries = kept.map(|(key, child)| (key.as_str(), mutated(child, roll)));
            entries.chain((die == 2).then_some(("~/", other))).collect()
        }
        _ => value.clone(),
    }
}

#[test]
fn each_patch_gives_the_new_object_and_equal_objects_have_none() {
    let (mut runner, dice) = (TestRunner::deterministic(), (0..12_usize, tree()));
    let mut roll = || dice.new_tree(&mut runner).unwrap().current();
    let pair = |number| {
        let old = roll().1;
        let new = mutated(&old, &mut roll);
        (widget(&format!("w{number}"), old), widget(&format!("w{number}"), new))
    };
    let (old, new): (Vec<_>, Vec<_>) = (0..1500).map(pair).unzip();
    let project = Project::new();
    change(&project, &old, &new);
    let changes = changes(&project);
    assert!((300..1200).contains(&changes.len()), "both outcomes must be common");
    for (number, (old, new)) in old.iter().zip(&new).enumerate() {
        let change = changes.get(&widget_id(&format!("w{number}")));
        assert_eq!(change.is_none(), old == new, "{old} to {new}");
        let patch = change.map_or(json!([]), |change| change["patch"].clone());
        let mut patched = old.clone();
        let operations: json_patch::Patch = serde_json::from_value(patch.clone()).unwrap();
        json_patch::patch(&mut patched, &operations).unwrap();
        assert_eq!(patched, *new, "{old} with {patch}");
    }
}

#[test]
fn edits_read_as_a_person_would_put_them() {
    let [a, b, b2] = [("a", 1), ("b", 1), ("b", 2)].map(|(name, x)| json!({"name": name, "x": x}));
    for (old, new, lines) in [
        (json!(["-v", "-q"]), json!(["-v", "-q", "-v"]), &["+ spec[2]: -v"][..]),
        (
            json!(["-v", "-q"]),
            json!(["-q", "-v"]),
            &[r#"- spec: ["-v","-q"]"#, r#"+ spec: ["-q","-v"]"#],
        ),
        (
            json!([a, b]),
            json!([b2, a]),
            &["~ spec: reordered", "- spec[name=b].x: 1", "+ spec[name=b].x: 2"],
        ),
        (json!([a, b]), json!([b]), &["- spec[name=a]:", "-   name: a", "-   x: 1"]),
        (json!({}), json!({"a": null}), &["+ spec.a: null"]),
        (json!("1"), json!(1), &["- spec: \"1\"", "+ spec: 1"]),
        (json!({"a.b": []}), json!({"a.b": {}}), &["- spec[\"a.b\"]: []", "+ spec[\"a.b\"]: {}"]),
        (
            json!("a\nb\nc\nd\n"),
            json!("a\nb\nc\nD\n"),
            &["~ spec: |", "    b", "    c", "-   d", "+   D"],
        ),
        (json!("a\n"), json!("a"), &["~ spec: |", "-   a", "+   a  (no line break at the end)"]),
    ] {
        assert_eq!(details(&diff(&spec_change(old, new), &[])), lines);
    }
}

#[test]
fn an_addition_and_a_reorder_are_one_operation_each() {
    for (new, operation) in [
        (json!(["-v", "-q", "-v"]), json!({"op": "add", "path": "/spec/2", "value": "-v"})),
        (json!(["-q", "-v"]), json!({"op": "move", "from": "/spec/1", "path": "/spec/0"})),
    ] {
        let changes = changes(&spec_change(json!(["-v", "-q"]), new));
        assert_eq!(changes[&widget_id("w")]["patch"], json!([operation]));
    }
}

#[test]
fn a_change_far_into_a_long_line_is_visible() {
    for end in ["", "\n"] {
        let text = |word| json!(format!("{}{word}{end}", "é".repeat(1000)));
        diff(&spec_change(text("before"), text("after")), &[]).stdout_has(&["ébefore", "éafter"]);
    }
}

#[test]
fn a_deferred_token_shows_whether_it_is_quoted() {
    let project = Project::new();
    project.write("inputs.yaml", "tokens: {PORT: {deferred: true}}");
    let quoted = widget("w", json!("{{PORT}}")).to_string();
    project.template("w.yaml", &quoted.replace("\"{{PORT}}\"", " {{PORT}} "));
    project.set("helmsynth.inputs", json!("inputs.yaml")).synth();
    let report = diff(project.template("w.yaml", &quoted), &[]);
    assert_eq!(details(&report), ["- spec: {{PORT}}", "+ spec: \"{{PORT}}\""]);
}
