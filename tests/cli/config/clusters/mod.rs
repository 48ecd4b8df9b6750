//! `helmsynth.clusters`, and the YAML configs that they are usually written in.

mod built_in;
mod layers;
mod reports;
mod selection;
mod warnings;
mod yaml;

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::builders::{PROBE, PROBE_ID};

const CONFIG: &str = r#"project_name: acme
nodes: {min: 1}
helmsynth:
  charts: charts.yaml
  inputs: inputs.yaml
  templates: [templates]
  kube_version: 1.33
  clusters:
    dev-use1: {region: us-east-1, labels: {env: dev, wave: 0}, kube_version: 1.34}
    dev-euw1: {region: eu-west-1, labels: {env: dev, wave: 0}}
    staging-use2: {region: us-east-2, labels: {env: staging, wave: 0}}
    staging-euc1: {region: eu-central-1, labels: {env: staging, wave: 0}}
    staging-aps1: {region: ap-south-1, labels: {env: staging, wave: 0}}
    prod-usw2-blue:
      region: us-west-2
      labels: {env: prod, wave: 1, canary: yes}
      context: {account: 011111111106, nodes: {min: 5}}
    prod-usw2-green:
      region: us-west-2
      labels: {env: prod, wave: 2}
      context: {account: "022222222207"}
    prod-use1: {region: us-east-1, labels: {env: prod, wave: 2}}
    prod-euw1: {region: eu-west-1, labels: {env: prod, wave: 2}}
    prod-euw2: {region: eu-west-2, labels: {env: prod, wave: 3}}
    prod-eun1: {region: eu-north-1, labels: {env: prod, wave: 3}}
    prod-apne1: {region: ap-northeast-1, labels: {env: prod, wave: 3}}
    prod-apse2: {region: ap-southeast-2, labels: {env: prod, wave: 3}}
    prod-sae1: {region: sa-east-1, labels: {env: prod, wave: 3}, kube_version: 1.32}
  overrides:
    - select: env=prod
      context: {nodes: {min: 3}}
    - select: env=prod,wave in (2,3)
      context: {helmsynth: {releases: {traefik: {version: 37.0.0}}}}
"#;

const CHARTS: &str = "charts:
  traefik:
    repo_url: https://charts.example.com
    chart: traefik
    version: 37.1.0
    namespace: traefik
    values: {cluster: {{CLUSTER_NAME}}, replicas: {{MIN_NODES}}}
";

const INPUTS: &str = "tokens:
  ACCOUNT: {from: account, type: string, default: 000000000001}
  ENV: {from: cluster.labels.env}
  MIN_NODES: {from: nodes.min, type: integer}
";

const INFO: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: info, namespace: default}
data:
  project: {{PROJECT_NAME}}
  cluster: {{CLUSTER_NAME}}
  region: {{REGION}}
  env: {{ENV}}
  account: {{ACCOUNT}}
  nodes: "{{MIN_NODES}}"
"#;

/// 14 clusters in `helmsynth.yaml`: 2 `dev-*`, 3 `staging-*` and 9 `prod-*`, labelled `env` and
/// `wave`, with `prod-usw2-blue` and `prod-usw2-green` in one region. Each has the ConfigMap
/// `default/info` and the release `traefik`, which waves 2 and 3 pin to an older version.
pub fn fleet() -> Project {
    let project = Project::empty();
    project
        .write("helmsynth.yaml", CONFIG)
        .write("charts.yaml", CHARTS)
        .write("inputs.yaml", INPUTS)
        .write("templates/info.yaml", INFO);
    project
}

/// Replaces the first `old` in `helmsynth.yaml`.
#[track_caller]
pub fn edit<'a>(project: &'a Project, old: &str, new: &str) -> &'a Project {
    let config = project.read("helmsynth.yaml");
    assert!(config.contains(old), "no {old:?} in the config");
    project.write("helmsynth.yaml", config.replacen(old, new, 1))
}

