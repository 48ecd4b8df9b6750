//! The chart catalog, toggles, pins, overrides and the layers of values.

use serde_json::json;

use crate::support::Project;
use crate::support::builders::{PROBE_ID, SECRET, each};

fn installed(project: &Project, flags: &[&str]) -> String {
    each(&project.synth_with(flags).steps("helm"), "release").join(" ")
}

#[test]
fn releases_keep_file_order_as_far_as_needs_allow() {
    let project = Project::with_argocd(json!({"enabled": true}));
    project.charts(&[("z", ""), ("a", "needs: [c]"), ("c", ""), ("b", "")]);
    assert_eq!(installed(&project, &[]), "argocd z c a b");
}

#[test]
fn needs_that_cannot_be_met_are_spelt_out() {
    for (second, message) in [
        ("needs: [web]", "web -> cache -> web"),
        ("enabled: false", "`web` needs `cache`, which is disabled"),
        ("needs: [wbe]", "did you mean `web`?"),
        ("needs: [shop/web]", "write `web`"),
    ] {
        let charts = [("web", "needs: [cache]"), ("cache", second)];
        Project::new().charts(&charts).validate().fails_with(&[message, "charts.yaml:"]);
    }
}

#[test]
fn a_refused_key_is_not_also_called_missing() {
    let project = Project::new();
    project
        .charts(&[])
        .write("charts.yaml", "charts: {web: {version: [1], chart: web, namespace: web}}");
    let outcome = project
        .validate()
        .fails_with(&["`charts.web.version`", "`charts.web.repo_url` is missing"]);
    outcome.never_says("version` is missing");
}

#[test]
fn a_toggle_beats_the_catalog_and_enable_beats_the_toggle() {
    let project = Project::new();
    project
        .charts(&[("cert-manager", "enabled: false"), ("operator", ""), ("cluster", "")])
        .set("helmsynth.toggles", json!({"slurm": ["operator", "cluster"]}))
        .set("helm", json!({"cert_manager": {"enabled": true}, "slurm": {"enabled": false}}));
    assert_eq!(installed(&project, &[]), "cert-manager");
    assert_eq!(installed(&project, &["--enable", "slurm"]), "cert-manager operator cluster");
    project
        .set("helm.slrum.enabled", json!(true))
        .validate()
        .fails_with(&["did you mean `slurm`?"]);
}

#[test]
fn overrides_apply_in_order_to_the_regions_that_they_match() {
    let pin = |regions: &str, version: &str| json!({"regions": [regions], "context": {"helmsynth": {"releases": {"web": {"version": version}}}}});
    let regions = ["us-east-1", "eu-west-1", "eu-north-1"];
    let project = Project::new();
    project.regions(&regions).charts(&[("web", "")]);
    project.set(
        "helmsynth.overrides",
        json!([pin("eu-*", "2"), pin("*-north-?", "3"), pin("ap-*", "4")]),
    );
    project.run(&["synth"]).warns(&["\"ap-*\", which matches no region"]);
    let versions = regions.map(|region| project.bundle(region).steps("helm")[0]["version"].take());
    assert_eq!(versions, ["1.0.0", "2", "3"]);
}

#[test]
fn each_layer_of_values_beats_those_below_it() {
    let project = Project::with_argocd(json!({"enabled": true}));
    let pinned = json!({"c": "pin in {{REGION}}", "{{REGION}}": 1, "gone": null});
    project
        .charts(&[("argocd", "values: {dex: {enabled: true}, a: {{REGION}}, b: 0, c: 0, gone: 0}")])
        .template("values-argocd.yaml", "b: template\nc: template\n")
        .set("helmsynth.releases.argocd.values", pinned);
    let values = project.synth().values("argocd");
    assert_eq!(
        ["/notifications/enabled", "/dex/enabled", "/a", "/b", "/c", "/eu-west-1", "/gone"]
            .map(|pointer| values.pointer(pointer).unwrap().clone()),
        [
            json!(false),
            json!(true),
            json!("eu-west-1"),
            json!("template"),
            json!("pin in eu-west-1"),
            json!(1),
            json!(null)
        ]
    );
}

#[test]
fn an_off_token_is_an_error_only_in_an_enabled_release() {
    let project = Project::new();
    project.tokens(json!({"OFF": null})).charts(&[("web", "values: {a: {{OFF}}}")]);
    project.validate().fails_with(&["`OFF` is off", "`web`", "charts.yaml:2"]);
    project.set("helm.web.enabled", json!(false)).validate().succeeds();
}

#[test]
fn values_that_would_bite_later_are_reported() {
    for (values, message) in [
        (format!("{{db: {{password: {SECRET}}}}}"), "`values.web.db.password` looks like a secret"),
        ("{id: 9007199254740993}".into(), "above 2^53"),
        ("{key: 'ref+vault://a/b'}".into(), "only helmfile and vals"),
    ] {
        let charts = [("web", &*format!("values: {values}"))];
        Project::new()
            .charts(&charts)
            .run(&["validate", "--strict"])
            .fails_with(&[message])
            .never_says(SECRET);
    }
}

