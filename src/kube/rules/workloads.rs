//! The workloads that keep pods running, and their disruption budgets.

use super::forms::LABEL;
use super::table::ValueRule::*;
use super::{ObjectField, Table, metadata, pods, storage};
use crate::kube::names::is_digits;

const SPEC: Table = &[
    ("replicas|minReadySeconds", AtLeast(0)),
    ("selector", Rows(metadata::SELECTOR)),
    (
        "template.spec.restartPolicy",
        With(|policy| {
            // The rules for pods report any other wrong value.
            if policy.is("Never") || policy.is("OnFailure") {
                policy.must_be("`Always` in this kind; a Job runs pods that end");
            }
        }),
    ),
    (
        "template.spec.activeDeadlineSeconds",
        With(|field| field.forbid("of pods that keep running")),
    ),
    (
        "",
        With(|spec| {
            metadata::expressions_match(spec.get("selector"), spec.get("template.metadata.labels"));
        }),
    ),
];

pub const REPLICA_SET: Table = &[("spec", Rows(SPEC)), ("spec.template", With(pods::template))];

pub const REPLICATION_CONTROLLER: Table =
    &[("spec.replicas|minReadySeconds", AtLeast(0)), ("spec.template", With(pods::template))];

pub const DEPLOYMENT: Table = &[
    ("", Rows(REPLICA_SET)),
    ("spec.revisionHistoryLimit", AtLeast(0)),
    ("spec.strategy.type", OneOf(&["RollingUpdate", "Recreate"])),
    ("spec.strategy.rollingUpdate.maxSurge", With(amount)),
    ("spec.strategy.rollingUpdate.maxUnavailable", With(share)),
    ("spec", With(deployment)),
];

fn deployment(spec: ObjectField) {
    let update = spec.get("strategy.rollingUpdate");
    if spec.get("strategy.type").is("Recreate") {
        update.forbid("when `type` is `Recreate`");
    } else if size(update.get("maxSurge")) == Some(0)
        && size(update.get("maxUnavailable")) == Some(0)
    {
        update.get("maxUnavailable").must_be("above 0 when `maxSurge` is 0");
    }
    let (deadline, ready) = (spec.get("progressDeadlineSeconds"), spec.get("minReadySeconds"));
    if deadline.int_or(600).zip(ready.int_or(0)).is_some_and(|(deadline, ready)| deadline <= ready)
    {
        match deadline.is_set() {
            true => deadline.must_be("above `minReadySeconds`, which is 0 if unset"),
            false => ready.must_be("below `progressDeadlineSeconds`, which is 600 if unset"),
        }
    }
}

pub const DAEMON_SET: Table = &[
    ("", Rows(REPLICA_SET)),
    ("spec.revisionHistoryLimit", AtLeast(0)),
    ("spec.updateStrategy.type", OneOf(&["RollingUpdate", "OnDelete"])),
    ("spec.updateStrategy", With(daemon_update)),
];

fn daemon_update(strategy: ObjectField) {
    if strategy.get("type").text_or("RollingUpdate") != Some("RollingUpdate") {
        return;
    }
    let update = strategy.get("rollingUpdate");
    update.check(&[("maxSurge|maxUnavailable", With(share))]);
    let (surge, unavailable) = (update.get("maxSurge"), update.get("maxUnavailable"));
    let size_or =
        |field: ObjectField, default| if field.is_unset() { Some(default) } else { size(field) };
    match size_or(surge, 0).zip(size_or(unavailable, 1)) {
        Some((0, 0)) => unavailable.must_be("above 0 when `maxSurge` is 0 or unset"),
        Some((1.., 1..)) => surge.must_be("0 unless `maxUnavailable`, which is 1 if unset, is 0"),
        _ => {}
    }
}

pub const STATEFUL_SET: Table = &[
    ("spec", Rows(SPEC)),
    ("spec.podManagementPolicy", OneOf(&["OrderedReady", "Parallel"])),
    ("spec.serviceName", Since(33, &Is(LABEL))),
    ("spec.ordinals.start", AtLeast(0)),
    ("spec.updateStrategy.type", OneOf(&["RollingUpdate", "OnDelete"])),
    ("spec.updateStrategy.rollingUpdate.partition", AtLeast(0)),
    (
        "spec.persistentVolumeClaimRetentionPolicy.whenDeleted|whenScaled",
        OneOf(&["Retain", "Delete"]),
    ),
    ("spec.volumeClaimTemplates.*.metadata.name", Is(LABEL)),
    ("spec.volumeClaimTemplates.*.spec", Since(33, &Rows(storage::CLAIM_SPEC))),
    ("spec", With(stateful_set)),
];

fn stateful_set(spec: ObjectField) {
    if spec.get("updateStrategy.type").is("OnDelete") {
        spec.get("updateStrategy.rollingUpdate").forbid("when `type` is `OnDelete`");
    }
    let claims = spec.get("volumeClaimTemplates").names("metadata.name");
    pods::template_with_claims(spec.get("template"), claims);
}

pub const DISRUPTION_BUDGET: Table = &[
    ("spec", Either(&["minAvailable", "maxUnavailable"])),
    ("spec.minAvailable|maxUnavailable", With(share)),
    ("spec.selector", Rows(metadata::SELECTOR)),
    ("spec.unhealthyPodEvictionPolicy", Strict(&OneOf(&["IfHealthyBudget", "AlwaysAllow"]))),
];

fn percent(field: ObjectField) -> Option<i64> {
    let digits = field.text()?.strip_suffix('%').filter(|digits| is_digits(digits))?;
    Some(digits.parse().unwrap_or(i64::MAX))
}

fn size(field: ObjectField) -> Option<i64> {
    field.int().or_else(|| percent(field))
}

/// A number of pods, or a percentage.
fn amount(field: ObjectField) {
    field.obey(&AtLeast(0));
    if field.text().is_some() && percent(field).is_none() {
        field.must_be("a number without quotes, or a percentage like `25%`");
    }
}

/// An [`amount`] of no more than all pods.
fn share(field: ObjectField) {
    amount(field);
    if percent(field).is_some_and(|percent| percent > 100) {
        field.must_be("at most `100%`");
    }
}
