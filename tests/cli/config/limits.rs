//! Input past a limit is refused with its file's name, and `docs/limits.md` has the limit.

use std::fs;

use serde_json::json;

use crate::support::builders::PROBE;
use crate::support::{Outcome, Project, repo_path};

const DEEP: usize = 50_000;
const NESTING: &str = "100 levels of nesting";
const WORK: &str = "3000000 steps";

/// Refused for `file`, in words that have `limit`, as the manual's table does.
#[track_caller]
fn assert_refused(outcome: Outcome, file: &str, limit: &str) {
    outcome.fails_with(&[file, "limit", limit]);
    let manual = fs::read_to_string(repo_path("docs/limits.md")).unwrap().replace(',', "");
    let cell = format!("| {limit} |");
    assert!(manual.contains(&cell), "docs/limits.md has no {cell}");
}

fn alias_bomb() -> String {
    let level = |n: usize| format!("  a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    format!("  a0: &a0 x\n{}", (1..12).map(level).collect::<String>())
}

fn with_big_token() -> Project {
    let project = Project::new();
    project.tokens(json!({"BIG": "x".repeat(1 << 20)}));
    project
}

#[test]
fn yaml_is_bounded_wherever_it_is_read() {
    for (text, limit) in [
        (format!("  {}{}", "[".repeat(DEEP), "]".repeat(DEEP)), NESTING),
        (format!("  {}x", "- ".repeat(DEEP)), NESTING),
        (alias_bomb(), "2000000 values"),
    ] {
        let text = format!("{PROBE}{text}\n");
        assert_refused(Project::new().template("a.yaml", &text).validate(), "a.yaml:", limit);
        let project = Project::new();
        project.template("_a.j2", &text).template("b.yaml.j2", "{% include '_a.j2' %}");
        assert_refused(project.validate(), "_a.j2:", limit);
        for setting in ["charts=a.yaml", "inputs=a.yaml", r#"crds=["a.yaml"]"#] {
            let args = ["validate", "-c", &format!("helmsynth.{setting}")];
            assert_refused(Project::new().write("a.yaml", &text).run(&args), "a.yaml:", limit);
        }
        let project = Project::with_argocd(json!({"enabled": true}));
        project.synth();
        project.write("tenant/a.yaml", &text).write("rendered/eu-west-1/values/argocd.yaml", &text);
        assert_refused(project.run(&["lint", "tenant"]), "a.yaml:", limit);
        assert_refused(project.run(&["diff"]), "argocd.yaml:", limit);
    }
}

#[test]
fn a_document_that_regions_share_counts_in_each_of_them() {
    let project = Project::new();
    let document = |name: &str, token: &str| {
        let items = format!("- {{{{{token}}}}}\n").repeat(110);
        format!(
            "---\napiVersion: example.com/v1\nkind: List{name}\nmetadata: {{name: a, namespace: a}}\nall:\n{items}"
        )
    };
    let many = json!(vec![1; 10_000]);
    let context = json!({"helmsynth": {"tokens": {"OWN": many}}});
    project
        .regions(&["small", "large"])
        .tokens(json!({"SHARED": many, "OWN": 1}))
        .set("helmsynth.overrides", json!([{"regions": ["large"], "context": context}]))
        .template("a.yaml", &(document("A", "SHARED") + &document("B", "OWN")));
    for args in [&["synth"][..], &["synth", "--region", "large"], &["diff"]] {
        assert_refused(project.run(args), "a.yaml:", "2000000 values");
    }
}

#[test]
fn nothing_is_written_that_has_too_many_values_to_be_read_back() {
    // Under the limit but for its keys.
    let map: serde_json::Map<_, _> = (0..1000).map(|n| (format!("k{n}"), json!(1))).collect();
    let project = Project::new();
    project.tokens(json!({"MAP": map})).probe("a.yaml", &"  - {{MAP}}\n".repeat(1010));
    assert_refused(project.run(&["synth"]), "a.yaml:", "2000000 values");
}

#[test]
fn diff_gives_up_at_the_first_base_bundle_past_a_limit() {
    let project = Project::minimal_example();
    project.synth();
    for region in ["us-east-1", "eu-west-1"] {
        project.write(&format!("rendered/{region}/values/argocd.yaml"), alias_bomb());
    }
    project.run(&["diff"]).fails_with(&["us-east-1/values"]).never_says("eu-west-1/values");
}

#[test]
fn json_is_bounded_wherever_it_is_read() {
    for (text, limit) in [
        (format!("{}1{}", "{\"a\":".repeat(DEEP), "}".repeat(DEEP)), NESTING),
        (format!("{{\"a\": [{}1]}}", "1,".repeat(2_000_000)), "2000000 values"),
        (" ".repeat(33 << 20), "32 MiB"),
    ] {
        assert_refused(Project::empty().write("cdk.json", &text).validate(), "cdk.json", limit);
        let project = Project::new();
        project.write("rendered/eu-west-1/bundle.json", &text);
        assert_refused(project.run(&["diff"]), "bundle.json", limit);
    }
    let repeats = format!("{{{}\"a\": 1}}", "\"a\": 1,\n".repeat(3000));
    let outcome = Project::empty().write("cdk.json", repeats).validate();
    assert_refused(outcome, "cdk.json:2002", "2000 duplicate keys");
    let flag = format!("{}a=1", "a.".repeat(200));
    assert_refused(Project::new().run(&["validate", "-c", &flag]), "command line", NESTING);
}

#[test]
fn brackets_in_a_json_string_are_no_nesting() {
    let text = format!("\\\"{}", "[".repeat(200));
    let project = Project::new();
    project.tokens(json!({"TEXT": text})).probe("probe.yaml", "  {{TEXT}}");
    assert_eq!(project.probed(), text);
}

#[test]
fn a_runaway_template_is_stopped() {
    let repeatedly = |value: &str| {
        format!(
            "{{% set n = namespace(v='x') %}}\
             {{% for _ in range(99999) %}}{{% set n.v = {value} %}}{{% endfor %}}"
        )
    };
    for (code, limit) in [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", WORK),
        (&repeatedly("n.v ~ n.v"), WORK),
        (&repeatedly("[[[n.v]]]"), WORK),
        (&repeatedly("{'a': n}"), WORK),
        ("{{ 'x' * 9999999999 }}", WORK),
        ("{{ (['x' * 999999] * 99999) | join }}", WORK),
        ("{{ range(99999) | join('x' * 999999) }}", WORK),
        ("{{ 'a' | indent(99999999999) }}", WORK),
        ("{{ 'a' | indent(width=99999999999) }}", WORK),
        ("{% include 'a.yaml.j2' %}", "40 includes"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "40 includes"),
        (&format!("{{{{ {}1 }}}}", "1 + ".repeat(DEEP)), "16384 bytes"),
        (&format!("{{{{ '{}' }}}}", "x".repeat(9999)).repeat(300), "2 MiB of tags in one file"),
        (&format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(DEEP)), "2000 `elif` tags"),
    ] {
        assert_refused(Project::new().probe("a.yaml.j2", code).validate(), "a.yaml.j2:5", limit);
    }
}

