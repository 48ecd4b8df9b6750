//! The verdicts, on real API servers.

use std::collections::BTreeSet;
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Watch, access, findings, mock, statuses};
use crate::manual::platform::{built_in_kinds, gco, stream};
use crate::support::builders::object;
use crate::support::{
    Bundle, ChartRepo, Cluster, Outcome, Project, REGION, ROOT_APPLICATION, shared_path,
};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn kubectl(cluster: &Cluster, line: &str) -> String {
    cluster.kubectl(&line.split(' ').collect::<Vec<_>>()).succeeds().stdout
}

/// `kubectl edit`, with sed as the editor.
fn edit(cluster: &Cluster, namespace: &str, object: &str, script: &str) {
    let mut command = cluster.tools.command("kubectl");
    command.args(["edit", "--namespace", namespace, object]);
    Outcome::of(command.env("KUBE_EDITOR", format!("sed -i.old {script}"))).stdout_has(&["edited"]);
}

fn helm_upgrade(cluster: &Cluster, charts: &ChartRepo, line: &str) -> Outcome {
    let mut command = cluster.tools.command("helm");
    command.args(["upgrade", "--reuse-values", "--no-hooks", "--repo", &charts.url()]);
    Outcome::of(command.args(line.split(' ')))
}

#[test]
#[ignore = "needs an API server and Helm"]
fn from_an_empty_cluster_through_a_deploy_to_exactly_what_was_changed() {
    let (cluster, charts) = (Cluster::start(), ChartRepo::start());
    let project = Project::minimal_example();
    let bundle = project.set("helmsynth.releases.argocd.repo_url", json!(charts.url())).synth();
    let mut all = [bundle.applied_ids(), vec!["release/argocd".to_owned()]].concat();
    all.sort();
    let created: Vec<_> = all.iter().map(|id| format!("created {id}")).collect();
    assert_eq!(findings(&project.drift(&cluster, &[]).exits(1)), created);
    assert_eq!(cluster.get("", "namespace/gco-jobs"), None);

    cluster.deploy(&bundle).succeeds();
    let clean = project.drift(&cluster, &[]).succeeds();
    assert!(statuses(&clean).keys().eq(&all));
    assert_eq!(clean.json()["regions"][REGION]["summary"]["unchanged"], all.len());

    edit(&cluster, "gco-jobs", "role/gco-argocd-read", "s/watch/delete/");
    kubectl(&cluster, "delete -n gco-inference rolebinding/gco-argocd-deploy");
    helm_upgrade(&cluster, &charts, "-n argocd argocd argo-cd --set dex.enabled=true").succeeds();
    project.set("helm.argocd.gitops.repo_url", json!("")).synth();
    let versions = || {
        let kinds = "namespaces,roles,rolebindings,secrets,applications,appprojects";
        kubectl(
            &cluster,
            &format!("get {kinds} -A -o jsonpath={{.items[*].metadata.resourceVersion}}"),
        )
    };
    let before = versions();
    let outcome = project.drift(&cluster, &[]).exits(1);
    assert_eq!(versions(), before);
    assert_eq!(
        findings(&outcome),
        [
            format!("deleted {ROOT_APPLICATION}"),
            format!("updated {RBAC}/Role/gco-jobs/gco-argocd-read"),
            format!("created {RBAC}/RoleBinding/gco-inference/gco-argocd-deploy"),
            "updated release/argocd".to_owned(),
        ]
    );
    let report = outcome.json();
    let resources = report["regions"][REGION]["resources"].as_array().unwrap();
    let release = resources.iter().find(|resource| resource["id"] == "release/argocd").unwrap();
    let patch = json!([{"op": "replace", "path": "/values/dex/enabled", "value": false}]);
    assert_eq!(release["patch"], patch);
    for format in ["text", "markdown"] {
        Outcome::of(project.drift_command(&cluster).args(["--format", format]))
            .exits(1)
            .stdout_has(&[
                "- values.dex.enabled: true",
                "+ values.dex.enabled: false",
                "1 created, 1 deleted, 9 unchanged, 2 updated",
            ]);
    }
    access::assert_the_documented_role_is_enough_and_no_more(&project, &cluster);

    let ignore =
        json!([{"id": "release/*", "path": "/values/dex"}, {"id": "*/Role/*", "path": "/rules"}]);
    project.set("helmsynth.diff_ignore", ignore);
    assert_eq!(findings(&project.drift(&cluster, &[])).len(), 2);

    assert_releases_are_compared(&cluster, &charts);
}

