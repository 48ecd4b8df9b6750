//! Secrets inside free text: a connection string, a command line, a config file, a message.

use std::ops::Range;

use super::names::is_secret_name;
use super::redacted::MASK;
use super::urls;
use crate::redact::forms;

/// The parts of `text` that look like a credential.
pub fn secret_ranges(text: &str) -> Vec<Range<usize>> {
    let mut found = urls::credentials(text, true);
    found.extend(forms::ranges(text));
    let mut done = 0;
    for (at, separator) in text.match_indices([':', '=', ' ', '\t']) {
        let separator = if separator == "\t" { " " } else { separator };
        if let Some(value) = (at >= done).then(|| value_after(text, at, separator)).flatten() {
            done = value.end;
            found.push(value);
        }
    }
    for (at, mark) in text.match_indices("PRIVATE KEY-----") {
        let line = text[..at].rsplit('\n').next().unwrap_or("");
        if line.contains("-----BEGIN") {
            let start = at + mark.len();
            found.push(start..text[start..].find("-----END").map_or(text.len(), |end| start + end));
        }
    }
    found
}

/// Like [`secret_ranges`], inside the double quotes of `text` only.
pub fn quoted_secret_ranges(text: &str) -> Vec<Range<usize>> {
    let Some((start, end)) = text.find('"').zip(text.rfind('"')).filter(|(start, end)| start < end)
    else {
        return Vec::new();
    };
    let inside = secret_ranges(&text[start + 1..end]).into_iter();
    inside.map(|range| range.start + start + 1..range.end + start + 1).collect()
}

/// The value, if the `separator` at `at` follows a credential's name: `password=X`, `--password X`,
/// `Bearer X`, `"password": "X"`, `{password: X}`, or a line `password: X` or `HTTP_Passwd X`.
fn value_after(text: &str, at: usize, separator: &str) -> Option<Range<usize>> {
    let mut before = &text[..at];
    if separator == "=" {
        before = before.trim_end_matches(' ');
    }
    let unquoted = before.strip_suffix(['"', '\'']).map(|rest| rest.trim_end_matches('\\'));
    let before = unquoted.unwrap_or(before);
    let lead = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.-".contains(c));
    let key = &before[lead.len()..];
    let is_directive = || {
        let value = text[at..].split('\n').next().unwrap_or("").trim();
        let before_key = lead.trim_end_matches([' ', '\t']);
        (before_key.is_empty() || before_key.ends_with('\n'))
            && (value.starts_with('"')
                || !value.contains([' ', '\t']) && !value.starts_with(['=', ':']))
    };
    let is_secret = match separator {
        " " => key == "Bearer" || is_secret_name(key) && (key.starts_with("--") || is_directive()),
        _ => is_secret_name(key),
    };
    if !is_secret {
        return None;
    }
    let rest = text[at + 1..].trim_start_matches([' ', '\t']);
    let start = text.len() - rest.len();
    let line = rest.split('\n').next().unwrap_or(rest);
    let indented = lead.trim_end_matches([' ', '\t', '-', '"', '\'']);
    // In a file, the value of a line may hold spaces. In prose, `token: …` is no assignment.
    let is_whole_line =
        start > at + 1 && separator != " " && (indented.is_empty() || indented.ends_with('\n'));
    let quote = ["\"", "'", "\\\""].into_iter().find(|quote| line.starts_with(quote));
    let value = match quote {
        Some(quote) => {
            let inside = &line[quote.len()..];
            let mut ends = inside.match_indices(quote).map(|(end, _)| end);
            let end = ends.find(|end| !inside[..*end].ends_with('\\')).unwrap_or(inside.len());
            start + quote.len()..start + quote.len() + end
        }
        None if is_whole_line => start..start + line.len(),
        None if separator == ":" && start > at + 1 && lead.trim_end().ends_with(['{', ',']) => {
            start..start + line.find([',', '}']).unwrap_or(line.len())
        }
        None if separator == ":" && unquoted.is_none() => return None,
        None => start..start + line.find([' ', '\t', ';', '&', '"']).unwrap_or(line.len()),
    };
    let shown = &text[value.clone()];
    let is_reference = ["$(", "${", "{{"].iter().any(|open| shown.starts_with(open))
        && shown.ends_with([')', '}']);
    let is_next_flag = separator == " " && shown.starts_with('-');
    let is_harmless = ["", "true", "false", "null", "{", "["].contains(&shown);
    (!is_reference && !is_next_flag && !is_harmless).then_some(value)
}

/// Masks `ranges` of `text`, and moves each of `offsets` to where its byte is in the result.
pub fn cover(text: &str, mut ranges: Vec<Range<usize>>, offsets: &mut [usize]) -> String {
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
            ("postgres://me:12/pw@db", "postgres://***@db"),
            ("Server=db;Password=pw;x=1", "Server=db;Password=***;x=1"),
            ("run --api-key abc --token --debug", "run --api-key *** --token --debug"),
            ("a: 1\nb:\n  secret: p w\n", "a: 1\nb:\n  secret: ***\n"),
            ("[db]\npassword = p w\n", "[db]\npassword = ***\n"),
            (r#"{"a":1,"token":"p\"w"}"#, r#"{"a":1,"token":"***"}"#),
            ("-----BEGIN PRIVATE KEY-----\nab\n-----END", "-----BEGIN PRIVATE KEY-----***-----END"),
            ("--password=$(PASSWORD) --use-token=true", "--password=$(PASSWORD) --use-token=true"),
            ("arn:aws:secretsmanager:eu:1:secret:db", "arn:aws:secretsmanager:eu:1:secret:db"),
            ("--tls-secret=web --token-file=/a", "--tls-secret=web --token-file=/a"),
            ("ssh://git@host:22/r", "ssh://git@host:22/r"),
            ("oci://host:5000/image@sha256:ab", "oci://host:5000/image@sha256:ab"),
        ] {
            assert_eq!(super::cover(text, super::secret_ranges(text), &mut []), masked);
        }
    }
}
