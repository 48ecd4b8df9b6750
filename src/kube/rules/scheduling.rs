//! Where and when pods run: affinity, tolerations, spread, and priority and runtime classes.

use super::forms::{LABEL, LABEL_VALUE, NAME, QUALIFIED};
use super::metadata::{SELECTOR, operands};
use super::table::ValueRule::{self, *};
use super::{ObjectField, Table, resources};

pub const PREEMPTION: ValueRule = Strict(&OneOf(&["PreemptLowerPriority", "Never"]));

pub const AFFINITY: Table = &[
    ("nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution", Rows(NODE_SELECTOR)),
    (
        "nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.*",
        Rows(&[("weight", Range(1, 100)), ("preference", Rows(NODE_TERM))]),
    ),
    (
        "podAffinity|podAntiAffinity",
        Rows(&[
            ("requiredDuringSchedulingIgnoredDuringExecution.*", Rows(POD_TERM)),
            ("preferredDuringSchedulingIgnoredDuringExecution.*.weight", Range(1, 100)),
            ("preferredDuringSchedulingIgnoredDuringExecution.*.podAffinityTerm", Rows(POD_TERM)),
        ]),
    ),
];

pub const NODE_SELECTOR: Table = &[
    ("nodeSelectorTerms.*", Rows(NODE_TERM)),
    ("nodeSelectorTerms.*.matchExpressions.*.values.*", Since(33, &Is(LABEL_VALUE))),
];

const NODE_TERM: Table = &[
    ("matchExpressions.*.operator", OneOf(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])),
    ("matchExpressions.*", With(node_operands)),
    ("matchFields.*.key", OneOf(&["metadata.name"])),
    ("matchFields.*.operator", OneOf(&["In", "NotIn"])),
    ("matchFields.*.values.*", Strict(&Is(NAME))),
    ("matchFields.*", With(one_operand)),
];

fn node_operands(expression: ObjectField) {
    match expression.get("operator").text() {
        Some("Gt" | "Lt") => one_operand(expression),
        _ => operands(expression),
    }
}

fn one_operand(expression: ObjectField) {
    let values = expression.get("values");
    if values.count().is_some_and(|count| count != 1) {
        values.fault("must have exactly one item here");
    }
}

const POD_TERM: Table = &[
    ("labelSelector|namespaceSelector", Rows(SELECTOR)),
    ("namespaces.*", Strict(&Is(LABEL))),
    ("topologyKey", Is(QUALIFIED)),
    ("", With(label_keys)),
];

fn label_keys(term: ObjectField) {
    for keys in [term.get("matchLabelKeys"), term.get("mismatchLabelKeys")] {
        keys.check(&[("*", Strict(&Is(QUALIFIED)))]);
        if term.get("labelSelector").is_unset() {
            keys.forbid_filled("without a `labelSelector`");
        }
    }
}

pub const TOLERATION: Table = &[
    ("key", Is(QUALIFIED)),
    ("effect", OneOf(&["NoSchedule", "PreferNoSchedule", "NoExecute"])),
    ("", With(toleration)),
];

fn toleration(toleration: ObjectField) {
    let (operator, value) = (toleration.get("operator"), toleration.get("value"));
    match operator.text_or("Equal") {
        Some("Exists") => value.forbid_filled("when `operator` is `Exists`"),
        Some("Equal") if toleration.get("key").is_empty() => {
            operator.must_be("`Exists` when there is no `key`");
        }
        Some("Equal") => value.has_form(LABEL_VALUE),
        // Behind a feature gate.
        Some("Lt" | "Gt") if operator.is_since(35) => {}
        _ => operator.one_of(&["Equal", "Exists"]),
    }
    let effect = toleration.get("effect");
    if toleration.get("tolerationSeconds").is_set() && effect.is_not("NoExecute") {
        effect.must_be("`NoExecute` with `tolerationSeconds`");
    }
}

pub const SPREAD: Table = &[
    ("maxSkew|minDomains", AtLeast(1)),
    ("whenUnsatisfiable", OneOf(&["DoNotSchedule", "ScheduleAnyway"])),
    ("nodeAffinityPolicy|nodeTaintsPolicy", Strict(&OneOf(&["Honor", "Ignore"]))),
    ("labelSelector", Rows(SELECTOR)),
    ("", With(label_keys)),
    (
        "",
        With(|spread| {
            if spread.get("whenUnsatisfiable").is("ScheduleAnyway") {
                spread.get("minDomains").forbid("unless `whenUnsatisfiable` is `DoNotSchedule`");
            }
        }),
    ),
];

pub const PRIORITY_CLASS: Table = &[("preemptionPolicy", PREEMPTION), ("", With(priority))];

fn priority(class: ObjectField) {
    let name = class.get("metadata.name");
    match name.text() {
        Some("system-node-critical" | "system-cluster-critical") | None => {}
        Some(text) if text.starts_with("system-") => {
            name.must_be("a name that does not start with `system-`")
        }
        Some(_) => class.get("value").obey(&Range(i32::MIN.into(), 1_000_000_000)),
    }
}

pub const RUNTIME_CLASS: Table = &[
    ("handler", Is(LABEL)),
    ("overhead.podFixed", Keys(resources::CONTAINER_RESOURCE)),
    ("overhead.podFixed.*", With(resources::not_negative)),
    ("scheduling.nodeSelector", Keys(QUALIFIED)),
    ("scheduling.nodeSelector.*", Is(LABEL_VALUE)),
    ("scheduling.tolerations.*", Rows(TOLERATION)),
];
