//! Metadata, label selectors, and Namespaces, which are little else.

use super::forms::{Form, LABEL_VALUE, QUALIFIED, form, is_qualified};
use super::table::ValueRule::*;
use super::{ObjectField, Table};
use crate::kube::kinds::RBAC;
use crate::kube::names::is_digits;

const FINALIZER: Form = form("a name with a domain, like `example.com/cleanup`", |text| {
    is_qualified(text)
        && (text.contains('/') || matches!(text, "kubernetes" | "orphan" | "foregroundDeletion"))
});

pub const OBJECT: Table = &[
    ("annotations", With(annotations)),
    ("finalizers.*", Strict(&Is(QUALIFIED))),
    ("finalizers", With(finalizers)),
    ("ownerReferences", With(owners)),
];

pub fn annotations(map: ObjectField) {
    let sizes = map.entries().map(|(key, value)| key.len() + value.text().map_or(0, str::len));
    if sizes.sum::<usize>() > 256 << 10 {
        map.fault("must be at most 256 KiB in all");
    }
}

fn finalizers(list: ObjectField) {
    let has = |name| list.items().any(|item| item.is(name));
    if has("orphan") && has("foregroundDeletion") {
        list.fault("must not have both `orphan` and `foregroundDeletion`");
    }
    // For other kinds, the server only warns of a finalizer without a domain.
    let id = &list.report.object.id;
    if matches!(id.group(), "" | "apps" | "autoscaling" | "batch" | RBAC)
        || matches!(
            id.kind.as_str(),
            "CSIDriver"
                | "Ingress"
                | "IngressClass"
                | "NetworkPolicy"
                | "PriorityClass"
                | "StorageClass"
        )
    {
        let names = list.items().filter(|item| item.text().is_some_and(is_qualified));
        names.for_each(|item| item.has_form(FINALIZER));
    }
}

fn owners(list: ObjectField) {
    const VERSION: Form = form("`version` or `group/version`", |text| {
        text.matches('/').count() < 2 && !text.ends_with('/')
    });
    list.check(&[("*.apiVersion", Is(VERSION))]);
    let mut controllers = list.items().filter(|owner| owner.get("controller").is_true());
    // The server drops a repeated owner.
    if let Some((first, second)) = controllers.next().zip(controllers.next())
        && first.get("uid").text().is_some_and(|uid| second.get("uid").is_not(uid))
    {
        second.get("controller").fault("must be true for one owner only");
    }
}

pub const SELECTOR: Table = &[
    ("matchExpressions.*.operator", OneOf(&["In", "NotIn", "Exists", "DoesNotExist"])),
    ("matchExpressions.*.values.*", Is(LABEL_VALUE)),
    ("matchExpressions.*", With(operands)),
];

/// An expression has the values that its operator needs.
pub fn operands(expression: ObjectField) {
    let values = expression.get("values");
    match expression.get("operator").text() {
        Some("In" | "NotIn") => values.require("with `In` and `NotIn`"),
        Some("Exists" | "DoesNotExist") => values.forbid_filled("with `Exists` and `DoesNotExist`"),
        _ => {}
    }
}

/// Reports each expression of `selector` that `labels` do not meet.
pub fn expressions_match<'a>(selector: ObjectField<'a>, labels: ObjectField<'a>) {
    for expression in selector.get("matchExpressions").items() {
        let Some(label) = expression.get("key").text().map(|key| labels.key(key)) else { continue };
        let values = expression.get("values");
        let Some(label_value) = label.text().filter(|_| !values.is_deferred()) else {
            continue;
        };
        let is_absent = label.is_absent();
        let misses = match expression.get("operator").text() {
            Some("In") => is_absent || values.items().all(|value| value.is_not(label_value)),
            Some("NotIn") => label.is_set() && values.items().any(|value| value.is(label_value)),
            Some("Exists") => is_absent,
            Some("DoesNotExist") => label.is_set(),
            _ => false,
        };
        if misses {
            expression.fault("must match the labels of the pod template");
        }
    }
}

pub const NAMESPACE: Table =
    &[("spec.finalizers.*", Strict(&Is(FINALIZER))), ("metadata.labels", With(pod_security))];

fn pod_security(labels: ObjectField) {
    const VERSION: Form = form("`latest` or a version like `v1.34`", |text| {
        let is_minor = |minor: &str| is_digits(minor) && (minor == "0" || !minor.starts_with('0'));
        text == "latest" || text.strip_prefix("v1.").is_some_and(is_minor)
    });
    for (key, value) in labels.entries().filter(|(_, value)| !value.is_unset()) {
        match key.strip_prefix("pod-security.kubernetes.io/") {
            Some("enforce" | "audit" | "warn") => {
                value.one_of(&["privileged", "baseline", "restricted"]);
            }
            Some("enforce-version" | "audit-version" | "warn-version") => value.has_form(VERSION),
            _ => {}
        }
    }
}
