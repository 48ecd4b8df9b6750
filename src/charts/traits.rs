//! Reads a chart's [`ChartTraits`] from its files.
//!
//! A match only says that a template may do something. Helm's renders then show whether it does.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;

use crate::base::pattern::pattern;
use crate::kube::helm_storage;
use crate::model::ChartTraits;

pub fn add_file(traits: &mut ChartTraits, path: &str, text: &str) {
    static LOOKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u:\blookup\s+["$.(])"#));
    static GENERATOR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?-u:\b(rand(Alpha|Numeric|Ascii|Bytes)|uuidv4|gen(CA|PrivateKey|SelfSigned|Signed)|htpasswd|bcrypt))",
        )
    });
    if !text.contains("{{") {
        return;
    }
    let is_notes = path.ends_with("/NOTES.txt");
    let looks_up = text.contains("lookup") && LOOKUP.is_match(text);
    traits.looks_up |= looks_up;
    traits.reads_revision |= !is_notes && text.contains(".Revision");
    traits.tells_upgrades_apart |= text.contains(".IsInstall") || text.contains(".IsUpgrade");
    if !looks_up && path.contains("/templates/") && !is_notes && GENERATOR.is_match(text) {
        traits.generating_files.push(path.to_owned());
    }
}

/// Helm stores each file of the top chart in base64, and none of its subcharts'.
pub fn stored_bytes(files: &BTreeMap<String, Vec<u8>>) -> usize {
    let stored =
        files.iter().filter(|(path, _)| !path.starts_with("charts/")).map(|(_, bytes)| bytes);
    match stored.clone().map(Vec::len).sum::<usize>() < helm_storage::LIMIT / 4 {
        true => 0,
        false => helm_storage::size_of(stored.map(|bytes| STANDARD.encode(bytes))),
    }
}