fn assert_releases_are_compared(cluster: &Cluster, charts: &ChartRepo) {
    let project = Project::of_regions();
    project.set("helmsynth.allow", json!([{"code": "large-integer"}]));
    let values = "values: {gone: null, deep: {gone: null}, map: {}, list: [], text: '', whole: 1.0,
                           many: 10000000, rounded: 9007199254740993, huge: 1.0e+30}";
    let source = json!({"repo_url": charts.url(), "chart": "echo", "namespace": "default"});
    project.charts(&[("odd", values), ("bare", "")]);
    project.set("helmsynth.releases", json!({"odd": source, "bare": source}));
    cluster.deploy(&project.synth()).succeeds();
    // This is about Helm's records alone, as after a deploy by another tool.
    kubectl(cluster, "delete configmaps -A --field-selector=metadata.name=helmsynth-record");
    project.drift(cluster, &[]).succeeds();
    let finds = |key: &str, value: Value, expected: &[&str]| {
        project.set(&format!("helmsynth.{key}"), value).synth();
        assert_eq!(findings(&project.drift(cluster, &[])), expected, "{key}");
    };
    finds("releases.bare.values", json!({"new": null}), &["updated release/bare"]);
    finds("releases.bare.values", json!({}), &[]);
    finds("releases.odd.version", json!("1.0.1"), &["updated release/odd"]);
    finds("releases.odd.version", json!(">=2"), &["updated release/odd"]);
    finds("releases.odd.version", json!("^1"), &[]);

    assert_versions_compare_as_in_helm(cluster);

    // Helm refuses to take back a field that another manager has changed.
    edit(cluster, "default", "configmap/bare", "s/e30=/theirs/");
    helm_upgrade(cluster, charts, "bare echo").exits(1);
    let outcome = project.drift(cluster, &[]).stdout_has(&["its last revision is failed"]);
    assert_eq!(findings(&outcome), ["updated release/bare"]);

    // What an upgrade that was killed leaves behind.
    record_revision(cluster, "bare", "pending-upgrade", "1.0.0");
    let outcome = project.drift(cluster, &[]).exits(2).stdout_has(&["is pending-upgrade"]);
    assert_eq!(findings(&outcome), ["failed release/bare"]);

    finds("releases.bare.enabled", json!(false), &[]);
    finds("removed", json!(["release/bare"]), &["deleted release/bare"]);
}

/// Makes this the last revision of a release of the `echo` chart.
fn record_revision(cluster: &Cluster, release: &str, status: &str, version: &str) {
    let record = json!({"info": {"status": status},
                        "chart": {"metadata": {"name": "echo", "version": version}}});
    let labels = json!({"owner": "helm", "name": release, "version": "10"});
    let name = format!("sh.helm.release.v1.{release}.v10");
    let secret = json!({"apiVersion": "v1", "kind": "Secret",
                        "metadata": {"name": name, "labels": labels},
                        "stringData": {"release": BASE64_STANDARD.encode(record.to_string())}});
    cluster.apply(&secret.to_string());
}

fn assert_versions_compare_as_in_helm(cluster: &Cluster) {
    let project = Project::of_regions();
    project.charts(&[("web", "")]);
    for (installed, wanted, status) in [
        ("1.2.3+a", "1.2.3+b", "updated"),
        ("1.2.3+a", "1.2.3+a", "unchanged"),
        ("2.1.0-rc.1", ">=1.0.0-0 <3.0.0-0", "unchanged"),
        ("2.1.0-rc.1", ">=1.0.0 <3.0.0", "updated"),
    ] {
        record_revision(cluster, "web", "deployed", installed);
        let pin = json!({"repo_url": "http://127.0.0.1", "chart": "echo", "namespace": "default", "version": wanted});
        project.set("helmsynth.releases.web", pin).synth();
        assert_eq!(statuses(&project.drift(cluster, &[]))["release/web"], status, "{wanted}");
    }
}