#[test]
fn code_just_within_the_limits_fits_the_stack() {
    let sum = format!("{{{{ {}1 }}}}", "1+".repeat(8000));
    let branches = "{% elif 0 %}".repeat(2000);
    let spec = format!("  {{% if 0 %}}{branches}{{% else %}}{sum}{{% endif %}}");
    assert_eq!(Project::new().probe("a.yaml.j2", &spec).probed(), 8001);
}

#[test]
fn a_namespace_collects_as_ever_and_errors_after_it_keep_their_place() {
    let collect = "{% set n = namespace(all=[]) %}{% for i in range(300) -%}\n\
        {%- set n.all = n.all + [{'i': i}] -%}\n{% endfor %}";
    let project = Project::new();
    assert_eq!(
        project.probe("a.yaml.j2", &format!("{collect}  {{{{ n.all[-1].i }}}}")).probed(),
        299
    );
    for (rest, place) in
        [("{{ nope }}", ":8:4"), ("{{ 1 + }}", ":8:8"), ("  {a: 1, a: 2}", ":8:10")]
    {
        project.probe("a.yaml.j2", &format!("{collect}\n{rest}"));
        project.validate().fails_with(&[&format!("a.yaml.j2{place}")]);
    }
}

#[test]
fn output_is_bounded() {
    let holes = |count| "  - {{BIG}}\n".repeat(count);
    let outcome = with_big_token().probe("a.yaml", &holes(5000)).validate();
    assert_refused(outcome, "a.yaml:", "32 MiB of text");
    let outcome = with_big_token().probe("a.yaml", &holes(25)).validate();
    assert_refused(outcome, "a.yaml:", "24 MiB for one file");

    let project = with_big_token();
    for name in ["a", "b", "c", "d"] {
        project.template(&format!("{name}.yaml"), &(PROBE.replace("probe", name) + &holes(22)));
    }
    assert_refused(project.validate(), "c.yaml:", "64 MiB for one bundle");
}

