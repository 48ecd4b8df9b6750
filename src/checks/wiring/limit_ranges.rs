//! Holds a pod to the bounds of a LimitRange.

use crate::base::Span;
use crate::kube::Object;
use crate::kube::resources::{PodResources, Resources, amounts, exceeds, spelled};
use crate::yaml::Node;

/// Why the server would refuse the pod under `range`, and the container to blame.
pub fn refusal<'a>(range: &Object, pod: &PodResources<'a>) -> Option<(String, Option<&'a Span>)> {
    for item in range.node.items_at("spec.limits") {
        match item.str_at("type") {
            Some("Container") => {
                for (container, resources) in &pod.containers {
                    if let Some(why) =
                        breach(item, resources).or_else(|| request_above_limit(resources))
                    {
                        let name = container.str_at("name").unwrap_or("");
                        return Some((
                            format!("the container `{name}` {why}"),
                            Some(&container.get("resources").unwrap_or(container).span),
                        ));
                    }
                }
            }
            Some("Pod") => {
                if let Some(why) = breach(item, &pod.total) {
                    return Some((format!("the pod {why}"), None));
                }
            }
            _ => {}
        }
    }
    None
}

fn request_above_limit(resources: &Resources) -> Option<String> {
    resources.requests.iter().find_map(|(name, request)| {
        let limit = resources.limits.get(name).filter(|limit| exceeds(*request, **limit))?;
        Some(format!(
            "requests {} of {name}, and gets the limit {}",
            spelled(name, *request),
            spelled(name, *limit)
        ))
    })
}

fn breach(item: &Node, resources: &Resources) -> Option<String> {
    let sizes = |name: &String| {
        [&resources.requests, &resources.limits].map(|sizes| sizes.get(name).copied())
    };
    for (name, min) in amounts(item.get("min"))? {
        match sizes(&name) {
            [None, _] => return Some(format!("has no request for {name}")),
            [Some(request), _] if exceeds(min, request) => {
                return Some(format!(
                    "requests {} of {name}, below the minimum of {}",
                    spelled(&name, request),
                    spelled(&name, min)
                ));
            }
            _ => {}
        }
    }
    for (name, max) in amounts(item.get("max"))? {
        let [request, limit] = sizes(&name);
        match limit.map(|limit| limit.max(request.unwrap_or(0.0))) {
            None => return Some(format!("has no limit for {name}")),
            Some(size) if exceeds(size, max) => {
                return Some(format!(
                    "asks for {} of {name}, above the maximum of {}",
                    spelled(&name, size),
                    spelled(&name, max)
                ));
            }
            Some(_) => {}
        }
    }
    for (name, ratio) in amounts(item.get("maxLimitRequestRatio"))? {
        match sizes(&name).map(|size| size.filter(|size| *size > 0.0)) {
            [Some(request), Some(limit)] if !exceeds(limit, request * ratio) => {}
            _ => {
                return Some(format!(
                    "needs a request for {name}, and a limit of at most {ratio} times that"
                ));
            }
        }
    }
    None
}
