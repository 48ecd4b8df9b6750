//! Finds secrets in plain text, which may be too damaged to parse.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Source, limits, pattern};

pub const MASK: &str = "***";

/// Whether a value under this key is a credential, and not the name of a Secret that holds one.
pub fn is_secret_key(key: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "password",
        "passwd",
        "passphrase",
        "privatekey",
        "token",
        "apikey",
        "accesskey",
        "clientsecret",
        "webhooksecret",
        "githubsecret",
        "gitlabsecret",
        "certkey",
    ];
    // Every key of every object comes here, so nothing is allocated.
    let folded =
        || key.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    let last = folded().next_back();
    let fits = |ending: &&str| {
        ending.bytes().next_back() == last
            && folded().rev().take(ending.len()).eq(ending.bytes().rev())
    };
    ENDINGS.iter().any(fits) && !folded().take(8).eq("existing".bytes())
}

/// Whether the user part of an HTTPS URL reads as a login name rather than an access token.
fn is_login_name(user: &str) -> bool {
    const TOKENS: [&str; 9] =
        ["ghp_", "gho_", "ghs_", "ghu_", "ghr_", "_pat_", "glpat-", "token", "secret"];
    let lower = user.to_lowercase();
    let name = lower.trim_end_matches(|c: char| c.is_ascii_digit());
    user.len() <= 24
        && lower.len() - name.len() <= 4
        && name.chars().all(|c| c.is_ascii_lowercase() || "._-*?".contains(c))
        && !TOKENS.iter().any(|mark| lower.contains(mark))
}

/// Where `text` has a password or token inside a URL.
pub fn credentials(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut done = 0;
    for (at, _) in text.match_indices("://") {
        let start = at + 3;
        if start < done {
            continue;
        }
        let rest = &text[start..];
        let ends = |c: char| c.is_whitespace() || "\"`<>".contains(c);
        let url = &rest[..rest.find(ends).unwrap_or(rest.len())];
        let url = url.split("://").next().unwrap_or(url);
        done = start + url.len();
        let authority = url.split('/').next().unwrap_or(url);
        // A password may hold a slash, which leaves something that is no port after the colon.
        let odd_port = authority
            .rsplit_once(':')
            .is_some_and(|(_, port)| !port.chars().all(|c| c.is_ascii_digit() || c == ']'));
        if let Some(end) = authority.rfind('@').or_else(|| url.rfind('@').filter(|_| odd_port)) {
            let user = &url[..end];
            let deferred = user.ends_with("}}");
            let is_ssh = text[..at].ends_with("ssh");
            if !deferred && (user.contains(':') || !is_ssh && !is_login_name(user)) {
                found.push(start..start + end);
            }
        }
        if let Some((before, query)) = url.split_once('?') {
            let mut offset = start + before.len() + 1;
            for pair in query.split('&') {
                if let Some((key, _)) = pair.split_once('=').filter(|(key, _)| is_secret_key(key)) {
                    found.push(offset + key.len() + 1..offset + pair.len());
                }
                offset += pair.len() + 1;
            }
        }
    }
    found
}

/// `text` with the credentials in its URLs masked.
pub fn urls(text: &str) -> Cow<'_, str> {
    match credentials(text) {
        found if found.is_empty() => text.into(),
        found => cover(text, found, &mut []).into(),
    }
}

/// Masks `ranges` of `text`, and moves each of `offsets` to where its byte is in the result.
fn cover(text: &str, mut ranges: Vec<Range<usize>>, offsets: &mut [usize]) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges.into_iter().filter(|range| !range.is_empty()) {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    let mut result = text.to_owned();
    for range in merged.into_iter().rev() {
        for offset in offsets.iter_mut().filter(|offset| **offset > range.start) {
            *offset = range.start + MASK.len() + offset.saturating_sub(range.end);
        }
        result.replace_range(range, MASK);
    }
    result
}

/// Whether `offset` is in a YAML document that declares a Secret.
fn in_secret(source: &Source, offset: usize) -> bool {
    static KIND: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?m)^[ -]*["']?(data|stringData)["']? *:[\s\S]*^ *kind: *["']?Secret\b|(^|[{,] *|- |^ +)["']?kind["']? *: *["']?Secret\b[\s\S]*\b(data|stringD\w+|Data)\b|^kind: *["']?Secret\b|\bstringData\b"#,
        )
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

/// One line of `source` that is safe to print; `offsets` into the line follow their bytes.
pub fn line(source: &Source, extent: Range<usize>, offsets: &mut [usize]) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w.-]+)["']?\s*[:=]\s*"#));
    static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^"(\\.|[^"\\])*"\s*[,}]"#));
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^[\s-]*["']?([\w./-]+)["']?:(\s+|$)"#));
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
    let field = FIELD.captures(text);
    let parents = parents(&source.text, &extent);
    let above = parents.first().copied().unwrap_or("");
    let key = |line: &str| FIELD.captures(line).map(|key| key[1].to_owned()).unwrap_or_default();
    // The outermost, since a block's text may look like YAML too.
    let block = parents.iter().rfind(|line| {
        line.rsplit(':').next().is_some_and(|end| end.trim().starts_with(['|', '>']))
    });
    let in_block = block.is_some();
    let owner = key(block.unwrap_or(&above));
    let is_secret = (in_block || field.is_none()) && is_secret_key(&owner)
        || [key(text), owner].contains(&"value".to_owned()) && is_named_secret(&source.text, &extent)
        // An index does not tell which of its inputs fill a Secret.
        || parents.iter().any(|line| key(line) == "immutable_inputs");
    if is_secret || in_secret(source, extent.start) {
        let top_level = !text.starts_with([' ', '\t']);
        let public = |key: &str| {
            top_level && ["apiVersion", "kind", "type", "metadata", "immutable"].contains(&key)
                || above.starts_with("metadata:")
        };
        match field.filter(|_| !in_block) {
            Some(field) if public(&field[1]) => {}
            Some(field) => hide_from(field.get_match().end(), text.len()),
            None => hide_from(text.len() - text.trim_start().len(), text.len()),
        }
    }
    let within = |offset: usize| offset.clamp(extent.start, extent.end) - extent.start;
    ranges.extend(source.hidden().iter().map(|range| within(range.start)..within(range.end)));
    cover(text, ranges, offsets)
}

#[cfg(test)]
mod tests {
    #[test]
    fn masks_credentials_and_nothing_else() {
        for (text, masked) in [
            ("https://me:pw@host/r.git", "https://***@host/r.git"),
            ("see https://me:p/w@x@host/r", "see https://***@host/r"),
            ("https://ghp_abc@host/r", "https://***@host/r"),
            ("https://host/r?private_token=abc&x=1", "https://host/r?private_token=***&x=1"),
            ("https://acme@dev.azure.com/r", "https://acme@dev.azure.com/r"),
            ("ssh://git@host:22/r", "ssh://git@host:22/r"),
            ("oci://host:5000/image@sha256:ab", "oci://host:5000/image@sha256:ab"),
        ] {
            assert_eq!(super::urls(text), masked);
        }
    }
}
