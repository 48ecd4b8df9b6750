//! Quantities of resources, and a container's requests and limits.

use super::ObjectField;
use super::forms::{Form, form};
use crate::kube::names;
use crate::kube::schema::TextRule;

pub const CONTAINER_RESOURCE: Form = form(
    "`cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE` or a name like `nvidia.com/gpu`",
    |name| {
        TextRule::ResourceName.accepts(name)
            && !(is_extended(name) && name.starts_with("requests."))
    },
);

/// A resource that Kubernetes itself does not define, such as a GPU.
pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

/// Whether a node promises no more of it than it has, so that a request must equal its limit.
pub fn is_exclusive(name: &str) -> bool {
    is_extended(name) || name.starts_with("hugepages-")
}

pub fn not_negative(quantity: ObjectField) {
    if quantity.milli().is_some_and(|milli| milli < 0.0) {
        quantity.must_be("at least 0");
    }
}

pub fn positive(quantity: ObjectField) {
    if quantity.milli().is_some_and(|milli| milli <= 0.0) {
        quantity.must_be("above 0");
    }
}

pub fn whole(quantity: ObjectField) {
    if quantity.milli().is_some_and(|milli| milli < 1e15 && milli % 1000.0 != 0.0) {
        quantity.must_be("a whole number");
    }
}

pub fn requirements(resources: ObjectField) {
    let (requests, limits) = (resources.get("requests"), resources.get("limits"));
    for (name, quantity) in requests.entries().chain(limits.entries()) {
        not_negative(quantity);
        if is_extended(name) {
            whole(quantity);
            if name.starts_with("requests.") {
                quantity.fault("must be named without `requests.`");
            }
        }
        if let Some(size) = name.strip_prefix("hugepages-") {
            huge_pages(quantity, size, [requests, limits]);
        }
    }
    for (name, request) in requests.entries().filter(|(_, request)| request.is_set()) {
        let limit = limits.key(name);
        refuse_null_limit(request, limit);
        if !is_exclusive(name) {
            if request.exceeds(limit) {
                request.must_be("at most its limit");
            }
        } else if limit.is_absent() || request.exceeds(limit) || limit.exceeds(request) {
            request.must_be(
                "equal to a limit of the same name, as this resource cannot be overcommitted",
            );
        }
    }
}

/// Refuses a limit of `null`. In Helm values it removes a default, but in a pod it means zero.
fn refuse_null_limit(request: ObjectField, limit: ObjectField) {
    if limit.is_null() && request.milli().is_some_and(|milli| milli > 0.0) {
        limit.fault(
            "must be left out or set: the server reads `null` as 0, which is below the request",
        );
    }
}

/// The requests and limits that a pod's containers share.
pub fn of_pod(resources: ObjectField) {
    for (name, quantity) in
        resources.get("requests").entries().chain(resources.get("limits").entries())
    {
        if matches!(name, "cpu" | "memory") {
            not_negative(quantity);
        } else if !name.starts_with("hugepages-") {
            quantity.forbid("here: a whole pod can have only `cpu`, `memory` and `hugepages-SIZE`");
        }
    }
    for (name, request) in resources.get("requests").entries() {
        refuse_null_limit(request, resources.get("limits").key(name));
        if request.exceeds(resources.get("limits").key(name)) {
            request.must_be("at most its limit");
        }
    }
}

/// A pod's own requests and limits leave room for those of its containers.
pub fn within_pod(spec: ObjectField) {
    let pod_resources = spec.get("resources");
    if !pod_resources.is_set() {
        return;
    }
    let containers = spec.get("containers").items().map(|container| container.get("resources"));
    for (name, limit) in containers.clone().flat_map(|container| container.get("limits").entries())
    {
        if limit.exceeds(pod_resources.get("limits").key(name)) {
            limit.must_be("at most the pod's limit");
        }
    }
    for (name, request) in pod_resources.get("requests").entries() {
        let asked = containers.clone().filter_map(|each| each.get("requests").key(name).milli());
        let sum: f64 = asked.sum();
        // Each amount may have been rounded up by less than a thousandth.
        let slack = containers.clone().count() as f64;
        if request.milli().is_some_and(|milli| milli + slack <= sum && sum < 1e15) {
            request.must_be("at least the sum of the containers' requests");
        }
    }
}

fn huge_pages(quantity: ObjectField, size: &str, lists: [ObjectField; 2]) {
    let bytes = quantity.milli().map(|milli| (milli / 1000.0).ceil());
    if bytes.zip(names::quantity(size)).is_some_and(|(bytes, page)| bytes % page != 0.0) {
        quantity.must_be("a multiple of the page size");
    }
    if lists.iter().all(|list| list.get("cpu").is_absent() && list.get("memory").is_absent()) {
        quantity.fault("needs a request or limit for `cpu` or `memory` beside it");
    }
}
