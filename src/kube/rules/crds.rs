//! The everyday faults of a CustomResourceDefinition itself.

use super::forms::{Form, LETTER_LABEL, form};
use super::table::ValueRule::*;
use super::{ObjectField, Table, webhooks};
use crate::kube::names;

const GROUP: Form = form("a lower-case domain with a dot, like `example.com`", |text| {
    names::is_dns_subdomain(text) && text.contains('.')
});
const KIND: Form = form("at most 63 letters, digits and inner `-`, with a letter first", |text| {
    (LETTER_LABEL.accepts)(&text.to_lowercase())
});

pub const CRD: Table = &[
    ("spec.group", Is(GROUP)),
    ("spec.scope", OneOf(&["Namespaced", "Cluster"])),
    ("spec.names.plural|singular", Is(LETTER_LABEL)),
    ("spec.names.shortNames|categories.*", Strict(&Is(LETTER_LABEL))),
    ("spec.names.kind|listKind", Is(KIND)),
    (
        "spec.preserveUnknownFields",
        With(|field| {
            field.forbid_filled("here; a schema can have `x-kubernetes-preserve-unknown-fields`");
        }),
    ),
    ("spec.versions", Unique("name")),
    ("spec.versions", With(one_storage_version)),
    ("spec.versions.*", Rows(VERSION)),
    ("spec.conversion.strategy", OneOf(&["None", "Webhook"])),
    ("spec.conversion.webhook.clientConfig", Rows(webhooks::CLIENT)),
    ("spec.conversion", With(conversion)),
    ("", With(names)),
];

const VERSION: Table = &[
    ("name", Is(LETTER_LABEL)),
    (
        "additionalPrinterColumns.*",
        Rows(&[
            ("type", OneOf(&["string", "integer", "number", "boolean", "date"])),
            (
                "format",
                OneOf(&[
                    "int32",
                    "int64",
                    "float",
                    "double",
                    "byte",
                    "date",
                    "date-time",
                    "password",
                ]),
            ),
            ("jsonPath", Is(form("a path that starts with `.`", |text| text.starts_with('.')))),
        ]),
    ),
    (
        "subresources.scale.specReplicasPath",
        Is(form("a path under `.spec`", |text| text.starts_with(".spec."))),
    ),
    (
        "subresources.scale.statusReplicasPath",
        Is(form("a path under `.status`", |text| text.starts_with(".status."))),
    ),
    ("schema.openAPIV3Schema", With(root_schema)),
];

fn names(crd: ObjectField) {
    let (name, group) = (crd.get("metadata.name"), crd.get("spec.group").text());
    if let Some((plural, group)) = crd.get("spec.names.plural").text().zip(group)
        && name.text().is_some_and(|name| {
            name.strip_prefix(plural).and_then(|rest| rest.strip_prefix('.')) != Some(group)
        })
    {
        name.must_be("`spec.names.plural`, a dot and `spec.group`");
    }
    let list_kind = crd.get("spec.names.listKind");
    if crd.get("spec.names.kind").text().is_some_and(|kind| list_kind.is(kind)) {
        list_kind.must_be("different from `kind`");
    }
    let is_protected = |group: &str| {
        ["k8s.io", "kubernetes.io"].iter().any(|domain| {
            group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        })
    };
    if group.is_some_and(is_protected) {
        let approval = crd.get("metadata.annotations").key("api-approved.kubernetes.io");
        approval.require("for a group under `k8s.io` or `kubernetes.io`");
    }
}

fn one_storage_version(versions: ObjectField) {
    let flags = versions.items().map(|version| version.get("storage"));
    if flags.clone().all(ObjectField::is_empty) || flags.filter(|flag| flag.is_true()).count() > 1 {
        versions.fault("must have exactly one item with `storage: true`");
    }
}

fn conversion(conversion: ObjectField) {
    let (client, versions) = (
        conversion.get("webhook.clientConfig"),
        conversion.get("webhook.conversionReviewVersions"),
    );
    match conversion.get("strategy").text() {
        Some("Webhook") => {
            client.require("when `strategy` is `Webhook`");
            versions.check(webhooks::REVIEW_VERSIONS);
        }
        Some("None") => client.forbid("unless `strategy` is `Webhook`"),
        _ => {}
    }
}

fn root_schema(schema: ObjectField) {
    if schema.get("type").is_filled() {
        schema.get("type").one_of(&["object"]);
    }
    structural(schema);
}

/// Every field has a type, and every list says what it holds.
fn structural(schema: ObjectField) {
    if !schema.node().is_some_and(|node| node.is_map()) {
        return;
    }
    let kind = schema.get("type");
    kind.obey(&OneOf(&["object", "array", "string", "integer", "number", "boolean"]));
    if kind.is_empty()
        && schema.get("x-kubernetes-int-or-string").is_empty()
        && schema.get("x-kubernetes-preserve-unknown-fields").is_empty()
    {
        kind.require("without `x-kubernetes-preserve-unknown-fields`");
    }
    if kind.is("array") && schema.get("items").is_unset() {
        schema.get("items").require("when `type` is `array`");
    }
    schema.get("properties").entries().for_each(|(_, property)| structural(property));
    structural(schema.get("items"));
    structural(schema.get("additionalProperties"));
}