const WORKLOADS: &str = r#"
{apiVersion: v1, kind: Secret, metadata: {name: x, namespace: default}, stringData: {url: "{{URL}}"}}
---
{apiVersion: v1, kind: Service, metadata: {name: x, namespace: default},
 spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x, namespace: default},
 spec: {storageClassName: "{{NAME}}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: x, namespace: default},
 spec: {template: {spec: {restartPolicy: Never, containers: [{name: x, image: x, args: ["{{URL}}"]}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: default}, data: {url: "{{URL}}"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: x, namespace: default, finalizers: [example.com/hold]}
spec:
  selector: {matchLabels: {app: x}}
  template:
    metadata: {labels: {app: x}}
    spec:
      volumes: [{name: v, emptyDir: {}}]
      containers:
        - name: x
          image: x
          args: [serve, "--url={{URL}}"]
          resources: {limits: {cpu: 1000m}}
          volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b, subPath: "{{NAME}}"}]
"#;

/// Refuses a change to the ConfigMap, and quotes both its versions.
const POLICY: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps], resourceNames: [x]}
  validations:
    - expression: object.data == oldObject.data
      messageExpression: "'frozen at ' + oldObject.data.url + ', not ' + object.data.url"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen}
spec: {policyName: frozen, validationActions: [Deny]}
"#;

#[test]
#[ignore = "needs an API server"]
fn defaults_units_and_others_fields_are_no_drift_and_no_secret_is_shown() {
    let (cluster, project) = (Cluster::start(), Project::of_regions());
    cluster.apply(POLICY);
    project.inputs("tokens: {URL: {deferred: true}, NAME: {deferred: true}}");
    project.template("x.yaml", WORKLOADS).synth();
    let outputs =
        |age| json!({"URL": format!("s3://b?a&hush-{age}"), "NAME": format!("hush-{age}")});
    project.write_json("new.json", &outputs("new"));
    project.finalize(&outputs("old").to_string(), "deploy").succeeds();
    cluster.deploy(&Bundle::at(project.path("deploy"))).succeeds();
    kubectl(&cluster, "scale deployment/x --replicas=7");
    kubectl(&cluster, "set env deployment/x THEIRS=1");
    kubectl(&cluster, "label service/x theirs=1");
    project.drift(&cluster, &["--outputs", "outputs.json"]).succeeds();

    let blind = project.drift(&cluster, &[]).exits(1).stdout_has(&["pass `--outputs`"]);
    assert_eq!(blind.json()["regions"][REGION]["summary"]["unknown"], 5);

    // A policy takes hold a moment after it is made.
    let mut reports = (0..100).map(|_| project.drift(&cluster, &["--outputs", "new.json"]));
    let outcome = reports.find(|outcome| outcome.stdout.contains("frozen at")).unwrap().exits(2);
    assert_eq!(
        findings(&outcome),
        [
            "updated apps/v1/Deployment/default/x",
            "failed batch/v1/Job/default/x",
            "failed v1/ConfigMap/default/x",
            "failed v1/PersistentVolumeClaim/default/x",
            "updated v1/Secret/default/x",
        ]
    );
    let reasons = ["{…}: field is immutable", "spec is immutable", "frozen at ***, not ***"];
    for format in ["json", "text", "markdown"] {
        let flags = ["--outputs", "new.json", "--format", format];
        let outcome = Outcome::of(project.drift_command(&cluster).args(flags));
        // The second is how both URLs begin in base64.
        outcome.stdout_has(&reasons).never_says("hush").never_says("czM6Ly9i");
    }

    kubectl(&cluster, "delete deployment/x --wait=false");
    let outcome = project.drift(&cluster, &["--outputs", "outputs.json"]);
    assert_eq!(findings(&outcome), ["failed apps/v1/Deployment/default/x"]);
    outcome.stdout_has(&["it is being deleted"]);
}

