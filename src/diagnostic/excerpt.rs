//! A line of a file with its secrets masked, going by the text alone: the file may not parse.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::mask::{cover, credentials, is_secret_key};
use super::{Source, limits, pattern};

/// Whether `offset` is in a YAML document that declares a Secret.
fn in_secret(source: &Source, offset: usize) -> bool {
    static KIND: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            // Data above the kind, data below it, the kind alone, or a field of Secrets only.
            r#"(?m)^[ -]*["']?(data|stringData)["']? *:[\s\S]*^ *kind: *["']?Secret\b"#,
            r#"|(^|[{,] *|- |^ +)["']?kind["']? *: *["']?Secret\b"#,
            r#"[\s\S]*\b(data|stringD\w+|Data)\b"#,
            r#"|^kind: *["']?Secret\b"#,
            r"|\bstringData\b",
        ))
    });
    let secrets = source.secrets.get_or_init(|| {
        let text = &source.text;
        let ends = text.match_indices("\n---").map(|(at, _)| at).chain([text.len()]);
        let documents = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
        documents.filter(|document| KIND.is_match(&text[document.clone()])).collect()
    });
    secrets.iter().any(|document| document.contains(&offset))
}

/// The lines that `line` is nested in, nearest first. The markers of a merge conflict are none.
fn parents<'a>(text: &'a str, line: &Range<usize>) -> Vec<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_marker = |line: &str| {
        ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark))
    };
    let mut depth = indent(&text[line.clone()]);
    let mut parents = Vec::new();
    for above in text[..line.start].lines().rev() {
        if depth == 0 {
            break;
        }
        if !above.trim().is_empty() && !is_marker(above) && indent(above) < depth {
            depth = indent(above);
            parents.push(above);
        }
    }
    parents
}

/// Whether a `name:` beside `line`, as in a container's `env`, is that of a credential.
fn is_named_secret(text: &str, line: &Range<usize>) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^[\s-]*name: *["']?([\w.-]+)"#));
    let name = |line: &str| NAME.captures(line).map(|name| is_secret_key(&name[1]));
    let opens_item = |line: &str| line.trim_start().starts_with("- ");
    let found = match opens_item(&text[line.clone()]) {
        true => text[line.end..].lines().find_map(name),
        false => text[..line.start].lines().rev().find_map(name),
    };
    found == Some(true)
}

/// Where the secret starts in a line that has one because of the lines around it.
fn secret_by_place(source: &Source, extent: &Range<usize>) -> Option<usize> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^[\s-]*["']?([\w./-]+)["']?:(\s+|$)"#));

    let text = &source.text[extent.clone()];
    let field = FIELD.captures(text);
    let parents = parents(&source.text, extent);
    let above = parents.first().copied().unwrap_or("");
    let key = |line: &str| FIELD.captures(line).map(|key| key[1].to_owned()).unwrap_or_default();
    // The outermost, since a block's text may look like YAML too.
    let block = parents.iter().rfind(|line| {
        line.rsplit(':').next().is_some_and(|end| end.trim().starts_with(['|', '>']))
    });
    let in_block = block.is_some();
    let owner = key(block.unwrap_or(&above));
    let is_secret = (in_block || field.is_none()) && is_secret_key(&owner)
        || [key(text), owner].contains(&"value".to_owned()) && is_named_secret(&source.text, extent)
        // An index does not tell which of its inputs fill a Secret.
        || parents.iter().any(|line| key(line) == "immutable_inputs");
    if !is_secret && !in_secret(source, extent.start) {
        return None;
    }
    let top_level = !text.starts_with([' ', '\t']);
    let is_public = |key: &str| {
        top_level && ["apiVersion", "kind", "type", "metadata", "immutable"].contains(&key)
            || above.starts_with("metadata:")
    };
    match field.filter(|_| !in_block) {
        Some(field) if is_public(&field[1]) => None,
        Some(field) => Some(field.get_match().end()),
        None => Some(text.len() - text.trim_start().len()),
    }
}

/// One line of `source` that is safe to print; `offsets` into the line follow their bytes.
pub fn line(source: &Source, extent: Range<usize>, offsets: &mut [usize]) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w.-]+)["']?\s*[:=]\s*"#));
    static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^"(\\.|[^"\\])*"\s*[,}]"#));
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\bname["']?: *["']?([\w.-]+)["']?, *["']?value["']?: *"#));
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"^(\{% raw %\})?["']?\{\{ *[\w.]+ *\}\}["']?(\{% endraw %\})?\s*$"#)
    });

    let text = &source.text[extent.clone()];
    if text.len() > limits::EXCERPT_BYTES {
        offsets.fill(0);
        return format!("(a line of {} bytes)", text.len());
    }
    let mut ranges = credentials(text);
    let mut hide_from = |start: usize, end: usize| {
        if !TOKEN.is_match(&text[start..end]) {
            ranges.push(start..end);
        }
    };
    // An excerpt loses little by hiding too much.
    let may_be_secret = |key: &str| {
        let key = key.to_lowercase().replace(['_', '-'], "");
        is_secret_key(&key)
            || ["secret", "secretkey", "credentials"].iter().any(|end| key.ends_with(end))
    };
    let keys = KEY.captures_iter(text).chain(VARIABLE.captures_iter(text));
    for found in keys.filter(|found| may_be_secret(&found[1])) {
        let start = found.get_match().end();
        let rest = &text[start..];
        // A map under such a key is a token's declaration, not its value.
        if !rest.starts_with('{') || rest.starts_with("{{") {
            hide_from(start, VALUE.find(rest).map_or(text.len(), |value| start + value.end() - 1));
        }
    }
    if let Some(start) = secret_by_place(source, &extent) {
        hide_from(start, text.len());
    }
    let within = |offset: usize| offset.clamp(extent.start, extent.end) - extent.start;
    ranges.extend(source.hidden().iter().map(|range| within(range.start)..within(range.end)));
    cover(text, ranges, offsets)
}