#[test]
fn a_release_is_uninstalled_only_if_disabled_and_removed() {
    let project = Project::new();
    project.charts(&[("live", ""), ("idle", "enabled: false"), ("old", "enabled: false")]);
    let bundle = project.set("helmsynth.removed", json!(["release/live", "release/old"])).synth();
    assert_eq!(
        bundle.steps("uninstall"),
        [json!({"action": "uninstall", "release": "old", "namespace": "old"})]
    );
    project.set("helmsynth.removed", json!(["release/idel"]));
    project.validate().fails_with(&["did you mean `idle`?"]);
}

#[test]
fn enable_switches_a_toggle_that_only_an_input_reads() {
    let project = Project::new();
    project.set("helm.audit_log.enabled", json!(false)).probe("a.yaml", "  level: {{LEVEL}}");
    project.inputs("tokens:\n  LEVEL: {default: 3, when: helm.audit_log.enabled}\n");
    assert_eq!(project.synth_with(&["--enable", "audit-log"]).object(PROBE_ID)["spec"]["level"], 3);
}

#[test]
fn regions_share_no_values_that_differ_between_them() {
    let project = Project::with_argocd(json!({"enabled": true}));
    let settings = json!({
        "helm": {"argocd": {"repo_server": {"replicas": 2}}},
        "helmsynth": {"releases": {"pinned": {"values": {"a": 2}}}, "tokens": {"SIZE": 2}},
    });
    project
        .regions(&["a", "b"])
        .set("helmsynth.overrides", json!([{"regions": ["b"], "context": settings}]));
    project.charts(&[
        ("pinned", "values: {a: 1}"),
        ("filled", "values: {a: {{SIZE}} }"),
        ("templated", ""),
    ]);
    project.tokens(json!({"SIZE": 1})).template("values-templated.yaml.j2", "a: {{ SIZE }}\n");
    project.run(&["synth"]).succeeds();
    for (region, size) in [("a", 1), ("b", 2)] {
        let bundle = project.bundle(region);
        assert_eq!(bundle.values("argocd")["repoServer"]["replicas"], size);
        for release in ["pinned", "filled", "templated"] {
            assert_eq!(bundle.values(release)["a"], size, "{release} in {region}");
        }
    }
}

#[test]
fn a_higher_layer_wins_however_it_spells_the_toggle() {
    let project = Project::new();
    project.charts(&[("cert-manager", "")]).set("helm.cert_manager.enabled", json!(false));
    assert_eq!(installed(&project, &["-c", "helm.cert-manager.enabled=true"]), "cert-manager");
    project.set("helm.cert-manager.enabled", json!(true)).validate().fails_with(&["disagrees"]);
}

#[test]
fn an_address_or_version_that_helm_would_refuse_is_refused_if_the_release_is_enabled() {
    let registry = "oci://registry.test/charts";
    let validate = |pin: &serde_json::Value, enabled: bool| {
        let project = Project::new();
        project.charts(&[("web", &format!("enabled: {enabled}"))]);
        project.set("helmsynth.releases.web", pin.clone()).validate()
    };
    for (pin, key, problem) in [
        (json!({"repo_url": "./charts"}), "repo_url", "is a local path"),
        (json!({"repo_url": "file:///srv/charts"}), "repo_url", "is a local path"),
        (json!({"repo_url": "../charts", "use_oci": true}), "repo_url", "is a local path"),
        (json!({"repo_url": "charts.test/stable"}), "repo_url", "is not the address"),
        (json!({"repo_url": "@stable"}), "repo_url", "is not the address"),
        (json!({"repo_url": "https:///stable"}), "repo_url", "is not the address"),
        (json!({"repo_url": "https://charts.test:port"}), "repo_url", "is not the address"),
        (json!({"repo_url": "https://charts.test/a "}), "repo_url", "is not the address"),
        (json!({"repo_url": "https://charts.test/index.yaml"}), "repo_url", "names a file"),
        (json!({"repo_url": "https://a.test", "use_oci": true}), "repo_url", "is not an `oci://`"),
        (json!({"repo_url": "oci://registry.test/Acme"}), "repo_url", "is not the address"),
        (json!({"chart": "stable/web"}), "chart", "is a path"),
        (json!({"chart": "./web"}), "chart", "is a path"),
        (json!({"repo_url": registry, "chart": "Web"}), "chart", "is not a name"),
        (json!({"repo_url": registry, "chart": registry}), "chart", "is not a name"),
        (json!({"repo_url": registry, "chart": "web:2.0.0"}), "chart", "has a tag"),
        (json!({"version": "latest"}), "version", "is neither"),
        (json!({"repo_url": registry, "version": "1.2.3.4"}), "version", "is neither"),
    ] {
        let message = format!("the `{key}` of the release `web` {problem}");
        validate(&pin, true).fails_with(&[&message, "cdk.json:"]);
        validate(&pin, false).succeeds();
    }
    for pin in [
        json!({"repo_url": "HTTP://[::1]:8080/a/?b=c", "chart": "Web_2"}),
        json!({"repo_url": "s3://bucket/charts", "version": ">=1.0.0-0 <2 || 3.x"}),
        json!({"repo_url": "registry.test:5000/a_b/", "use_oci": true, "chart": "team/web"}),
        json!({"repo_url": "oci://registry.test", "chart": "web:1.0.0@sha256:0123"}),
    ] {
        validate(&pin, true).succeeds();
    }
}
