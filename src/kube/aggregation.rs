//! ClusterRoles whose rules a controller gathers from other roles.

use super::Object;
use super::kinds::RBAC;

/// Leaves out an aggregated ClusterRole's empty `rules`. Applied as they are, they would claim the
/// field, and every deploy would wipe the rules that the cluster has gathered.
pub fn without_empty_rules(object: Object) -> Object {
    if has_empty_rules(&object) {
        Object { node: object.node.without(&["rules"]), ..object }
    } else {
        object
    }
}

pub fn has_empty_rules(object: &Object) -> bool {
    object.id.is(RBAC, "ClusterRole")
        && object.node.get("aggregationRule").is_some_and(|rule| rule.is_map())
        && object
            .node
            .get("rules")
            .is_some_and(|rules| rules.is_null() || rules.is_list() && !rules.has_children())
}
