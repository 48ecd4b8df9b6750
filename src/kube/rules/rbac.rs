//! Roles and their bindings.

use super::forms::{NAME, SEGMENT};
use super::table::ValueRule::*;
use super::{ObjectField, Table, metadata};
use crate::kube::kinds::RBAC;

pub const ROLE: Table = &[(
    "rules.*.nonResourceURLs",
    With(|urls| urls.forbid_filled("of a Role; a ClusterRole can have them")),
)];

pub const CLUSTER_ROLE: Table = &[
    ("rules.*", With(cluster_rule)),
    ("aggregationRule.clusterRoleSelectors.*", Rows(metadata::SELECTOR)),
];

fn cluster_rule(rule: ObjectField) {
    if rule.get("nonResourceURLs").is_filled() {
        for key in ["apiGroups", "resources", "resourceNames"] {
            rule.get(key).forbid_filled("of a rule with `nonResourceURLs`");
        }
    }
}

const BINDING: Table = &[
    ("roleRef.apiGroup", OneOf(&[RBAC])),
    ("roleRef.name", Is(SEGMENT)),
    ("subjects.*", With(subject)),
];

pub const ROLE_BINDING: Table =
    &[("", Rows(BINDING)), ("roleRef.kind", OneOf(&["Role", "ClusterRole"]))];

pub const CLUSTER_ROLE_BINDING: Table =
    &[("", Rows(BINDING)), ("roleRef.kind", OneOf(&["ClusterRole"]))];

fn subject(subject: ObjectField) {
    match subject.get("kind").text() {
        Some("ServiceAccount") => {
            subject.get("name").has_form(NAME);
            subject.get("apiGroup").forbid_filled("for a ServiceAccount");
        }
        Some("User" | "Group") => subject.get("apiGroup").obey(&OneOf(&[RBAC])),
        _ => subject.get("kind").one_of(&["ServiceAccount", "User", "Group"]),
    }
}
