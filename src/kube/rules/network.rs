//! Addresses, and the NetworkPolicies that are made of them.

use std::net::IpAddr;

use super::containers::PORT_OR_NAME;
use super::forms::{Form, form};
use super::metadata::SELECTOR;
use super::table::ValueRule::*;
use super::table::{PORT, PROTOCOL};
use super::{ObjectField, Table};
use crate::kube::go::{GoBlock, address};
use crate::kube::rules::table::ValueRule;

pub const IP: Form = form("an IP address like `10.0.0.1`", |text| address(text).is_some());
pub const CIDR: Form =
    form("an address range like `10.0.0.0/16`", |text| GoBlock::parse(text).is_some());

/// From 1.36 the server refuses an address that programs read in different ways. What is no address
/// at all passes here, since [`IP`] and [`CIDR`] report that.
pub const STRICT_IP: ValueRule = Since(
    36,
    &Is(form(
        "an address without leading zeros or IPv4 mapped into IPv6, from Kubernetes 1.36",
        |text| address(text).is_none() || is_unambiguous(text),
    )),
);
pub const STRICT_CIDR: ValueRule = Since(
    36,
    &Is(form(
        "a range that starts at its first address and has no leading zeros, from Kubernetes 1.36",
        |text| {
            let text = text.trim();
            GoBlock::parse(text).zip(text.split_once('/')).is_none_or(|(block, (start, length))| {
                !block.has_host_bits()
                    && is_unambiguous(start)
                    && (length == "0" || !length.starts_with('0'))
            })
        },
    )),
);

fn is_unambiguous(address: &str) -> bool {
    address.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical() == ip)
}

pub const POLICY: Table = &[
    ("spec.podSelector", Rows(SELECTOR)),
    ("spec.policyTypes", MostItems(2)),
    ("spec.policyTypes.*", Strict(&OneOf(&["Ingress", "Egress"]))),
    (
        "spec.ingress|egress.*.ports.*",
        Rows(&[
            ("protocol", Strict(&PROTOCOL)),
            ("port", PORT_OR_NAME),
            ("endPort", PORT),
            ("", With(port_range)),
        ]),
    ),
    ("spec.ingress.*.from.*", Rows(PEER)),
    ("spec.egress.*.to.*", Rows(PEER)),
];

const PEER: Table = &[
    ("podSelector|namespaceSelector", Rows(SELECTOR)),
    ("", Either(&["podSelector", "ipBlock"])),
    ("", Either(&["namespaceSelector", "ipBlock"])),
    ("ipBlock.cidr", Is(CIDR)),
    ("ipBlock.except.*", Strict(&Is(CIDR))),
    ("ipBlock.cidr", STRICT_CIDR),
    ("ipBlock.except.*", STRICT_CIDR),
    ("ipBlock", With(exceptions)),
];

fn port_range(range: ObjectField) {
    let (start, end) = (range.get("port"), range.get("endPort"));
    if start.text().is_some() {
        end.forbid("unless `port` is a number");
    } else if start.int().zip(end.int()).is_some_and(|(start, end)| end < start) {
        end.must_be("at least `port`");
    }
}

fn exceptions(block: ObjectField) {
    let Some(outer) = block.get("cidr").text().and_then(GoBlock::parse) else { return };
    for exception in block.get("except").items() {
        if exception.text().and_then(GoBlock::parse).is_some_and(|inner| !inner.is_inside(&outer)) {
            exception.must_be("a smaller range inside `cidr`");
        }
    }
}
