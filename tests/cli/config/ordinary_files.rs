//! Files that kubectl and the server accept, though a strict reader would not.

use serde_json::{Value, json};

use crate::support::{Project, Tools};

const HEAD: &str = "apiVersion: example.com/v1\nkind: Probe\nmetadata: {name: a}\nspec: ";

fn spellings() -> [(&'static str, Value); 5] {
    [
        ("[tar, -xf, -, {a: -}]", json!(["tar", "-xf", "-", {"a": "-"}])),
        (r#"["it\'s \\'é\'", '\', a\'b]"#, json!(["it's \\'é'", "\\", "a\\'b"])),
        ("\"b\"# comment", json!("b")),
        ("[a#b,# comment\n  -]#", json!(["a#b", "-"])),
        ("\n  a: [\n\tb,\n\t\"c\n\td\"\n  ]", json!({"a": ["b", "c d"]})),
    ]
}

#[test]
fn spellings_of_yaml_1_1_are_read() {
    for (spec, wanted) in spellings() {
        let bundle =
            Project::new().template("a.yaml", &format!("{HEAD}{spec}\n")).synth().objects();
        assert_eq!(bundle[0]["spec"], wanted);
    }
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_reads_those_spellings_alike() {
    for (spec, wanted) in spellings() {
        assert_eq!(Tools::new().kubectl_reads(&format!("{HEAD}{spec}\n"))[0]["spec"], wanted);
    }
}

#[test]
fn tokens_and_places_survive_such_spellings() {
    let project = Project::new();
    let text = format!("{HEAD}[-, \"\\'{{{{REGION}}}}\\'\", {{{{REGION}}}}]#\n");
    let objects = project.template("a.yaml", &text).synth().objects();
    assert_eq!(objects[0]["spec"], json!(["-", "'eu-west-1'", "eu-west-1"]));
    project.template("a.yaml", &format!("{HEAD}[-, -, \"\\q\"]\n"));
    project.run(&["validate"]).fails_with(&["a.yaml:4:14", "invalid YAML"]);
}

#[test]
fn the_items_of_a_typed_list_need_no_kind() {
    let text =
        "apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: a, namespace: a}}]\n";
    let project = Project::new();
    assert_eq!(project.template("a.yaml", text).synth().applied_ids(), ["v1/ConfigMap/a/a"]);
    project.template("a.yaml", &text.replace("ConfigMapList", "List"));
    project.run(&["validate"]).fails_with(&["no `kind`"]);
}

#[test]
fn an_empty_value_in_a_secret_is_no_literal() {
    let text = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: a}\n\
        data: {a: ''}\nstringData: {b: '', c: null}\n";
    Project::new().template("a.yaml", text).run(&["validate", "--strict"]).succeeds();
}

#[test]
fn a_crd_may_repeat_a_rule() {
    let text = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
        metadata: {name: as.example.com}\nspec: {group: example.com, scope: Cluster, \
        names: {kind: A, plural: as}, versions: [{name: v1, served: true, storage: true, schema: \
        {openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: 'true'}, {rule: 'true'}]}}}]}\n";
    Project::new().template("a.yaml", text).run(&["validate", "--strict"]).succeeds();
}
