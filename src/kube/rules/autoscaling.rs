//! HorizontalPodAutoscalers, of both versions.

use super::forms::{LABEL, SEGMENT, form};
use super::resources::{CONTAINER_RESOURCE, positive};
use super::table::ValueRule::*;
use super::{ObjectField, Table};

pub const AUTOSCALER: Table = &[
    ("spec.maxReplicas|targetCPUUtilizationPercentage", AtLeast(1)),
    ("spec.scaleTargetRef.kind|name", Is(SEGMENT)),
    ("spec.scaleTargetRef", Since(34, &With(target_group))),
    ("spec.metrics.*", Rows(METRIC)),
    ("spec.behavior.scaleUp|scaleDown", Rows(SCALING)),
    ("spec", With(replicas)),
];

const SCALING: Table = &[
    ("stabilizationWindowSeconds", Range(0, 3600)),
    ("selectPolicy", Strict(&OneOf(&["Max", "Min", "Disabled"]))),
    ("policies", With(|policies| policies.require("to have an item, or else to be left out"))),
    ("policies.*.type", OneOf(&["Pods", "Percent"])),
    ("policies.*.value", AtLeast(1)),
    ("policies.*.periodSeconds", Range(1, 1800)),
];

const METRIC: Table = &[
    ("type", OneOf(&["Resource", "ContainerResource", "Pods", "Object", "External"])),
    ("", Either(&["resource", "containerResource", "pods", "object", "external"])),
    (
        "resource|containerResource|pods|object|external.target",
        Rows(&[
            ("type", OneOf(&["Utilization", "Value", "AverageValue"])),
            ("value|averageValue", With(positive)),
            ("averageUtilization", AtLeast(1)),
        ]),
    ),
    ("resource|containerResource.target", Either(&["averageUtilization", "averageValue"])),
    (
        "resource|containerResource.target",
        With(|target| target.needs_one_of(&["averageUtilization", "averageValue"])),
    ),
    ("containerResource.name", Is(CONTAINER_RESOURCE)),
    ("containerResource.container", Is(LABEL)),
    ("pods.target.averageValue", Required),
    ("object|external.target", With(|target| target.needs_one_of(&["value", "averageValue"]))),
    ("external.target", Either(&["value", "averageValue"])),
    ("pods|object|external.metric.name", Is(SEGMENT)),
    ("object.describedObject.kind|name", Is(SEGMENT)),
];

fn target_group(target: ObjectField) {
    if target.get("kind").is_not("ReplicationController") {
        target.get("apiVersion").has_form(form("a group and version, like `apps/v1`", |text| {
            text.matches('/').count() == 1 && !text.starts_with('/')
        }));
    }
}

fn replicas(spec: ObjectField) {
    let least = spec.get("minReplicas");
    // A feature gate allows 0, but only with a metric that does not come from the pods.
    let metrics = spec.get("metrics");
    let is_of_pods = |metric: ObjectField| {
        metric.get("type").is_not("Object") && metric.get("type").is_not("External")
    };
    let needs_pods = !metrics.is_deferred() && metrics.items().all(is_of_pods);
    least.obey(&AtLeast(needs_pods.into()));
    if least.int().zip(spec.get("maxReplicas").int()).is_some_and(|(least, most)| least > most) {
        least.must_be("at most `maxReplicas`");
    }
}
