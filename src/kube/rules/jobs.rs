//! Jobs and CronJobs.

use super::field::all_containers;
use super::forms::{DOMAIN_PATH, QUALIFIED};
use super::table::ValueRule::*;
use super::{ObjectField, Table, cron, metadata, pods};

pub const JOB: Table =
    &[("spec", Rows(SPEC)), ("spec.selector", Rows(metadata::SELECTOR)), ("spec", With(job))];

pub const CRON_JOB: Table = &[
    ("spec.schedule", With(cron::schedule)),
    ("spec.timeZone", Strict(&Is(cron::TIME_ZONE))),
    ("spec.concurrencyPolicy", OneOf(&["Allow", "Forbid", "Replace"])),
    ("spec.startingDeadlineSeconds|successfulJobsHistoryLimit|failedJobsHistoryLimit", AtLeast(0)),
    ("spec.jobTemplate.spec", Rows(SPEC)),
    ("spec.jobTemplate.spec", With(job_template)),
];

const SPEC: Table = &[
    ("parallelism|completions|activeDeadlineSeconds|ttlSecondsAfterFinished", AtLeast(0)),
    ("backoffLimit|backoffLimitPerIndex|maxFailedIndexes", AtLeast(0)),
    ("completionMode", Strict(&OneOf(&["NonIndexed", "Indexed"]))),
    ("podReplacementPolicy", Strict(&OneOf(&["TerminatingOrFailed", "Failed"]))),
    ("managedBy", Since(32, &Strict(&Is(DOMAIN_PATH)))),
    ("podFailurePolicy.rules", MostItems(20)),
    ("podFailurePolicy.rules.*", Rows(FAILURE_RULE)),
    ("successPolicy.rules", MostItems(20)),
    ("successPolicy.rules.*.succeededCount", AtLeast(0)),
    ("template", With(pods::template)),
    (
        "template.spec.restartPolicy",
        With(|policy| {
            if policy.is("Always") {
                policy.must_be("`OnFailure` or `Never` in a Job");
            }
        }),
    ),
    ("", With(indexes)),
    ("", With(failure_policy)),
];

const FAILURE_RULE: Table = &[
    ("action", OneOf(&["FailJob", "FailIndex", "Ignore", "Count"])),
    ("onExitCodes.operator", OneOf(&["In", "NotIn"])),
    ("onExitCodes", With(exit_codes)),
    ("onPodConditions.*.type", Is(QUALIFIED)),
    ("onPodConditions.*.status", OneOf(&["True", "False", "Unknown"])),
];

fn job(spec: ObjectField) {
    const NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];
    const UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
    // If neither `completions` nor `parallelism` is set, both default to 1.
    if spec.get("completionMode").is("Indexed") && spec.get("parallelism").is_set() {
        require_completions(spec);
    }
    let (selector, labels) = (spec.get("selector"), spec.get("template.metadata.labels"));
    if spec.get("manualSelector").is_true() {
        if selector.is_unset() {
            selector.require("with `manualSelector`");
        }
        metadata::expressions_match(selector, labels);
        for (key, value) in selector.get("matchLabels").entries() {
            if value.text().is_some_and(|text| labels.key(key).is_not(text)) {
                value.fault("must match the labels of the pod template");
            }
        }
    } else if spec.get("manualSelector").is_empty() {
        for (key, value) in selector.get("matchLabels").entries() {
            if !NAME_LABELS.contains(&key) && !UID_LABELS.contains(&key) {
                value.forbid("without `manualSelector: true`: the server makes a Job's selector");
            }
        }
        let name = spec.object().get("metadata.name").text();
        for label in NAME_LABELS.map(|key| labels.key(key)) {
            if label.is_set() && name.is_some_and(|name| label.is_not(name)) {
                label.must_be("the Job's own name");
            }
        }
    }
}

fn job_template(spec: ObjectField) {
    const WHY: &str = "of a CronJob: the server makes each Job's selector";
    spec.get("selector").forbid(WHY);
    spec.get("manualSelector").forbid_filled(WHY);
    if spec.get("completionMode").is("Indexed") {
        require_completions(spec);
    }
}

fn require_completions(spec: ObjectField) {
    if spec.get("completions").is_unset() {
        spec.get("completions").require("when `completionMode` is `Indexed`");
    }
}

fn indexes(spec: ObjectField) {
    if spec.get("completionMode").is_not("Indexed") {
        for key in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
            spec.get(key).forbid("unless `completionMode` is `Indexed`");
        }
    } else if spec.get("completionMode").is_set() {
        spec.get("parallelism").obey(&Range(i32::MIN.into(), 100_000));
        if spec.get("backoffLimitPerIndex").is_unset() {
            spec.get("maxFailedIndexes").forbid("without `backoffLimitPerIndex`");
        }
        let Some(completions) = spec.get("completions").int() else { return };
        let rules = spec.get("successPolicy.rules").items();
        for count in rules
            .clone()
            .map(|rule| rule.get("succeededCount"))
            .chain([spec.get("maxFailedIndexes")])
        {
            if count.int().is_some_and(|count| count > completions) {
                count.must_be("at most `completions`");
            }
        }
        for list in rules.map(|rule| rule.get("succeededIndexes")) {
            if list.text().is_some_and(|text| !text.is_empty() && !are_indexes(text, completions)) {
                list.must_be("rising indexes below `completions`, like `0,2-4`");
            }
        }
    }
}

fn are_indexes(text: &str, completions: i64) -> bool {
    let mut last = -1;
    text.split(',').flat_map(|interval| interval.splitn(2, '-')).all(|index| {
        index.parse().is_ok_and(|index: i64| {
            std::mem::replace(&mut last, index) < index && index < completions
        })
    })
}

fn failure_policy(spec: ObjectField) {
    if !spec.get("podFailurePolicy").is_set() {
        return;
    }
    let (pod, replacement) = (spec.get("template.spec"), spec.get("podReplacementPolicy"));
    if pod.get("restartPolicy").is("OnFailure") {
        pod.get("restartPolicy").must_be("`Never` with a `podFailurePolicy`");
    }
    if replacement.is("TerminatingOrFailed") {
        replacement.must_be("`Failed` with a `podFailurePolicy`");
    }
    let is_known = !pod.get("containers").is_deferred() && !pod.get("initContainers").is_deferred();
    let names = all_containers(pod).map(|container| container.get("name").text());
    let names = names.collect::<Option<_>>().filter(|_| is_known);
    for rule in spec.get("podFailurePolicy.rules").items() {
        if rule.get("action").is("FailIndex") && spec.get("backoffLimitPerIndex").is_unset() {
            rule.get("action").fault("can be `FailIndex` only with `backoffLimitPerIndex`");
        }
        if rule.get("onExitCodes").is_set() {
            rule.get("onPodConditions").forbid_filled("beside `onExitCodes`");
        }
        let container = rule.get("onExitCodes.containerName");
        if container.is_set() {
            container.refers_to(names.as_ref(), "the name of one of the pod's containers");
        }
    }
}

fn exit_codes(codes: ObjectField) {
    let mut last = None;
    for code in codes.get("values").items() {
        if code.int() == Some(0) && codes.get("operator").is("In") {
            code.must_be("other than 0 with `In`");
        } else if code.int().zip(last).is_some_and(|(code, last)| code <= last) {
            code.must_be("above the code before it");
        }
        last = code.int();
    }
}
