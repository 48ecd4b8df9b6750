//! Seeded properties of generated minijinja templates.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::json;

use crate::support::Project;

const REGIONS: [&str; 4] = ["eu-1", "eu-2", "us-1", "us-2"];

/// Each defines what a generated template may use, and hides a read in another way.
const PRELUDE: &str = "{#} a comment that mentions {% raw %} #}\
    {% from '_lib.j2' import echo, area %}{% set v = 'v' %}{% set c = namespace(n=0) %}";
const LIBRARY: &str = "{% macro echo(x) %}{{ x }}{% endmacro %}\
    {% macro area() %}{{ region[:2] }}{% endmacro %}";

/// An expression that gives a string which can be part of a name.
fn expression(leaves: &'static [&'static str]) -> impl Strategy<Value = String> {
    select(leaves).prop_map(str::to_owned).prop_recursive(2, 4, 2, |inner| {
        (inner.clone(), inner, 0..6).prop_map(|(a, b, form)| match form {
            0 => format!("({a} ~ {b})"),
            1 => format!("echo({a})"),
            2 => format!("({a} if {b} != 'eu' else 'e')"),
            3 => format!("({a} | length | string)"),
            4 => format!("{{'k': {a}, 'other': {b}}}.k"),
            _ => format!("({a})[:2]"),
        })
    })
}

/// Template code that prints a part of a name.
fn fragment(leaves: &'static [&'static str]) -> impl Strategy<Value = String> {
    let simple = (expression(leaves), 0..6).prop_map(|(value, form)| match form {
        0 | 1 => format!("{{{{ {value} }}}}"),
        2 => format!("{{% set v = {value} %}}"),
        3 => "{% set c.n = c.n + 1 %}{{ c.n }}".to_owned(),
        4 => format!("{{% with w = {value} %}}{{% include '_w.j2' %}}{{% endwith %}}"),
        _ => format!("{{% with w = {value} %}}{{% include '_' ~ 'w.j2' %}}{{% endwith %}}"),
    });
    simple.prop_recursive(2, 4, 2, move |inner| {
        (inner.clone(), inner, expression(leaves), 0..5).prop_map(
            |(a, b, value, form)| match form {
                0 => format!("{{% if {value} == 'on' %}}{a}{{% else %}}{b}{{% endif %}}"),
                1 => format!("{{% if {value} %}}{a}{{% endif %}}"),
                2 => format!("{{% for x in {value} %}}{a}{{% endfor %}}"),
                3 => format!("{{% set v %}}{a}{{% endset %}}"),
                _ => format!("{a}{b}"),
            },
        )
    })
}

fn template(leaves: &'static [&'static str]) -> impl Strategy<Value = String> {
    let object = (fragment(leaves), fragment(leaves), expression(leaves), 0..6);
    proptest::collection::vec(object, 1..3).prop_map(|objects| {
        let mut text = PRELUDE.to_owned();
        for (number, (name, data, condition, form)) in objects.into_iter().enumerate() {
            let object = format!(
                "\n---\napiVersion: example.com/v1\nkind: Probe\nmetadata:\n  namespace: default\n  \
                 name: o{number}-{name}x\nspec: \"{data}\"\n"
            );
            text += &match form {
                0 => format!("{{% if {condition} %}}{object}{{% endif %}}"),
                1 => format!("{{% if not {condition} %}}{object}{{% endif %}}"),
                _ => object,
            };
        }
        text
    })
}

fn project(template: &str) -> Project {
    let project = Project::new();
    project
        .template("_lib.j2", LIBRARY)
        .template("_w.j2", "{{ w }}")
        .template("a.yaml.j2", template);
    project
}

fn runner(cases: u32) -> TestRunner {
    let config =
        Config { cases, failure_persistence: None, max_shrink_iters: 50, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[test]
fn a_full_run_equals_one_run_a_region() {
    const LEAVES: &[&str] = &[
        "'a'",
        "v",
        "region",
        "area()",
        "SIZE",
        "context.team.name",
        "context['team'][region[:2]]",
        "(context.team | length | string)",
        "(context.team.extra | default('n'))",
    ];
    let property = |template: String| {
        let project = project(&template);
        project.regions(&REGIONS).tokens(json!({"SIZE": "s"}));
        project.set("team", json!({"name": "t", "eu": "on", "us": "no"}));
        project.set("helmsynth.overrides", json!([
            {"regions": ["eu-2"], "context": {"team": {"extra": "x"}}},
            {"regions": ["us-2"], "context": {"team": {"name": "u"}, "helmsynth": {"tokens": {"SIZE": "l"}}}},
        ]));
        project.run(&["synth"]).succeeds();
        for region in REGIONS {
            project.run(&["check", "--region", region]).succeeds();
        }
        Ok(())
    };
    runner(40).run(&template(LEAVES), property).unwrap();
}

#[test]
fn switching_a_token_off_prunes_only_what_was_applied_or_is_refused() {
    const LEAVES: &[&str] = &["'a'", "'b'", "v", "area()", "(c.n | string)", "SWITCH"];
    let (pruning, refused) = (Cell::new(0), Cell::new(0));
    let property = |template: String| {
        let project = project(&template);
        let off = project.tokens(json!({"SWITCH": null})).run(&["synth"]);
        if off.code != 0 {
            off.fails_with(&["helmsynth.removed"]);
            refused.set(refused.get() + 1);
            return Ok(());
        }
        let mut pruned = project.bundle(crate::support::REGION).pruned_ids();
        pruned.retain(|id| id.contains("Probe"));
        pruning.set(pruning.get() + usize::from(!pruned.is_empty()));
        for value in ["on", "eu", "", "longer"].into_iter().filter(|_| !pruned.is_empty()) {
            let applied = project.tokens(json!({"SWITCH": value})).synth().applied_ids();
            prop_assert!(pruned.iter().all(|id| applied.contains(id)), "{value:?}: {pruned:?}");
        }
        Ok(())
    };
    runner(150).run(&template(LEAVES), property).unwrap();
    assert!(pruning.get() > 15 && refused.get() > 15, "{pruning:?} {refused:?}");
}
