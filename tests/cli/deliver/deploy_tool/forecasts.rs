//! What `validate` and `diff` say before the merge of a deploy with Helm.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::WIDGET_CRD;
use super::releases::{PASSWORD, job_for_revision};
use super::stage::{map, object};
use crate::support::{Project, sha256};

/// A project whose one chart goes from the `old` template to the `new` one.
fn change(old: &str, new: &str) -> Project {
    let project = Project::new();
    project.releases(&[("app", "", old)]).synth();
    project.releases(&[("app", "", new)]);
    project
}

#[test]
#[ignore = "needs Helm"]
fn a_release_that_the_base_has_is_rendered_as_an_upgrade() {
    let under =
        |condition: &str, text: &str| format!("{{{{ if {condition} }}}}\n{text}{{{{ end }}}}\n");
    let once = under(".Release.IsInstall", &map("once"));
    assert_eq!(change(&once, &once).foretold(), [""; 0]);
    assert_eq!(
        change(&once, &(map("a") + &once)).foretold(),
        ["created ConfigMap/a", "deleted ConfigMap/once"]
    );
    let refusal = under(".Release.IsUpgrade", "{{ fail \"never again\" }}");
    change(&map("a"), &(map("b") + &refusal))
        .run(&["diff"])
        .fails_with(&["on an upgrade", "never again"]);
    let unless_found = under("not (lookup \"v1\" \"Secret\" \"default\" \"a\")", &refusal);
    change(&map("a"), &(map("b") + &unless_found))
        .run(&["diff"])
        .succeeds()
        .stderr_has(&["is not checked"]);
    assert_eq!(
        change(&job_for_revision("a:1"), &job_for_revision("a:2")).foretold(),
        ["updated Job/migrate-*"]
    );
    let hook = |text: &str| {
        object(
            "v1",
            "ConfigMap",
            "h",
            json!({"metadata": {"annotations": {"helm.sh/hook": "pre-install"}}, "data": {"a": text}}),
        )
    };
    change(&hook("old"), &hook("new"))
        .run(&["diff"])
        .succeeds()
        .stdout_has(&["no upgrade applies"]);
}

#[test]
#[ignore = "needs Helm"]
fn an_annotation_on_an_item_of_a_list_is_read_as_helm_reads_it() {
    let list = |key: &str, value: &str| {
        let item =
            object("v1", "ConfigMap", "item", json!({"metadata": {"annotations": {key: value}}}));
        json!({"apiVersion": "v1", "kind": "List", "items": [serde_yaml::from_str::<Value>(&item).unwrap()]}).to_string()
    };
    assert_eq!(
        change(&list("helm.sh/hook", "pre-install"), "").foretold(),
        ["deleted ConfigMap/item"]
    );
    let kept = list("helm.sh/resource-policy", "keep");
    let project = change(&kept, "");
    assert_eq!(project.foretold(), ["orphaned ConfigMap/item"]);
    project
        .releases(&[("app", "enabled: false", &kept)])
        .set("helmsynth.removed", json!(["release/app"]));
    assert_eq!(project.foretold(), ["deleted ConfigMap/item", "deleted release/app"]);
}

#[test]
#[ignore = "needs Helm"]
fn what_helm_would_fail_on_or_rotate_is_told() {
    change("", PASSWORD).validate().warns(&["volatile-field", "`stringData.password`"]);
    change("", "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}")
        .validate()
        .fails_with(&["only `generateName`"]);
    let project = change("", &map("a"));
    let noise = (0..19_000_u32)
        .flat_map(|number| BASE64_STANDARD.decode(sha256(&number.to_le_bytes())).unwrap());
    let noise: Vec<u8> = noise
        .zip((0_u64..).map(|at| (at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8))
        .map(|(a, b)| a ^ b)
        .collect();
    project
        .write("charts/app/picture.png", noise)
        .validate()
        .fails_with(&["past the limit of 1 MiB", ".helmignore"]);

    let project = Project::new();
    let widget =
        |version: &str| object(&format!("example.com/{version}"), "Widget", "w", json!({}));
    project
        .template("crd.yaml", &WIDGET_CRD.replace("v2", "v1beta1"))
        .releases(&[("app", "", &widget("v1beta1"))])
        .synth();
    project.template("crd.yaml", WIDGET_CRD).releases(&[("app", "", &widget("v2"))]);
    project
        .run(&["diff", "--base", "rendered", "--fail-on", "replaced"])
        .exits(1)
        .stdout_has(&["Use two merges"]);
}
