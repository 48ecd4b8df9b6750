//! Ingresses and their classes.

use super::forms::{
    ABSOLUTE, DOMAIN_PATH, Form, LABEL, LETTER_LABEL, NAME, PORT_NAME, SEGMENT, form,
};
use super::table::OPTIONAL_PORT;
use super::table::ValueRule::*;
use super::{ObjectField, Table};
use crate::kube::go::address;
use crate::kube::names;

const TLS_HOST: Form = form("a lower-case host name, which may start with `*.`", |text| {
    names::is_dns_subdomain(text.strip_prefix("*.").unwrap_or(text))
});
const HOST: Form =
    form("a lower-case host name, which may start with `*.`, and no IP address", |text| {
        (TLS_HOST.accepts)(text) && address(text).is_none()
    });
const PLAIN_PATH: Form =
    form("a path that starts with `/`, without `//`, `.`, `..` and `%2F`", |text| {
        text.starts_with('/')
            && !["//", "%2f", "%2F"].iter().any(|part| text.contains(part))
            && !text.split('/').any(|part| matches!(part, "." | ".."))
    });

pub const INGRESS: Table = &[
    ("spec.ingressClassName", Strict(&Is(NAME))),
    ("spec.defaultBackend", Rows(BACKEND)),
    ("spec.tls.*.hosts.*", Strict(&Is(TLS_HOST))),
    ("spec.tls.*.secretName", Is(NAME)),
    ("spec.rules.*.host", Is(HOST)),
    ("spec.rules.*.http.paths.*", With(path)),
    ("spec.rules.*.http.paths.*.backend", Rows(BACKEND)),
    ("", With(one_class)),
];

const REFERENCE: Table = &[("apiGroup", Strict(&Is(NAME))), ("kind|name", Is(SEGMENT))];

const BACKEND: Table = &[
    ("", Either(&["service", "resource"])),
    ("resource", Rows(REFERENCE)),
    ("service.name", With(service_name)),
    ("service.port.name", Is(PORT_NAME)),
    ("service.port.number", OPTIONAL_PORT),
    (
        "service.port",
        With(|port| match port.get("name").is_empty() {
            true => port.get("number").require("to be from 1 to 65535 without a `name`"),
            false if port.get("name").is_set() => port.get("number").forbid_filled("beside `name`"),
            false => {}
        }),
    ),
];

fn service_name(name: ObjectField) {
    name.has_form(if name.is_since(names::DIGIT_FIRST_SERVICES) { LABEL } else { LETTER_LABEL });
}

fn path(path: ObjectField) {
    match path.get("pathType").text() {
        Some("Exact" | "Prefix") => path.get("path").has_form(PLAIN_PATH),
        Some("ImplementationSpecific") => path.get("path").obey(&Is(ABSOLUTE)),
        _ => path.get("pathType").one_of(&["Exact", "Prefix", "ImplementationSpecific"]),
    }
}

fn one_class(ingress: ObjectField) {
    let annotation = ingress.get("metadata.annotations").key("kubernetes.io/ingress.class");
    let class = ingress.get("spec.ingressClassName");
    if annotation.is_set()
        && class.is_set()
        && class.text().is_some_and(|class| annotation.is_not(class))
    {
        annotation.must_be("the same as `spec.ingressClassName`, or left out");
    }
}

pub const CLASS: Table = &[
    ("spec.controller", Is(DOMAIN_PATH)),
    ("spec.parameters", Rows(REFERENCE)),
    ("spec.parameters.scope", Strict(&OneOf(&["Cluster", "Namespace"]))),
    ("spec.parameters.namespace", Is(LABEL)),
    (
        "spec.parameters",
        With(|parameters| match parameters.get("scope").text_or("Cluster") {
            Some("Cluster") => parameters.get("namespace").forbid("unless `scope` is `Namespace`"),
            Some("Namespace") => parameters.get("namespace").require("when `scope` is `Namespace`"),
            _ => {}
        }),
    ),
];
