//! Admission webhooks, and how the server reaches any webhook.

use foldhash::HashSet;

use super::forms::{Form, LETTER_LABEL, QUALIFIED, form};
use super::metadata::SELECTOR;
use super::table::PORT;
use super::table::ValueRule::*;
use super::{ObjectField, Table};
use crate::kube::names;

pub const CONFIGURATION: Table = &[("webhooks", Unique("name")), ("webhooks.*", Rows(WEBHOOK))];

const WEBHOOK_NAME: Form =
    form("a lower-case domain of three parts or more, like `check.example.com`", |text| {
        names::is_dns_subdomain(text) && text.split('.').count() >= 3
    });

const WEBHOOK: Table = &[
    ("name", Is(WEBHOOK_NAME)),
    ("failurePolicy", Strict(&OneOf(&["Fail", "Ignore"]))),
    ("matchPolicy", Strict(&OneOf(&["Equivalent", "Exact"]))),
    ("reinvocationPolicy", Strict(&OneOf(&["Never", "IfNeeded"]))),
    ("sideEffects", OneOf(&["None", "NoneOnDryRun"])),
    ("timeoutSeconds", Range(1, 30)),
    ("namespaceSelector|objectSelector", Rows(SELECTOR)),
    ("admissionReviewVersions", Rows(REVIEW_VERSIONS)),
    ("clientConfig", Rows(CLIENT)),
    ("matchConditions", MostItems(64)),
    ("matchConditions.*.name", Is(QUALIFIED)),
    (
        "rules.*",
        Rows(&[
            ("operations.*", Strict(&OneOf(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]))),
            ("operations|apiGroups|apiVersions", With(|list| alone(list, "*"))),
            ("apiVersions|resources.*", Required),
            ("resources", With(resources)),
            ("scope", Strict(&OneOf(&["Cluster", "Namespaced", "*"]))),
        ]),
    ),
];

pub const REVIEW_VERSIONS: Table = &[
    ("", Unique("")),
    ("*", Strict(&Is(LETTER_LABEL))),
    (
        "",
        With(|versions| {
            if versions.items().all(|version| version.is_not("v1") && version.is_not("v1beta1")) {
                versions.fault("must have `v1` or `v1beta1`");
            }
        }),
    ),
];

const URL: Form = form("an `https://` URL without a user, query or fragment", |text| {
    let Some((scheme, rest)) = text.split_once("://") else { return false };
    let host = rest.split(['/', '?', '#']).next().unwrap_or("");
    let has = |mark| {
        rest.trim_end_matches('#').split_once(mark).is_some_and(|(_, after)| !after.is_empty())
    };
    scheme.eq_ignore_ascii_case("https")
        && !host.is_empty()
        && !host.contains(['@', ' '])
        && !has('?')
        && !has('#')
});

const PATH: Form =
    form("a path that starts with `/`, of lower-case letters, digits, `-` and `.`", |text| {
        let parts = text.strip_prefix('/').map(|rest| rest.strip_suffix('/').unwrap_or(rest));
        text == "/" || parts.is_some_and(|parts| parts.split('/').all(names::is_dns_subdomain))
    });

pub const CLIENT: Table = &[
    ("", Either(&["service", "url"])),
    ("url", Is(URL)),
    ("service.port", PORT),
    ("service.path", Is(PATH)),
];

fn alone(list: ObjectField, wildcard: &str) {
    if list.count() > Some(1) && list.items().any(|item| item.is(wildcard)) {
        list.fault(&format!("must have nothing beside `{wildcard}`"));
    }
}

fn resources(list: ObjectField) {
    alone(list, "*/*");
    let mut whole = HashSet::default();
    for item in list.items() {
        match item.text().and_then(|text| text.split_once('/')) {
            Some((resource, _)) if whole.contains(resource) => {
                item.forbid("after a wildcard that has it")
            }
            Some((resource, "*")) => drop(whole.insert(resource)),
            _ => {}
        }
    }
    // The server compares `*` only with the last item that has no subresource.
    let mut plain = list.items().filter(|item| item.text().is_none_or(|text| !text.contains('/')));
    if plain.clone().last().is_some_and(|last| last.is_not("*")) && plain.any(|item| item.is("*")) {
        list.fault("must have only subresources beside `*`");
    }
}