#[test]
fn a_flood_of_faults_is_cut_short() {
    let project = Project::new();
    let outcome =
        project.probe("a.yaml", &"  - .inf\n".repeat(DEEP)).run(&["validate", "--format", "json"]);
    assert_eq!(outcome.json()["diagnostics"].as_array().unwrap().len(), 2001);
    assert_refused(outcome, "a.yaml:2005", "2000 errors");

    // Warnings are cut short too, and stay warnings.
    let spare = (0..3000).map(|number| (format!("SPARE_{number}"), serde_json::json!(1)));
    project.probe("a.yaml", "  a: 1").tokens(spare.collect());
    project.validate().warns(&["limit of 2000 warnings"]);
}

#[cfg(unix)]
#[test]
fn links_and_pipes_cannot_keep_a_run_waiting() {
    use std::os::unix::fs::symlink;

    let project = Project::of_regions();
    project.probe("a.yaml", "  a: 1");
    // A billion ways down, and no loop.
    for level in 0..30 {
        fs::create_dir(project.path(&format!("d{level}"))).unwrap();
        let above = if level == 0 { "templates".to_owned() } else { format!("d{}", level - 1) };
        for name in ["left", "right"] {
            symlink(format!("../d{level}"), project.path(&above).join(name)).unwrap();
        }
    }
    project.validate().succeeds();

    for (setup, cause) in [
        ("ln -s . templates/b.yaml", "symlink loop"),
        ("ln -s b.yaml templates/b.yaml", "symbolic links"),
        ("ln -s /dev/zero templates/b.yaml", "not a file"),
        ("mkfifo templates/b.yaml", "not a file"),
    ] {
        project.run_after(setup, &["validate"]).fails_with(&["templates/b.yaml", cause]);
        fs::remove_file(project.path("templates/b.yaml")).unwrap();
    }

    // A flag may name a pipe, as `<(…)` does.
    let mut piped = project.command(&["explain", "--context-file", "/dev/stdin"]);
    Outcome::with_input(&mut piped, r#"{"project_name": "piped"}"#)
        .stdout_has(&["piped-eu-west-1"]);
}

#[test]
#[ignore = "needs Linux"]
fn a_memory_cap_is_enough_for_any_number_of_regions_and_cores() {
    let capped = "ulimit -v 1048576; export RAYON_NUM_THREADS=64";
    let project = Project::of_regions();
    let regions: Vec<String> = (0..1000).map(|n| format!("r{n}")).collect();
    project.set("deployment_regions.regional", json!(regions));
    project.run_after(capped, &["validate"]).succeeds();

    let values = with_big_token();
    values.set("helm.argocd.enabled", json!(true));
    values.template("values-argocd.yaml", &"---\na: {{BIG}}\n".repeat(5000));
    assert_refused(values.run_after(capped, &["synth"]), "values-argocd.yaml:", "32 MiB of text");

    let deep = format!("  {}{{{{LINES}}}}{}", "{a: ".repeat(95), "}".repeat(95));
    project.tokens(json!({"LINES": "x\n".repeat(6_000_000)})).probe("a.yaml", &deep);
    assert_refused(project.run_after(capped, &["synth"]), "a.yaml:", "24 MiB for one file");
}
