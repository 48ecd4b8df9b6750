//! The forms of text that many types share.

use crate::kube::names;
use crate::kube::schema::TextRule;

/// What a string must look like.
#[derive(Clone, Copy)]
pub struct Form {
    /// Ends the sentence "must be".
    pub wanted: &'static str,
    pub accepts: fn(&str) -> bool,
}

pub const fn form(wanted: &'static str, accepts: fn(&str) -> bool) -> Form {
    Form { wanted, accepts }
}

pub const LABEL: Form =
    form("a name of at most 63 lower-case letters, digits and inner `-`", names::is_dns_label);
pub const NAME: Form =
    form("a name of lower-case letters, digits and inner `-` and `.`", names::is_dns_subdomain);
pub const LETTER_LABEL: Form = form(
    "a name of at most 63 lower-case letters, digits and inner `-`, with a letter first",
    |text| TextRule::ServiceName.accepts(text),
);
pub const QUALIFIED: Form = form(
    "at most 63 letters, digits and inner `-`, `_` and `.`, after an optional `example.com/`",
    is_qualified,
);
pub const LABEL_VALUE: Form = form(
    "a label value: at most 63 letters, digits and inner `-`, `_` and `.`",
    names::is_label_value,
);
pub const DATA_KEY: Form =
    form("a key of letters, digits, `-`, `_` and `.`", |text| TextRule::DataKey.accepts(text));
pub const PORT_NAME: Form = form(
    "a number without quotes, or a port's name: at most 15 lower-case letters, digits and `-`",
    |text| TextRule::PortName.accepts(text),
);
pub const SEGMENT: Form =
    form("a name without `/` and `%`", |text| TextRule::PathSegment.accepts(text));
pub const DOMAIN_PATH: Form = form("a domain and a path, like `example.com/name`", |text| {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c);
    text.split_once('/').is_some_and(|(domain, path)| {
        names::is_dns_subdomain(domain) && !path.is_empty() && path.chars().all(is_allowed)
    })
});
pub const CSI_DRIVER: Form = form("a name of at most 63 letters, digits, `-` and `.`", |text| {
    text.len() <= 63 && names::is_dns_subdomain(&text.to_lowercase())
});

pub const ABSOLUTE: Form = form("a path that starts with `/`", |text| text.starts_with('/'));
pub const NO_BACKSTEP: Form = form("a path without `..`", |text| !has_backstep(text));
pub const RELATIVE: Form = form("a relative path without `..`", is_descending);
pub const FILE_PATH: Form = form("a relative path that neither starts with nor has `..`", |text| {
    is_descending(text) && !text.starts_with("..")
});

pub fn is_qualified(text: &str) -> bool {
    TextRule::LabelKey.accepts(text)
}

fn has_backstep(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}

fn is_descending(path: &str) -> bool {
    !path.starts_with('/') && !has_backstep(path)
}
