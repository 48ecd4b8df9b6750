//! Pod Security, on a pod for each control of both levels.

use serde_json::{Value, json};

use crate::support::{Cluster, Project};

const LEVELS: [&str; 4] = ["baseline", "restricted", "old-baseline", "old-restricted"];

/// A patch of a pod that passes `restricted`, and whether each of [`LEVELS`] refuses the result.
/// The old ones are pinned to 1.21.
#[rustfmt::skip]
const CASES: &[(&str, &str)] = &[
    ("{}", "...."),
    ("spec: {hostNetwork: true}", "xxxx"),
    ("spec: {hostPID: true}", "xxxx"),
    ("spec: {hostIPC: true}", "xxxx"),
    ("spec: {hostIPC: false}", "...."),
    ("spec: {hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}", "xxxx"),
    ("spec: {volumes: [{name: a, hostPath: {path: /}}]}", "xxxx"),
    ("spec: {volumes: [{name: a, nfs: {server: a, path: /}}]}", ".x.x"),
    ("spec: {volumes: [{name: a}, {name: b, secret: {secretName: a}}]}", "...."),
    ("spec: {securityContext: {sysctls: [{name: kernel.msgmax, value: '1'}]}}", "xxxx"),
    ("spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]}}", "..xx"),
    ("spec: {securityContext: {seLinuxOptions: {type: spc_t}}}", "xxxx"),
    ("spec: {securityContext: {seLinuxOptions: {type: container_engine_t, level: a}}}", "..xx"),
    ("spec: {securityContext: {seLinuxOptions: {user: a}}}", "xxxx"),
    ("spec: {securityContext: {appArmorProfile: {type: Unconfined}}}", "xxxx"),
    ("spec: {securityContext: {seccompProfile: {type: Unconfined}}}", "xxxx"),
    ("spec: {securityContext: {seccompProfile: null}}", ".x.x"),
    ("spec: {securityContext: {runAsNonRoot: null}}", ".x.x"),
    ("spec: {securityContext: {runAsUser: 0}}", ".x.."),
    ("spec: {initContainers: [{name: b, image: b}]}", ".x.x"),
    ("metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: unconfined}}", "xxxx"),
    ("metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: localhost/a}}", "...."),
    ("container: {securityContext: {privileged: true, allowPrivilegeEscalation: null}}", "xxxx"),
    ("container: {securityContext: {allowPrivilegeEscalation: null}}", ".x.x"),
    ("container: {securityContext: {runAsNonRoot: false}}", ".x.x"),
    ("{spec: {securityContext: null}, container: {securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}}", "...."),
    ("container: {securityContext: {capabilities: {add: [NET_RAW]}}}", "xxxx"),
    ("container: {securityContext: {capabilities: {add: [CHOWN]}}}", ".x.."),
    ("container: {securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}", "...."),
    ("container: {securityContext: {capabilities: {drop: [all]}}}", ".x.."),
    ("{spec: {hostUsers: false}, container: {securityContext: {procMount: Unmasked}}}", "xxxx"),
    ("container: {ports: [{containerPort: 80, hostPort: 80}]}", "xxxx"),
    ("container: {ports: [{containerPort: 80, hostPort: 0}]}", "...."),
    ("container: {livenessProbe: {httpGet: {host: a, port: 80}}}", "xx.."),
    ("container: {lifecycle: {preStop: {tcpSocket: {host: a, port: 80}}}}", "xx.."),
    ("{spec: {os: {name: windows}, securityContext: {seccompProfile: null}}, container: {securityContext: null}}", "...x"),
];

fn namespace(name: &str) -> Value {
    let mut labels = json!({"pod-security.kubernetes.io/enforce": name.trim_start_matches("old-")});
    if name.starts_with("old-") {
        labels["pod-security.kubernetes.io/enforce-version"] = json!("v1.21");
    }
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

fn pod(patch: &str, namespace: &str, name: &str) -> Value {
    let mut patch: Value = serde_yaml::from_str(patch).unwrap();
    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let mut container = json!({"name": "a", "image": "a", "securityContext": context});
    json_patch::merge(
        &mut container,
        &patch.as_object_mut().unwrap().remove("container").unwrap_or(json!({})),
    );
    let context = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let spec = json!({"securityContext": context, "containers": [container]});
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": spec});
    json_patch::merge(&mut pod, &patch);
    pod
}

/// Every case in every Namespace. Its name tells both.
fn pods() -> String {
    let named = |(at, (patch, _)): (usize, &(&str, &str))| {
        LEVELS.map(|level| pod(patch, level, &format!("{level}-{at}-end")).to_string())
    };
    CASES.iter().enumerate().flat_map(named).collect::<Vec<_>>().join("\n---\n")
}

fn namespaces() -> String {
    LEVELS.map(|name| namespace(name).to_string()).join("\n---\n")
}

/// `refuses` gets a pod's name.
#[track_caller]
fn assert_agrees(refuses: impl Fn(&str) -> bool) {
    for (at, (patch, expected)) in CASES.iter().enumerate() {
        let verdicts =
            LEVELS.map(|level| if refuses(&format!("{level}-{at}-end")) { 'x' } else { '.' });
        assert_eq!(String::from_iter(verdicts), *expected, "{patch}");
    }
}

#[test]
fn each_control_is_enforced() {
    let project = Project::new();
    project.template("a.yaml", &namespaces()).template("b.yaml", &pods());
    let said = project.run(&["validate", "--format", "json"]).exits(2).stdout;
    assert_agrees(|name| said.contains(&format!("/{name} would be refused")));
}

#[test]
#[ignore = "needs an API server"]
fn the_server_gives_the_same_verdicts() {
    let cluster = Cluster::with_controllers();
    cluster.apply(&namespaces());
    crate::support::wait_until("the accounts", || {
        let has_all =
            LEVELS.iter().all(|name| cluster.get(name, "serviceaccount/default").is_some());
        has_all.then_some(()).ok_or_else(String::new)
    });
    let said = cluster.kubectl_with_input(&["create", "--dry-run=server", "-f", "-"], &pods());
    assert_agrees(|name| !said.stdout.contains(&format!("pod/{name} created")));
}

#[test]
fn a_workload_whose_pods_the_namespace_refuses_is_refused() {
    let project = Project::new();
    let spec = pod("spec: {hostPID: true, restartPolicy: Never}", "", "")["spec"].to_string();
    let job = format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: a, namespace: baseline}}, spec: {{template: {{spec: {spec} }} }} }}"
    );
    project.template("a.yaml", &namespaces()).template("b.yaml", &job);

    project.validate().fails_with(&[
        "would start no pod",
        "`hostPID` must not be true",
        "b.yaml:1",
        "enforced here",
    ]);
    project
        .inputs("tokens: {SHARED: {deferred: true}}")
        .template("b.yaml", &job.replace("\"hostPID\":true", "\"hostPID\": {{SHARED}}"))
        .synth();
    project.finalize(r#"{"SHARED": true}"#, "deploy").fails_with(&["`hostPID`"]);
    project
        .set("helmsynth.skip_validation", json!(["*/Job/*"]))
        .finalize(r#"{"SHARED": true}"#, "deploy")
        .succeeds();
}
