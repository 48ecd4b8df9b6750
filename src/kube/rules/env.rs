//! Environment variables, and the downward API that volumes share with them.

use super::forms::{DATA_KEY, Form, NAME, form, is_qualified};
use super::table::ValueRule::*;
use super::{ObjectField, Table};
use crate::kube::names;

const VARIABLE_NAME: Form = form("printable ASCII without `=`", |text| {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
});

const OLD_VARIABLE_NAME: Form = form(
    "letters, digits, `_`, `-` and `.`, with no digit first, before Kubernetes 1.32",
    |text| {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
            && !text.starts_with(|c: char| c.is_ascii_digit())
            && text != "."
            && !text.starts_with("..")
    },
);

pub const VARIABLE: Table = &[
    ("name", Since(32, &Is(VARIABLE_NAME))),
    ("name", Before(32, &Is(OLD_VARIABLE_NAME))),
    ("valueFrom", Rows(VALUE_FROM)),
    ("", With(one_value)),
];

const VALUE_FROM: Table = &[
    ("", Either(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"])),
    ("fieldRef.apiVersion", OneOf(&["v1"])),
    ("fieldRef.fieldPath", With(variable_path)),
    ("resourceFieldRef", Rows(RESOURCE_FIELD)),
    (
        "configMapKeyRef|secretKeyRef",
        Rows(&[("name", Required), ("name", Is(NAME)), ("key", Is(DATA_KEY))]),
    ),
];

pub const SOURCE: Table = &[
    ("", Either(&["configMapRef", "secretRef"])),
    ("prefix", Since(32, &Is(VARIABLE_NAME))),
    ("prefix", Before(32, &Is(OLD_VARIABLE_NAME))),
    ("configMapRef|secretRef.name", Required),
    // The server checks it as the start of a name, which may end in `-`.
    (
        "configMapRef|secretRef.name",
        Is(form(NAME.wanted, |text| names::is_dns_subdomain(text) || text.ends_with('-'))),
    ),
];

fn one_value(variable: ObjectField) {
    if variable.get("value").is_filled() {
        variable.get("valueFrom").forbid("beside a `value`");
    }
}

fn variable_path(path: ObjectField) {
    // An old name of `spec.nodeName`.
    if path.is_not("spec.host") {
        #[rustfmt::skip]
        field_path(path, &[
            "metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels['KEY']",
            "metadata.annotations['KEY']", "spec.nodeName", "spec.serviceAccountName",
            "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
        ]);
    }
}

pub fn file_path(path: ObjectField) {
    #[rustfmt::skip]
    field_path(path, &[
        "metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels",
        "metadata.labels['KEY']", "metadata.annotations", "metadata.annotations['KEY']",
    ]);
}

fn field_path(path: ObjectField, choices: &[&str]) {
    match path.text().and_then(|text| text.strip_suffix("']")?.split_once("['")) {
        Some(("metadata.labels", key)) if is_qualified(key) => {}
        Some(("metadata.annotations", key)) if is_qualified(&key.to_lowercase()) => {}
        _ => path.one_of(choices),
    }
}

const RESOURCE: Form = form(
    "`limits.` or `requests.` and then `cpu`, `memory`, `ephemeral-storage` or `hugepages-SIZE`",
    |text| match text.split_once('.') {
        Some(("limits" | "requests", name)) => {
            matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-")
        }
        _ => false,
    },
);

pub const RESOURCE_FIELD: Table = &[("resource", Is(RESOURCE)), ("", With(divisor))];

fn divisor(reference: ObjectField) {
    let divisor = reference.get("divisor");
    let Some((milli, resource)) = divisor.milli().zip(reference.get("resource").text()) else {
        return;
    };
    let is_power = |base: f64| (0..=6).any(|power| milli == base.powi(power) * 1000.0);
    if resource.ends_with(".cpu") {
        if ![0.0, 1.0, 1000.0].contains(&milli) {
            divisor.must_be("`1m` or `1` for CPU");
        }
    } else if milli != 0.0 && !is_power(1000.0) && !is_power(1024.0) {
        divisor.must_be("1 or one unit, like `1k` or `1Mi`");
    }
}
