//! Wording that messages and reports share.

use std::borrow::Cow;

/// The one of `known` that `found` is most likely a misspelling of.
pub fn nearest<S: AsRef<str>>(found: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let fold = |word: &str| word.to_lowercase().replace(['_', '-'], "");
    let wanted = fold(found);
    let allowed = (wanted.len() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|name| name.as_ref() != found)
        .map(|name| (fold(name.as_ref()), name))
        .filter(|(folded, _)| folded.len().abs_diff(wanted.len()) <= allowed)
        .map(|(folded, name)| (strsim::osa_distance(&wanted, &folded), name))
        .filter(|(distance, _)| *distance <= allowed && *distance < wanted.len().max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// Whether `found` differs from `name` only by case, by `-` and `_`, or by one letter that is
/// missing, added, changed or swapped. Names that differ in a digit, such as `wave-1` and `wave-2`,
/// are both taken to be meant, and so are names of one or two letters.
pub fn is_one_slip(found: &str, name: &str) -> bool {
    if found == name || found.len().abs_diff(name.len()) > 4 {
        return false;
    }
    let [found, name] = [found, name].map(|word| word.to_lowercase().replace(['_', '-'], ""));
    let digits = |word: &str| word.matches(|c: char| c.is_ascii_digit()).collect::<String>();
    found == name
        || name.len() > 2
            && found.len().abs_diff(name.len()) <= 1
            && strsim::osa_distance(&found, &name) == 1
            && digits(&found) == digits(&name)
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b, c and 7 more".
pub fn some<S: AsRef<str>>(names: &[S], most: usize) -> String {
    let shown: Vec<&str> = names.iter().take(most).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Cuts `text` to `most` characters, and says so.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((cut, _)) => format!("{}… ({} bytes)", &text[..cut], text.len()).into(),
        None => text.into(),
    }
}

/// Keeps users' text on its line and out of the terminal's control.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hidden =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(hidden) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        if hidden(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// Replaces `word` where no letter or digit touches it, so that `r1` is not found in `r10`.
pub fn replace_word(text: &str, word: &str, with: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            result.push_str(&text[done..start]);
            result.push_str(with);
            done = end;
        }
    }
    result + &text[done..]
}
