//! Kubeconfigs in the forms that tools and people write them.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::mock::{self, Mock};
use crate::support::{Cluster, Outcome, REGION};

#[test]
#[ignore = "needs an API server"]
fn takes_what_kubectl_takes() {
    let (cluster, project) = (Cluster::start(), mock::project(&[REGION]));
    let home = cluster.tools.home();
    let read = |file: &str| fs::read_to_string(home.join(file)).unwrap();
    let plain: Value = serde_yaml::from_str(&read("kubeconfig")).unwrap();
    let token = plain["users"][0]["user"]["token"].as_str().unwrap();
    fs::write(home.join("token"), format!("{token}\r\n")).unwrap();
    let wrapped = |file: &str| {
        let encoded = BASE64_STANDARD.encode(read(file)).into_bytes();
        encoded.chunks(76).map(|line| String::from_utf8_lossy(line) + "\n").collect::<String>()
    };
    let mut openssl = cluster.tools.command("openssl");
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=me -keyout me.key -out me.crt";
    Outcome::of(openssl.args(request.split(' '))).succeeds();
    // Without extensions, `openssl x509 -req` writes a certificate of version 1.
    for command in [
        "req -new -key me.key -subj /CN=me -out me.csr",
        "x509 -req -in me.csr -signkey me.key -out v1.crt",
    ] {
        Outcome::of(cluster.tools.command("openssl").args(command.split(' '))).succeeds();
    }
    let version = "client.authentication.k8s.io/v1beta1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential",
                            "status": {"token": token}});
    let exec = json!({"apiVersion": version, "command": "echo", "args": [credential.to_string()]});
    let broken = json!({"apiVersion": version, "command": "false"});
    let blank = |keys: &str| Value::from_iter(keys.split(' ').map(|key| (key, "")));
    // A loopback server is never proxied.
    let proxy = Mock::healthy();
    let mut wrong = Vec::new();
    for (in_cluster, in_user) in [
        (json!({}), json!({})),
        (json!({}), json!({"token": null, "tokenFile": "token"})),
        (json!({}), json!({"client-certificate": "v1.crt", "client-key": "me.key"})),
        (json!({}), json!({"tokenFile": "absent"})),
        (json!({}), json!({"token": "", "tokenFile": "", "exec": exec})),
        (json!({}), json!({"exec": broken})),
        (json!({}), blank("client-certificate client-certificate-data client-key client-key-data")),
        (json!({}), blank("username password as as-uid")),
        (
            json!({}),
            json!({"client-certificate-data": wrapped("me.crt"), "client-key-data": wrapped("me.key")}),
        ),
        (blank("certificate-authority-data proxy-url tls-server-name"), json!({})),
        (json!({"certificate-authority": "", "insecure-skip-tls-verify": true}), json!({})),
        (
            json!({"certificate-authority": null, "certificate-authority-data": wrapped("certs/apiserver.crt")}),
            json!({}),
        ),
    ] {
        let mut kubeconfig = plain.clone();
        json_patch::merge(&mut kubeconfig["clusters"][0]["cluster"], &in_cluster);
        json_patch::merge(&mut kubeconfig["users"][0]["user"], &in_user);
        fs::write(home.join("odd"), kubeconfig.to_string()).unwrap();
        let mut kubectl = cluster.tools.command("kubectl");
        kubectl.args(["get", "--raw", "/api/v1/namespaces/default"]);
        for (mut command, code) in [(kubectl, 0), (project.drift_command(&cluster), 1)] {
            command.env("HTTPS_PROXY", &proxy.url).env("NO_PROXY", "a");
            let outcome = Outcome::of(command.env("KUBECONFIG", home.join("odd")));
            if outcome.code != code {
                wrong.push(format!("{in_cluster} {in_user}: {outcome}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(proxy.requests().len(), 0);
}

#[test]
fn a_bad_setting_is_named() {
    let (server, project) = (Mock::healthy(), mock::project(&[REGION]));
    let bare = server.url.trim_start_matches("http://");
    for (pointer, value, message) in [
        ("/clusters/0/cluster", json!({"server": bare}), "write `https://HOST:PORT`"),
        ("/clusters/0/cluster", json!({"server": "/api"}), "write `https://HOST:PORT`"),
        ("/clusters/0/cluster", json!({}), "cluster url is missing"),
        ("/clusters/0/name", json!("other"), "failed to load the cluster"),
    ] {
        let mut kubeconfig = mock::kubeconfig(&[("gco-eu-west-1", server.url.clone())], json!({}));
        *kubeconfig.pointer_mut(pointer).unwrap() = value;
        project.write_json("kubeconfig", &kubeconfig);
        project
            .run(&["drift", "--kubeconfig", "kubeconfig"])
            .fails_with(&[message])
            .never_says("panic");
    }
    assert_eq!(server.requests().len(), 0);
}
