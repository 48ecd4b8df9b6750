//! Services.

use std::net::IpAddr;

use foldhash::HashSet;

use super::containers::PORT_OR_NAME;
use super::forms::{Form, NAME, QUALIFIED, form};
use super::network::{CIDR, IP};
use super::table::ValueRule::*;
use super::table::{OPTIONAL_PORT, PORT, PROTOCOL};
use super::{ObjectField, Table};
use crate::kube::go::address;
use crate::kube::names;
use crate::kube::rules::network::{STRICT_CIDR, STRICT_IP};

const CLUSTER_IP: Form =
    form("`None` or an IP address", |text| text == "None" || (IP.accepts)(text));
const SOURCE_RANGE: Form = form(CIDR.wanted, |text| (CIDR.accepts)(text.trim()));
const EXTERNAL_IP: Form = form("an IP address that is not loopback, link-local or zero", |text| {
    address(text).map(|ip| ip.to_canonical()).is_some_and(|ip| {
        let is_link_local = match ip {
            IpAddr::V4(ip) => ip.is_link_local(),
            IpAddr::V6(ip) => ip.is_unicast_link_local(),
        };
        !ip.is_unspecified() && !ip.is_loopback() && !is_link_local
    })
});

pub const SERVICE: Table = &[("spec", Rows(SPEC))];

const SPEC: Table = &[
    ("type", OneOf(&["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"])),
    ("ports", Unique("name")),
    ("ports", With(ports)),
    ("ports.*", Rows(SERVICE_PORT)),
    ("clusterIP", Is(CLUSTER_IP)),
    ("clusterIPs", MostItems(2)),
    ("clusterIPs.*", Is(CLUSTER_IP)),
    ("ipFamilies", Unique("")),
    ("ipFamilies.*", Strict(&OneOf(&["IPv4", "IPv6"]))),
    ("ipFamilyPolicy", Strict(&OneOf(&["SingleStack", "PreferDualStack", "RequireDualStack"]))),
    ("externalIPs.*", Strict(&Is(EXTERNAL_IP))),
    ("sessionAffinity", OneOf(&["None", "ClientIP"])),
    ("externalTrafficPolicy", OneOf(&["Cluster", "Local"])),
    ("internalTrafficPolicy", Strict(&OneOf(&["Cluster", "Local"]))),
    (
        "trafficDistribution",
        Since(34, &Strict(&OneOf(&["PreferClose", "PreferSameZone", "PreferSameNode"]))),
    ),
    ("trafficDistribution", Before(34, &Strict(&OneOf(&["PreferClose"])))),
    ("clusterIP", STRICT_IP),
    ("clusterIPs|externalIPs.*", STRICT_IP),
    ("loadBalancerSourceRanges.*", STRICT_CIDR),
    ("healthCheckNodePort", OPTIONAL_PORT),
    ("loadBalancerClass", Strict(&Is(QUALIFIED))),
    ("loadBalancerSourceRanges.*", Strict(&Is(SOURCE_RANGE))),
    ("", With(across_fields)),
    ("", With(by_type)),
];

/// The range of node ports is a setting of the cluster, so it is not checked.
const SERVICE_PORT: Table = &[
    ("port", PORT),
    ("nodePort", OPTIONAL_PORT),
    ("protocol", PROTOCOL),
    ("appProtocol", Strict(&Is(QUALIFIED))),
    (
        "targetPort",
        With(|target| {
            if target.is_filled() {
                target.obey(&PORT_OR_NAME);
            }
        }),
    ),
];

fn ports(ports: ObjectField) {
    if ports.count() < Some(2) {
        return;
    }
    let mut taken = HashSet::default();
    for port in ports.items().filter(|port| port.is_set()) {
        port.get("name").require("when there are several ports");
        for key in ["port", "nodePort"] {
            let number = port.get(key).int().filter(|number| *number != 0);
            let endpoint = number.zip(port.get("protocol").text_or("TCP"));
            if endpoint.is_some_and(|endpoint| !taken.insert((key, endpoint))) {
                port.get(key).must_be("different from the earlier ones of its protocol");
            }
        }
    }
}

fn across_fields(spec: ObjectField) {
    if spec.get("sessionAffinity").is("ClientIP") {
        spec.get("sessionAffinityConfig.clientIP.timeoutSeconds").obey(&Range(1, 86400));
    }
    if let Some(first) = spec.get("clusterIPs").items().next()
        && spec.get("clusterIP").text().is_some_and(|ip| first.is_not(ip))
    {
        first.must_be("the same as `clusterIP`");
    }
    if spec.get("ipFamilyPolicy").is("SingleStack") && spec.get("ipFamilies").count() == Some(2) {
        spec.get("ipFamilies").fault("must have one item with `SingleStack`");
    }
}

fn by_type(spec: ObjectField) {
    const ONLY_BALANCERS: &str = "unless `type` is `LoadBalancer`";
    const ONLY_OUTSIDE: &str = "unless `type` is `NodePort` or `LoadBalancer`";
    let kind = spec.get("type").text_or("ClusterIP");
    let (cluster_ip, policy) = (spec.get("clusterIP"), spec.get("externalTrafficPolicy"));
    match kind {
        Some("ClusterIP") => {
            spec.check(&[("ports.*.nodePort", With(|port| port.forbid_filled(ONLY_OUTSIDE)))]);
            if spec.get("externalIPs").is_empty() {
                policy.forbid_filled(ONLY_OUTSIDE);
            }
        }
        Some("NodePort" | "LoadBalancer") if cluster_ip.is("None") => {
            cluster_ip.fault("can be `None` only when `type` is `ClusterIP`");
        }
        Some("NodePort" | "LoadBalancer") => {}
        Some("ExternalName") => {
            spec.get("externalName").obey(&Is(form(NAME.wanted, |text| {
                names::is_dns_subdomain(text.strip_suffix('.').unwrap_or(text))
            })));
            for key in ["clusterIP", "ipFamilies", "ipFamilyPolicy", "externalTrafficPolicy"] {
                spec.get(key).forbid_filled("when `type` is `ExternalName`");
            }
        }
        _ => return,
    }
    let annotations = spec.object().get("metadata.annotations");
    let ranges = annotations.key("service.beta.kubernetes.io/load-balancer-source-ranges");
    if kind != Some("LoadBalancer") {
        ranges.forbid(ONLY_BALANCERS);
        spec.get("loadBalancerClass").forbid(ONLY_BALANCERS);
        spec.get("allocateLoadBalancerNodePorts").forbid(ONLY_BALANCERS);
        spec.get("loadBalancerSourceRanges").forbid_filled(ONLY_BALANCERS);
        spec.get("healthCheckNodePort").forbid_filled(ONLY_BALANCERS);
        return;
    }
    if policy.is_not("Local") {
        spec.get("healthCheckNodePort").forbid_filled("unless `externalTrafficPolicy` is `Local`");
    }
    if spec.get("loadBalancerSourceRanges").is_empty() {
        ranges.has_form(form("address ranges like `10.0.0.0/16`, between commas", |text| {
            text.trim().is_empty() || text.split(',').all(SOURCE_RANGE.accepts)
        }));
    }
}
