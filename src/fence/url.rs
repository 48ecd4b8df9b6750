//! Repository URLs in the form in which Argo CD compares them.
//!
//! Argo CD sends URLs and patterns alike through Go's URL parser and printer. That escapes some
//! wildcards and refuses others, which decides what a pattern can match.

use std::fmt::Write;

/// The normal form; empty, as in Argo CD, if `url` does not parse.
pub fn normalize(url: &str) -> String {
    let mut url = url.trim().to_lowercase();
    let scp_like = url.split_once('@').is_some_and(|(user, rest)| {
        !user.contains(['/', ':']) && !rest.is_empty() && !rest.contains('@')
    });
    if scp_like {
        url = format!("ssh://{}", url.replacen(':', "/", 1));
    }
    let printed = reprint(url.strip_suffix(".git").unwrap_or(&url)).unwrap_or_default();
    printed.strip_prefix("ssh://").unwrap_or(&printed).to_owned()
}

fn reprint(url: &str) -> Option<String> {
    if url.contains(|c: char| c.is_ascii_control()) {
        return None;
    }
    let (url, tail) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    let (scheme, rest) = match url.split_once(':').filter(|(scheme, _)| !scheme.contains('/')) {
        Some((scheme, _)) if !is_scheme(scheme) => return None,
        Some((_, rest)) if !rest.starts_with('/') => return Some(format!("{url}{tail}")),
        Some((scheme, _)) => url.split_at(scheme.len() + 1),
        None => ("", url),
    };
    let Some(rest) = rest.strip_prefix("//") else {
        return Some(format!("{scheme}{}{tail}", path(rest)?));
    };
    let (authority, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (user, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let port =
        host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or("", |(_, port)| port);
    let valid = consists_of(user, "!$&'()*+,;=:@%")
        && consists_of(&host.replace(|c: char| !c.is_ascii(), ""), "!$&'()*+,;=:[]<>\"")
        && port.chars().all(|c| c.is_ascii_digit());
    valid.then_some(format!("{scheme}//{}{host}{}{tail}", escape(user, "$&+,;=:@%"), path(rest)?))
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

fn is_kept(c: char, others: &str) -> bool {
    c.is_ascii_alphanumeric() || "-_.~".contains(c) || others.contains(c)
}

fn consists_of(text: &str, others: &str) -> bool {
    text.chars().all(|c| is_kept(c, others))
}

/// One character that needs escaping makes Go escape the whole path, wildcards included.
fn path(text: &str) -> Option<String> {
    let is_escape =
        |rest: &str| rest.get(..2).is_some_and(|hex| hex.chars().all(|c| c.is_ascii_hexdigit()));
    text.split('%').skip(1).all(is_escape).then(|| match consists_of(text, "/!$&'()*+,;=:@[]%") {
        true => text.to_owned(),
        false => escape(text, "/$&+,;=:@%"),
    })
}

fn escape(text: &str, kept: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        if is_kept(byte.into(), kept) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
    }
    escaped
}