/// The data of a cluster's ConfigMap `info`, as last written.
fn info(project: &Project, cluster: &str) -> Value {
    project.bundle(cluster).object("v1/ConfigMap/default/info")["data"].take()
}

/// Adds a minijinja template with this `spec`, runs `synth`, and gives each of `clusters`' result.
#[track_caller]
fn probe<const N: usize>(project: &Project, spec: &str, clusters: [&str; N]) -> [Value; N] {
    project.write("templates/probe.yaml.j2", format!("{PROBE}  {spec}\n"));
    project.run(&["synth"]).succeeds();
    clusters.map(|cluster| project.bundle(cluster).object(PROBE_ID)["spec"].take())
}

#[test]
fn fourteen_clusters_render_in_one_run_with_no_trace_of_gco() {
    let project = fleet();
    project.run(&["synth", "--strict"]).succeeds().never_says("Skipped").never_says("argocd");
    assert_eq!(
        info(&project, "prod-usw2-blue"),
        json!({
            "project": "acme", "cluster": "prod-usw2-blue", "region": "us-west-2", "env": "prod",
            "account": "011111111106", "nodes": "5",
        })
    );
    let green = info(&project, "prod-usw2-green");
    assert_eq!([&green["region"], &green["account"]], ["us-west-2", "022222222207"]);
    assert_eq!(info(&project, "dev-use1")["account"], "000000000001");
    for (cluster, version) in [("prod-usw2-blue", "37.1.0"), ("prod-usw2-green", "37.0.0")] {
        assert_eq!(project.bundle(cluster).steps("helm")[0]["version"], version);
        assert_eq!(project.bundle(cluster).index()["cluster_name"], cluster);
    }
    project.run(&["check", "--strict"]).succeeds();

    probe(&project, "all: {{ [context, cluster, tenancy | default([])] }}", []);
    let rendered = project.rendered();
    assert_eq!(rendered.files().filter(|(path, _)| path.ends_with("/bundle.json")).count(), 14);
    for (path, text) in rendered.files() {
        assert!(!text.contains("gco") && !text.contains("argocd"), "{path}:\n{text}");
    }
}

#[test]
fn a_bad_list_of_clusters_is_refused_by_its_cause_alone() {
    for (old, new, cause) in [
        ("acme", "a b", "`project_name` must be"),
        ("dev-euw1:", "dev-use1:", "duplicate key `dev-use1`"),
        ("dev-euw1:", "Dev-EUW1:", "write \"dev-euw1\""),
        ("region: us-west-2\n      ", "", "`helmsynth.clusters.prod-usw2-blue.region` is missing"),
        ("canary: yes", "canary: a b", "must be a valid label value"),
        ("canary: yes", "canary: ", "must be a string, found null"),
        ("canary: yes", "a b: c", "is not a valid label key"),
        ("kube_version: 1.34", "kube_verson: 1.34", "did you mean `kube_version`?"),
        ("kube_version: 1.34", "kube_version: latest", "must be a version of Kubernetes"),
        ("kube_version: 1.33", "kube_version: 2.0", "`helmsynth.kube_version` must be a version"),
        ("nodes: {min: 1}", "nodes: {min: 1}\ndeployment_regions: {regional: [a]}", "both set"),
        ("nodes: {min: 5}", "helmsynth: {out: a}", "cannot be set by a cluster's context"),
        ("nodes: {min: 3}", "helmsynth: {clusters: {}}", "cannot be set by an override"),
    ] {
        let outcome = edit(&fleet(), old, new).validate().fails_with(&["helmsynth.yaml:", cause]);
        assert_eq!(outcome.stderr.matches("error: ").count(), 1, "{outcome}");
    }
    let twice = r#"{"helmsynth": {"clusters": {"a": {"region": "b"}, "a": {"region": "c"}}}}"#;
    let project = Project::empty();
    project.write("cdk.json", twice).validate().fails_with(&["duplicate key", "clusters.a"]);
}