#[test]
#[ignore = "needs ../shared and an API server"]
fn agrees_with_kubectl_diff_on_the_real_platform() {
    let (cluster, project) = (Cluster::start(), Project::empty());
    let objects = built_in_kinds(&cluster, &gco(&project));
    let run = |verb, objects: &[Value]| {
        let flags = ["--server-side", "--force-conflicts", "--field-manager=helmsynth", "-f=-"];
        cluster.kubectl_with_input(&[&[verb], &flags[..]].concat(), &stream(objects))
    };
    // As `kubectl diff` names its files.
    let file_name = |id: &str| id.replace("//", "..").replace('/', ".");
    let differing = || {
        let mut drift = project.command(&["drift", "--region=us-east-1", "--out=rendered"]);
        for (flag, file) in [
            ("--config", "cdk.json"),
            ("--context-file", "helmsynth.json"),
            ("--outputs", "outputs.json"),
        ] {
            drift.arg(flag).arg(shared_path("real-world/gco").join(file));
        }
        drift.args(["--format=json", "--kube-context", Cluster::CONTEXT]);
        let report =
            Outcome::of(drift.env("KUBECONFIG", cluster.tools.kubeconfig())).exits(1).json();
        let mut resources = report["regions"]["us-east-1"]["resources"].as_array().unwrap().clone();
        resources.retain(|resource| {
            let (id, message) = (resource["id"].as_str().unwrap(), &resource["message"]);
            let is_built_in =
                !id.starts_with("release/") && message != "its CRD does not exist yet";
            is_built_in && resource["status"] != "unchanged"
        });
        let ours: BTreeSet<_> =
            resources.iter().map(|resource| file_name(resource["id"].as_str().unwrap())).collect();
        let diff = run("diff", &objects);
        let headings = diff.stdout.lines().filter(|line| line.starts_with("diff "));
        let theirs = headings.map(|line| line.rsplit('/').next().unwrap().to_owned()).collect();
        assert_eq!(ours, theirs, "{diff}");
        ours.len()
    };

    // One object in five is left out, and one in five gets a label that the bundle lacks.
    let mut deployed = Vec::new();
    for (index, mut object) in objects.iter().cloned().enumerate() {
        if index % 5 == 1 {
            object["metadata"]["labels"]["stale"] = json!("yes");
        }
        if index % 5 != 0 || object["kind"] == "Namespace" {
            deployed.push(object);
        }
    }
    run("apply", &deployed).succeeds();
    assert!(differing() > 15);
    run("apply", &objects).succeeds();
    assert_eq!(differing(), 0);
}

#[test]
#[ignore = "needs an API server"]
fn a_stopped_server_is_a_failure_and_a_watch_outlives_it() {
    let (cluster, project) = (Cluster::start(), Project::of_regions());
    let config_map = object("v1", "ConfigMap", "default", "x") + "data: {colour: red}\n";
    let bundle = project.template("x.yaml", &config_map).synth();
    cluster.deploy(&bundle).succeeds();
    let text = Watch::start(project.drift_command(&cluster));
    let mut as_json = project.drift_command(&cluster);
    as_json.args(["--format", "json"]);
    let lines = Watch::start(as_json);
    assert_eq!(text.awaits("unchanged").len(), 1);

    assert_a_fleet_is_watched_with_few_open_files(&cluster);

    cluster.stop();
    text.awaits("cannot check the cluster gco-eu-west-1");
    lines.awaits(r#""reachable":false"#);
    // Not the timeout's message: it did not wait.
    project.drift(&cluster, &[]).fails_with(&["the cluster gco-eu-west-1", "Connection refused"]);

    cluster.start_again();
    text.awaits("reachable again");
    lines.awaits(r#""reachable":true"#);
    cluster.deploy(&bundle).succeeds();
    text.awaits("unchanged v1/ConfigMap/default/x (was ");
    lines.awaits(r#""id":"v1/ConfigMap/default/x","status":"unchanged""#);
    edit(&cluster, "default", "configmap/x", "s/red/blue/");
    text.awaits("eu-west-1: updated v1/ConfigMap/default/x (was unchanged)");
    text.awaits("- data.colour: blue");
    let event: Value = serde_json::from_str(&lines.awaits("updated").pop().unwrap()).unwrap();
    assert_eq!([&event["region"], &event["previous"]], [REGION, "unchanged"]);
}

fn assert_a_fleet_is_watched_with_few_open_files(cluster: &Cluster) {
    let (project, regions) = mock::fleet();
    // The contexts come last in the file.
    let mut contexts = fs::read_to_string(cluster.tools.kubeconfig()).unwrap();
    for region in &regions {
        contexts +=
            &format!("  - {{name: gco-{region}, context: {{cluster: test, user: admin}}}}\n");
    }
    let kubeconfig = cluster.tools.home().join("fleet");
    fs::write(&kubeconfig, contexts).unwrap();
    let mut limited = cluster.tools.command("sh");
    limited.args(["-c", r#"ulimit -n 48 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_helmsynth")]);
    limited
        .args(["drift", "--parallel=2"])
        .env("KUBECONFIG", kubeconfig)
        .current_dir(project.root());
    let watch = Watch::start(limited);
    for _ in &regions {
        watch.awaits(": 1 created, ");
    }
}
