//! Helm as its users have it: other repositories, version managers, registries.

use serde_json::json;

use crate::charts::{Shop, config_map};
use crate::support::{ChartRepo, Helm, Outcome};

fn shop_with_app() -> Shop {
    let shop = Shop::new();
    let text = config_map("a", "helm: '{{ .Capabilities.HelmVersion.Version | trunc 2 }}'");
    shop.publish("app", "1.0.0", &[("templates/a.yaml", &text)]).catalog(&[("app", "1.0.0", "")]);
    shop
}

fn with(helm: Helm, shop: &Shop, args: &[&str]) -> Outcome {
    Outcome::of(shop.command(args).env("PATH", helm.path()))
}

fn add_repository(helm: Helm, shop: &Shop, name: &str, url: &str) {
    let mut command = shop.command_of("helm");
    Outcome::of(command.env("PATH", helm.path()).args(["repo", "add", name, url])).succeeds();
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn other_repositories_in_helms_home_do_not_disturb_a_pull() {
    let other = ChartRepo::start();
    for helm in Helm::BOTH {
        let shop = shop_with_app();
        add_repository(helm, &shop, "other", &other.url());
        with(helm, &shop, &["lock"]).succeeds();
        with(helm, &shop, &["synth", "--strict"]).succeeds();
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn an_added_repository_that_wants_a_login_is_reported_with_its_answer() {
    for helm in Helm::BOTH {
        let shop = shop_with_app();
        add_repository(helm, &shop, "ours", &shop.repo.url());
        shop.repo.require_login("user", "password");
        with(helm, &shop, &["lock"]).fails_with(&["401"]);
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_shim_that_moves_to_another_helm_is_noticed_with_a_warm_cache() {
    let shop = shop_with_app();
    shop.lock();
    let shown = Helm::BOTH.map(|helm| {
        let mut command = shop.command_with_helm("", &["show", "app"]);
        Outcome::of(command.env("PATH", helm.path())).succeeds().stdout
    });
    assert!(shown.iter().any(|text| text.contains("v3")), "{shown:?}");
    assert!(shown.iter().any(|text| text.contains("v4")), "{shown:?}");
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn helm_is_told_the_kubernetes_version_as_the_user_wrote_it() {
    let shop = Shop::new();
    let metadata = "{apiVersion: v2, name: app, version: 1.0.0, kubeVersion: '>=1.33.1-0'}";
    let text = config_map("a", "seen: '{{ .Capabilities.KubeVersion.Version }}'");
    shop.repo.publish(&[("Chart.yaml", metadata), ("templates/a.yaml", &text)]);
    shop.catalog(&[("app", "1.0.0", "")]).lock();
    for helm in Helm::BOTH {
        for version in ["v1.33.2", "v1.33.5-eks-113cf36"] {
            shop.set("helmsynth.kube_version", json!(version));
            with(helm, &shop, &["show", "app"]).succeeds().stdout_has(&[&version[..7]]);
        }
    }
    shop.set("helmsynth.kube_version", json!("1.33")).validate().fails_with(&[">=1.33.1-0"]);
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_registry_without_tls_is_pulled_from_once_the_config_says_so() {
    for helm in Helm::BOTH {
        let shop = shop_with_app();
        let url = shop.repo.oci_url();
        shop.write("charts.yaml", shop.read("charts.yaml").replace(&shop.repo.url(), &url));
        let host = url.trim_start_matches("oci://").split('/').next().unwrap();
        shop.set("helmsynth.registries", json!({host: {"plain_http": true}}));
        with(helm, &shop, &["lock"]).succeeds();
        with(helm, &shop, &["synth", "--strict"]).succeeds();
    }
}

#[test]
#[ignore = "needs Helm"]
fn helm_is_given_the_ca_of_a_registry() {
    let shop = shop_with_app();
    let host = shop.repo.url().replace("http://", "");
    let host = host.split('/').next().unwrap();
    shop.write("ca.pem", "").set("helmsynth.registries", json!({host: {"ca_file": "ca.pem"}}));
    shop.run_with_helm("echo \"$*\" >>helm.log", &["lock"]);
    let log = shop.read("helm.log");
    assert!(log.contains("--ca-file") && log.contains("ca.pem"), "{log}");
}

#[test]
#[ignore = "needs Helm"]
fn locking_one_environment_keeps_the_pins_of_another() {
    let shop = shop_with_app();
    shop.publish("app", "2.0.0", &[]);
    for (file, range) in [("prod.json", "^1"), ("dev.json", "^2")] {
        shop.write_json(file, &json!({"helmsynth": {"releases": {"app": {"version": range}}}}));
        shop.run(&["lock", "--context-file", file]).succeeds();
    }
    shop.publish("app", "1.1.0", &[]);
    shop.run(&["lock", "--context-file", "prod.json"]).succeeds();
    let bundle = shop.synth_with(&["--context-file", "prod.json"]);
    assert_eq!(bundle.steps("helm")[0]["version"], "1.0.0");
}
