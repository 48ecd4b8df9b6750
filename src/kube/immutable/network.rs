//! Services and network policies.

use super::update::{Obstacle, RECREATE, Update};
use crate::yaml::Node;

pub fn service(update: &Update) -> Vec<Obstacle> {
    let [old_type, new_type] =
        [update.old, update.new].map(|service| service.str_at("spec.type").unwrap_or("ClusterIP"));
    if old_type == "ExternalName" || new_type == "ExternalName" {
        return Vec::new();
    }
    let first = |path| update.stored(path).map(|list| list?.items().first().cloned());
    let [old_single, new_single] = update.stored("spec.clusterIP");
    let [old_first, new_first] = first("spec.clusterIPs");
    let old_address = old_single.or(old_first);
    // The server keeps what it allocated if the field is left out, and refuses any other value.
    let moves = |new: &Option<Node>, old: &Option<Node>| new.is_some() && new != old;
    let [old_family, new_family] = first("spec.ipFamilies");
    let [old_port, new_port] = update.stored("spec.healthCheckNodePort");
    let still_checked = old_type == new_type && !update.changes("spec.externalTrafficPolicy");
    let was_headless = old_address == Some("None".into());
    let mut obstacles = update.immutable([
        ("spec.clusterIP", moves(&new_single, &old_address)),
        ("spec.clusterIPs", moves(&new_first, &old_address)),
        ("spec.ipFamilies", moves(&new_family, &old_family.or(Some("IPv4".into())))),
        ("spec.type", was_headless && new_type != "ClusterIP"),
        (
            "spec.loadBalancerClass",
            old_type == new_type && update.changes("spec.loadBalancerClass"),
        ),
        ("spec.healthCheckNodePort", still_checked && moves(&new_port, &old_port)),
    ]);
    if was_headless && new_single.is_none() && new_first.is_none() {
        let what_happens = "stays `None`, so the Service stays headless";
        obstacles.push(Obstacle::new("spec.clusterIP", what_happens, RECREATE));
    }
    let leaves_open = |service: &Node, path| service.at(path).is_none_or(Node::is_null);
    // The server gives both families to a headless Service that selects nothing.
    let was_given_both = was_headless
        && ["spec.selector", "spec.ipFamilies", "spec.ipFamilyPolicy"]
            .iter()
            .all(|path| leaves_open(update.old, path));
    if was_given_both
        && update.new.items_at("spec.ipFamilies").len() == 1
        && leaves_open(update.new, "spec.ipFamilyPolicy")
    {
        let what_happens =
            "drops the second family that the server gave it, which the server refuses";
        obstacles.push(Obstacle::new(
            "spec.ipFamilies",
            what_happens,
            "add `ipFamilyPolicy: SingleStack`",
        ));
    }
    obstacles
}

/// A ServiceCIDR may only gain a range.
pub fn service_ranges(update: &Update) -> Vec<Obstacle> {
    let [old, new] = [update.old, update.new].map(|object| object.items_at("spec.cidrs"));
    update.immutable([("spec.cidrs", !new.starts_with(old))])
}

/// The server works out absent `policyTypes` only once, from whether there are egress rules.
pub fn policy(update: &Update) -> Vec<Obstacle> {
    let [had_egress, has_egress] = update.stored("spec.egress").map(|rules| rules.is_some());
    let is_left_to_the_server =
        [update.old, update.new].iter().all(|policy| policy.at("spec.policyTypes").is_none());
    let what_happens = match has_egress {
        true => "stays without `Egress`, so the new egress rules would have no effect",
        false => "keeps `Egress`, so with its rules gone all egress would be denied",
    };
    let obstacle = Obstacle::new("spec.policyTypes", what_happens, "spell out `policyTypes`");
    Vec::from_iter((is_left_to_the_server && had_egress != has_egress).then_some(obstacle))
}
