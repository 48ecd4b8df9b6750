//! A field or a key that leaves the bundle leaves the cluster, whoever applied it.

use serde_json::{Value, json};

use super::WIDGET_CRD;
use super::stage::{Stage, deployment, map, object};
use crate::support::Helm;

#[test]
#[ignore = "needs an API server and Helm"]
fn what_helm_would_leave_behind_goes() {
    for helm in Helm::BOTH {
        let stage = Stage::new(helm);
        let chart = |keys: Value, ports: Value| {
            object("v1", "Secret", "login", json!({"stringData": keys}))
                + &object("v1", "Service", "web", json!({"spec": {"ports": ports}}))
                + &deployment("web", json!({"hostNetwork": true}))
        };
        let (tcp, udp) = (
            json!({"name": "tcp", "port": 443}),
            json!({"name": "udp", "port": 443, "protocol": "UDP"}),
        );
        stage.project.releases(&[(
            "app",
            "",
            &chart(json!({"old": "1", "kept": "2"}), json!([tcp])),
        )]);
        stage.deploy();
        let next = chart(json!({"kept": "2"}), json!([tcp, udp]));
        stage.project.releases(&[("app", "", &next)]);
        stage.deploy();
        assert_eq!(stage.get("secret/login")["data"], json!({"kept": "Mg=="}));
        assert_eq!(stage.get("service/web")["spec"]["ports"].as_array().unwrap().len(), 2);
        stage.drift().succeeds();

        let edit = r#"[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]"#;
        stage.cluster.kubectl(&["patch", "service/web", "--type=json", "-p", edit]).succeeds();
        stage.deploy().stdout_has(&["repaired"]);
        assert_eq!(stage.get("service/web")["spec"]["ports"][0]["port"], 443);

        let uid = stage.uid("deployment/web");
        let patch = "hydrate: true, patches: [{target: {kind: Deployment}, patch: [{op: remove, path: /spec/template/spec/hostNetwork}]}]";
        stage
            .project
            .releases(&[("app", patch, &next)])
            .set("helmsynth.allow_secrets", json!(["*"]))
            .synth();
        stage.drift().exits(1).stdout_has(&["hostNetwork"]);
        stage.deploy();
        assert_eq!(
            stage.get("deployment/web")["spec"]["template"]["spec"]["hostNetwork"],
            Value::Null
        );
        assert_eq!(stage.uid("deployment/web"), uid);
        assert_eq!(stage.helm(&["list", "-q"]).stdout, "");
        stage.drift().succeeds();
    }
}

#[test]
#[ignore = "needs an API server and Helm"]
fn an_object_keeps_its_uid_and_only_its_new_fields_when_it_moves() {
    for helm in Helm::BOTH {
        let stage = Stage::new(helm);
        let moving = |home: &str| {
            object("v1", "ConfigMap", "moving", json!({"data": {home: "1", "same": "1"}}))
                + "---\n"
                + WIDGET_CRD
        };
        let mut uids = None;
        for home in ["template", "a", "b", "a", "template"] {
            let at = |place: &str| if place == home { moving(home) } else { String::new() };
            stage
                .manifests(&at("template"))
                .project
                .releases(&[("a", "", &(map("a") + &at("a"))), ("b", "", &(map("b") + &at("b")))]);
            if uids.is_some() {
                assert_eq!(stage.project.foretold(), ["updated ConfigMap/moving"]);
            }
            stage.deploy();
            let now = [stage.uid("cm/moving"), stage.uid("crd/widgets.example.com")];
            assert_eq!(*uids.get_or_insert(now.clone()), now);
            let live = stage.get("cm/moving");
            assert_eq!(live["data"], json!({home: "1", "same": "1"}), "{helm:?}");
            assert_eq!(live["metadata"]["annotations"]["helm.sh/resource-policy"], Value::Null);
        }
        stage.drift().succeeds();
    }
}
