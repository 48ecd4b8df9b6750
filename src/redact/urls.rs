//! Passwords and tokens inside URLs.

use std::ops::Range;

use super::names::{Meaning, meaning};
use crate::redact::literals::is_reference;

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

/// Whether `text` surely has a password or token inside a URL, which is then an error or a warning.
pub fn has_credentials(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'@' | b'?')) && !credentials(text, false).is_empty()
}

/// Where `text` has a password or token inside a URL; `or_likely`, where it may have one.
pub fn credentials(text: &str, or_likely: bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut done = 0;
    for (at, _) in text.match_indices("://") {
        let start = at + 3;
        if start < done {
            continue;
        }
        let rest = text[start..].split("://").next().unwrap_or("");
        let ends = |c: char| c.is_whitespace() || "\"`<>".contains(c);
        let url = &rest[..rest.find(ends).unwrap_or(rest.len())];
        done = start + url.len();
        let authority = url.split('/').next().unwrap_or(url);
        // A password may hold a slash, which leaves something that is no port after the colon.
        let odd_port = authority
            .rsplit_once(':')
            .is_some_and(|(_, port)| !port.chars().all(|c| c.is_ascii_digit() || c == ']'));
        // `me:12/PW@db` looks like a host with a port. But `me` is no host and `db` is no image
        // digest, so it is a password.
        let odd_host = authority.split_once(':').is_some_and(|(host, _)| !host.contains('.'))
            && !url.contains("@sha256:");
        let has_slash = odd_port || or_likely && odd_host;
        if let Some(end) = authority.rfind('@').or_else(|| url.rfind('@').filter(|_| has_slash)) {
            let user = &url[..end];
            // Only over HTTP does a token stand in the place of the user's name.
            let is_http = ["http", "https"].iter().any(|scheme| text[..at].ends_with(scheme));
            let is_ssh = text[..at].ends_with("ssh");
            let is_credential = match user.split_once(':') {
                Some((_, password)) => !user.ends_with("}}") && !is_reference(password),
                None => {
                    (is_http || or_likely && !is_ssh)
                        && !is_login_name(user)
                        && !is_reference(user)
                        && !user.ends_with("}}")
                }
            };
            if is_credential {
                found.push(start..start + end);
            }
        }
        if let Some((before, query)) = url.split_once('?') {
            let mut offset = start + before.len() + 1;
            for pair in query.split('&') {
                if let Some((key, _)) = pair.split_once('=').filter(|(key, value)| {
                    meaning(key) == Some(Meaning::SureSecret) && !is_reference(value)
                }) {
                    found.push(offset + key.len() + 1..offset + pair.len());
                }
                offset += pair.len() + 1;
            }
        }
    }
    found
}
