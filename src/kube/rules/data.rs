//! ConfigMaps and Secrets.

use foldhash::HashSet;
use serde::de::IgnoredAny;

use super::table::ValueRule::*;
use super::{ObjectField, Table};
use crate::kube::go;

pub const CONFIG_MAP: Table = &[("", With(config_map))];
pub const SECRET: Table = &[("", With(secret))];

fn keys(map: ObjectField<'_>) -> HashSet<&str> {
    map.entries().map(|(key, _)| key).collect()
}

/// The server counts values only, and those of `encoded` once decoded.
fn check_size<'a>(plain: ObjectField<'a>, encoded: ObjectField<'a>) {
    let replaced = if encoded.is_set() { keys(plain) } else { HashSet::default() };
    let text: usize = plain.entries().filter_map(|(_, value)| value.text()).map(str::len).sum();
    let kept = encoded.entries().filter(|(key, _)| !replaced.contains(key));
    let bytes =
        |base64: &str| base64.bytes().filter(|byte| !b"=\r\n".contains(byte)).count() * 3 / 4;
    let binary: usize = kept.filter_map(|(_, value)| value.text()).map(bytes).sum();
    if text + binary > 1 << 20 {
        (if text > binary { plain } else { encoded }).fault("must be at most 1 MiB in all");
    }
}

fn config_map(map: ObjectField) {
    let (plain, encoded) = (map.get("data"), map.get("binaryData"));
    check_size(plain, encoded);
    if encoded.is_filled() {
        let taken = keys(plain);
        for (_, value) in encoded.entries().filter(|(key, _)| taken.contains(key)) {
            value.fault("must have a key that `data` does not have");
        }
    }
}

fn secret(secret: ObjectField) {
    let (plain, encoded) = (secret.get("stringData"), secret.get("data"));
    check_size(plain, encoded);
    let lacks = |key| plain.key(key).is_absent() && encoded.key(key).is_absent();
    let kind = secret.get("type");
    let missing = |keys: &str| kind.fault(&format!("needs {keys} under `data` or `stringData`"));
    match kind.text().and_then(|kind| kind.strip_prefix("kubernetes.io/")) {
        Some("tls") if lacks("tls.crt") || lacks("tls.key") => missing("`tls.crt` and `tls.key`"),
        Some("basic-auth") if lacks("username") && lacks("password") => {
            missing("`username` or `password`")
        }
        Some("ssh-auth")
            if [plain, encoded].iter().all(|map| map.key("ssh-privatekey").is_empty()) =>
        {
            missing("`ssh-privatekey`");
        }
        Some("dockercfg") if lacks(".dockercfg") => missing("`.dockercfg`"),
        Some("dockercfg") => json(plain, encoded, ".dockercfg"),
        Some("dockerconfigjson") if lacks(".dockerconfigjson") => missing("`.dockerconfigjson`"),
        Some("dockerconfigjson") => json(plain, encoded, ".dockerconfigjson"),
        Some("service-account-token") => {
            let account =
                secret.get("metadata.annotations").key("kubernetes.io/service-account.name");
            account.require("for this type of Secret");
        }
        _ => {}
    }
}

fn json<'a>(plain: ObjectField<'a>, encoded: ObjectField<'a>, key: &'a str) {
    let (field, bytes) = match (plain.key(key), encoded.key(key)) {
        (plain, encoded) if plain.is_absent() => (encoded, encoded.text().and_then(go::base64)),
        (plain, _) => (plain, plain.text().map(Vec::from)),
    };
    let Some(bytes) = bytes else { return };
    // Go's reader replaces bytes that are not UTF-8, and takes `null` for an empty object.
    let text = String::from_utf8_lossy(&bytes);
    if serde_json::from_str::<IgnoredAny>(&text).is_err()
        || !text.trim_start().starts_with(['{', 'n'])
    {
        field.fault("must hold a JSON object");
    }
}
