//! Tells credentials by their keys, and masks those in URLs.

use std::borrow::Cow;
use std::ops::Range;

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
pub(super) fn cover(text: &str, mut ranges: Vec<Range<usize>>, offsets: &mut [usize]) -> String {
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
