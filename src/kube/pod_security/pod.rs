//! A pod as the Pod Security standards look at it.

use crate::base::Span;
use crate::yaml::Node;

/// A pod that is being checked, and what it breaks so far.
pub struct Pod<'a> {
    pub(super) template: &'a Node,
    pub(super) spec: &'a Node,
    pub(super) minor: u16,
    pub(super) breaches: Vec<(Span, String)>,
}

impl<'a> Pod<'a> {
    pub(super) fn containers(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let spec = self.spec;
        ["initContainers", "containers", "ephemeralContainers"]
            .into_iter()
            .flat_map(|key| spec.items_at(key))
    }

    /// What the pod and its containers have at `path` of their `securityContext`.
    pub(super) fn settings(&self, path: &str) -> Vec<&'a Node> {
        let owners = [self.spec].into_iter().chain(self.containers());
        owners.filter_map(|owner| owner.get("securityContext")?.at(path)).collect()
    }

    pub(super) fn breach(&mut self, place: &Node, rule: impl Into<String>) {
        self.breaches.push((place.span.clone(), rule.into()));
    }

    /// Each of `values` that is text must be among the `allowed`.
    pub(super) fn allow_only(
        &mut self,
        values: impl IntoIterator<Item = &'a Node>,
        what: &str,
        allowed: &[&str],
    ) {
        for value in values {
            if value.as_str().is_some_and(|text| !allowed.contains(&text)) {
                let names: Vec<&str> =
                    allowed.iter().copied().filter(|name| !name.is_empty()).collect();
                match names.is_empty() {
                    true => self.breach(value, format!("{what} must not be set")),
                    false => self.breach(value, format!("{what} may only be {}", names.join(", "))),
                }
            }
        }
    }

    pub(super) fn forbid_true(&mut self, values: impl IntoIterator<Item = &'a Node>, what: &str) {
        for value in values.into_iter().filter(|value| value.as_bool() == Some(true)) {
            self.breach(value, format!("{what} must not be true"));
        }
    }

    /// Since 1.35, some controls do not hold for a pod in a user namespace of its own.
    pub(super) fn is_relaxed(&self) -> bool {
        let host_users = self.spec.get("hostUsers");
        self.minor >= 35
            && host_users
                .is_some_and(|value| value.as_bool() == Some(false) || value.as_hole().is_some())
    }
}
