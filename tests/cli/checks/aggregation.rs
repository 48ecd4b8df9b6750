//! The warning for an aggregated ClusterRole with empty `rules`.

use crate::support::Project;

const ROLE: &str =
    "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: all}\n";
const AGGREGATED: &str = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}\n";

#[test]
fn the_empty_rules_of_an_aggregated_role_are_left_out() {
    for rules in ["[]", "null"] {
        let project = Project::new();
        project.template("role.yaml", &format!("{ROLE}{AGGREGATED}rules: {rules}\n"));
        assert_eq!(project.synth_with(&["--strict"]).objects()[0].get("rules"), None);
    }
}

#[test]
fn either_field_alone_is_fine() {
    for rest in [AGGREGATED, "rules: []\n", "aggregationRule: null\nrules: []\n"] {
        Project::new().template("role.yaml", &format!("{ROLE}{rest}")).synth_with(&["--strict"]);
    }
}
