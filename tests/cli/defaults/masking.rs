//! A secret is masked by where it lands, and by its form.

use serde_json::json;

use crate::charts::{Shop, widget_crd};
use crate::support::Project;
use crate::support::builders::SECRET;

const WORD: &str = "Zq8Xw3Lm9Tb2Vn7Kp4Rd";

#[test]
fn the_usual_forms_of_a_credential_are_masked() {
    for (key, form) in [
        ("a", "https://hooks.slack.com/services/T0/B0/WORD"),
        ("a", "app:WORD@tcp(db:3306)/shop"),
        ("a", "https://WORD@errors.example.com/42"),
        ("a", "https://files.example.com/a?sv=1&sig=WORD"),
        ("a", "ghp_WORD"),
        ("a", r#"{"auths": {"r.example.com": {"auth": "WORD"}}}"#),
        ("a", "port 6379\nrequirepass WORD\n"),
        ("a", "[OUTPUT]\n  HTTP_Passwd WORD\n"),
        ("a", "<server><password>WORD</password></server>"),
        ("SECRET_KEY_BASE", "WORD"),
        ("OPENAI_KEY", "WORD"),
        ("routing_key", "WORD"),
    ] {
        let project = Project::new();
        project.charts(&[("web", "")]).synth();
        project.set("helmsynth.releases.web.values", json!({key: form.replace("WORD", WORD)}));
        project.run(&["diff"]).succeeds().stdout_has(&["release/web"]).never_says(WORD);
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_value_that_the_chart_puts_into_a_secret_is_masked_whatever_its_name() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  \
                  a: {{ .Values.cookie | b64enc }}\n  b: {{ printf \"app:%s\" .Values.word | b64enc }}\n";
    let shop =
        Shop::with(&[("templates/a.yaml", secret), ("values.yaml", "{cookie: x, word: y}")], "");
    shop.synth();
    shop.set("helmsynth.releases.app.values", json!({"cookie": SECRET, "word": WORD}));
    shop.run(&["diff"]).succeeds().stdout_has(&["cookie"]).never_says(SECRET).never_says(WORD);
}

#[test]
fn a_crds_schema_is_shown_whatever_its_properties_are_called() {
    let project = Project::new();
    let crd = widget_crd(&["accessToken"]);
    project.template("a.yaml", &crd).synth();
    project.template(
        "a.yaml",
        &crd.replace("type: integer", "{type: integer, description: Lasts an hour}"),
    );
    project.run(&["diff"]).succeeds().stdout_has(&["Lasts an hour"]);
}
