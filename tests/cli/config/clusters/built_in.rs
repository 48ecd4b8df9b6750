//! The built-in Argo CD is there only when asked for, and under the project's own prefix.

use serde_json::json;

use super::{edit, fleet, info};
use crate::support::Project;

#[test]
fn without_a_block_argocd_is_an_ordinary_release() {
    let project = fleet();
    let entry =
        "  argocd: {repo_url: 'https://example.com', chart: a, version: 1.0.0, namespace: cd}\n";
    project.write("charts.yaml", project.read("charts.yaml") + entry);
    let settings = "  tokens: {ARGOCD_ENABLED: mine}\n  toggles: {cd: [argocd]}\n  clusters:";
    edit(&project, "  clusters:", settings)
        .write("templates/values-argocd.yaml", "a: {{ARGOCD_ENABLED}}");
    project.run(&["synth", "--strict"]).succeeds();
    assert_eq!(project.bundle("dev-use1").values("argocd"), json!({"a": "mine"}));
    project.run(&["synth", "--strict", "-c", "helm.cd.enabled=false"]).succeeds();
    assert_eq!(project.bundle("dev-use1").steps("helm").len(), 1);
}

#[test]
fn a_block_in_any_layer_brings_the_built_in_argocd_to_every_cluster() {
    let has_fence = |project: &Project, flags: &[&str]| {
        project.run(&[&["synth", "--cluster", "dev-use1"], flags].concat()).succeeds();
        let bundle = project.bundle("dev-use1");
        [bundle.applied_ids(), bundle.pruned_ids()]
            .concat()
            .iter()
            .any(|id| id.contains("AppProject"))
    };
    assert!(!has_fence(&fleet(), &[]));
    for flags in [
        ["--enable", "argocd"],
        ["-c", "helm.argocd.enabled=false"],
        ["-c", "helm_enabled_overrides=traefik, argocd"],
    ] {
        assert!(has_fence(&fleet(), &flags), "{flags:?}");
    }
    for old in ["nodes: {min: 3}", "nodes: {min: 5}"] {
        assert!(has_fence(edit(&fleet(), old, "helm: {argocd: {enabled: true}}"), &[]), "{old}");
    }
}

#[test]
fn a_project_that_uses_its_name_must_have_one() {
    let project = fleet();
    edit(&project, "project_name: acme\n", "");
    let outcome = project.validate().fails_with(&["info.yaml:5", "set `project_name`"]);
    assert_eq!(outcome.stderr.matches("error: ").count(), 1, "{outcome}");
    for (flag, name) in [("helmsynth.tenancy.prefix=shop", "shop"), ("helm.argocd={}", "gco")] {
        project.run(&["synth", "-c", flag]).succeeds();
        assert_eq!(info(&project, "dev-use1")["project"], name);
    }
    project.write(
        "templates/info.yaml",
        project.read("templates/info.yaml").replace("PROJECT_", "CLUSTER_"),
    );
    project.write("templates/values-traefik.yaml", "a: {{PROJECT_NAME}}");
    project.validate().fails_with(&["values-traefik.yaml:1", "set `project_name`"]);
    project.run(&["validate", "--strict", "-c", "helm.traefik.enabled=false"]).succeeds();
}

#[test]
fn the_prefix_replaces_gco_everywhere() {
    let texts = |project: &Project| {
        project.synth();
        let rendered = project.rendered();
        let files = rendered.files().filter(|(path, _)| path.ends_with(".yaml"));
        files.map(|(_, text)| text).collect::<String>()
    };
    for enabled in [true, false] {
        let block =
            json!({"enabled": enabled, "gitops": {"repo_url": "https://example.com/a.git"}});
        let (plain, prefixed) = (Project::with_argocd(block.clone()), Project::with_argocd(block));
        prefixed.set("helmsynth.tenancy.prefix", json!("acme"));
        assert_eq!(texts(&prefixed), texts(&plain).replace("gco", "acme"));
        assert!(prefixed.rendered().files().all(|(_, text)| !text.contains("gco")));
    }
}
