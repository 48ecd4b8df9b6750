//! What a plain scalar means to kubectl and Helm, and which strings are safe to write plain.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use granit_parser::Tag;
use serde_json::Number;

use super::Value;
use crate::base::Diagnostic;

/// The value of a plain scalar, or `None` for an infinity or NaN, which JSON cannot hold.
pub fn resolve(text: &str) -> Option<Value> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::from(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::from(false)
        }
        ".nan" | ".NaN" | ".NAN" => return None,
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => return None,
        _ => number(text).map_or_else(|| Value::Str(text.into()), Value::from),
    })
}

/// What Helm and kubectl make of a scalar whose tag is none of JSON's types: text.
pub fn under_other_tag(text: &str, tag: &Tag) -> Result<Value, Diagnostic> {
    if tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() != Some("binary") {
        return Ok(Value::Str(text.into()));
    }
    let bytes = base64(text).ok_or_else(|| {
        Diagnostic::error("this `!!binary` value is not base64").hint("remove the tag")
    })?;
    Ok(Value::Str(String::from_utf8_lossy(&bytes).into()))
}

/// Go's decoder skips line breaks and does not mind stray bits at the end.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    LENIENT.decode(text.replace(['\n', '\r'], "")).ok()
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Number> {
    match text.as_bytes().first()? {
        b'0'..=b'9' | b'+' | b'-' => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits))
        }
        // After a leading dot, Go takes an underscore only between two digits.
        b'.' => {
            let digit = |c: char| c.is_ascii_digit();
            let between =
                |(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit);
            text.match_indices('_').all(between).then(|| float(&text.replace('_', "")))?
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<Number> {
    let body = unsigned(text);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &body[2..]),
        [b'0', b'o' | b'O', ..] => (8, &body[2..]),
        [b'0', b'b' | b'B', ..] => (2, &body[2..]),
        [b'0', ..] => (8, body),
        _ => (10, body),
    };
    if !digits.chars().all(|c| c.is_digit(radix)) {
        return None;
    }
    let size = i128::from_str_radix(digits, radix).ok()?;
    Number::from_i128(if text.starts_with('-') { -size } else { size })
}

fn float(text: &str) -> Option<Number> {
    // Rust would also take `inf` and `nan`.
    if !text.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c)) {
        return None;
    }
    let value: f64 = text.parse().ok()?;
    // Helm and kubectl convert to JSON, where `1e3` and `1.0` become integers.
    if value.fract() == 0.0 && value.abs() < 2f64.powi(53) {
        return Some((value as i64).into());
    }
    Number::from_f64(value)
}

/// A number in a form that YAML 1.1 and 1.2 both read: 1.1 needs the point and the exponent's sign.
pub fn write_number(number: &Number) -> String {
    match number.as_f64().filter(|_| number.is_f64()) {
        None => number.to_string(),
        Some(value) if value == 0.0 || (1e-6..1e16).contains(&value.abs()) => {
            format!("{value}{}", if value.fract() == 0.0 { ".0" } else { "" })
        }
        Some(value) => {
            let text = format!("{value:e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            let point = if digits.contains('.') { "" } else { ".0" };
            format!(
                "{digits}{point}e{}{exponent}",
                if exponent.starts_with('-') { "" } else { "+" }
            )
        }
    }
}

/// Whether every YAML 1.1 and 1.2 reader takes `text`, unquoted, for this same string.
///
/// Committed bytes depend on the answer, so it must never change for a string.
pub fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let bytes = text.as_bytes();
    let starts_well = match bytes {
        [b'a'..=b'z' | b'A'..=b'Z' | b'/', ..] => {
            bytes.len() > 5 || !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
        }
        // Text that starts with a digit is safe if it has a character that no number, date or time
        // has, as `100m` and `10.0.0.0/16` do.
        [b'0'..=b'9', ..] => bytes.iter().any(|byte| {
            *byte == b'/'
                || byte.is_ascii_alphabetic()
                    && !b"abcdefoptxz".contains(&byte.to_ascii_lowercase())
        }),
        [b'-', b'-', next, ..] | [b'-', next, ..] => next.is_ascii_alphabetic(),
        _ => false,
    };
    let is_safe = |(at, byte): (usize, &u8)| match byte {
        b':' => !matches!(bytes.get(at + 1), None | Some(b' ')),
        b' ' => !matches!(bytes.get(at + 1), None | Some(b'#')),
        b'{' => bytes.get(at + 1) != Some(&b'{'),
        _ => byte.is_ascii_graphic(),
    };
    starts_well && bytes.iter().enumerate().all(is_safe)
}

/// Whether a character can stand in a file as itself. YAML 1.1 breaks lines at U+0085, U+2028
/// and U+2029, and our hole markers must not appear in data.
pub fn is_printable(c: char) -> bool {
    use super::hole::{CLOSE, OPEN};
    !c.is_control()
        && !matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' | OPEN | CLOSE
        )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::Node;

    #[test]
    fn reads_plain_scalars_as_kubernetes_does() {
        for (plain, json) in [
            ("0440", "288"),
            ("089", "89"),
            ("-0x1F", "-31"),
            ("1__0", "10"),
            ("12e03", "12000"),
            ("-.5", "-0.5"),
            ("on", "true"),
            ("oN", "\"oN\""),
            ("1e400", "\"1e400\""),
            ("1:30", "\"1:30\""),
            ("+-1", "\"+-1\""),
            ("0x-1", "\"0x-1\""),
            ("-inf", "\"-inf\""),
        ] {
            assert_eq!(Node::from(resolve(plain).unwrap()).json(), json, "{plain}");
        }
        assert!(resolve("-.inf").is_none());
    }

    #[test]
    fn quotes_what_any_reader_could_retype() {
        for text in
            ["yEs", "1:30", "2024-01-01", "0o17", "1_000", "=", "<<", "-", "---", "a: b", ""]
        {
            assert!(!is_plain(text), "{text}");
        }
        for text in ["100m", "1Gi", "--flag=a", "/healthz", "https://a/b#c", "yesterday"] {
            assert!(is_plain(text), "{text}");
        }
    }
}
