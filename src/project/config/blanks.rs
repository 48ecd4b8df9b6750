//! Refuses a key of the config that was left blank where that would change the result.
//!
//! YAML reads `KEY:` and `KEY: #ff8800` as null. A null switches a token off and replaces whatever
//! a lower layer has, and either can delete objects. So only a null that is written out counts.

use crate::base::{Diagnostic, Diagnostics};
use crate::yaml::{Entry, Node};

/// Why a blank value may not stand at a key.
pub enum Harm {
    SwitchesOff,
    Replaces,
}

pub fn error(entry: &Entry, harm: Harm) -> Diagnostic {
    let meaning = match harm {
        Harm::SwitchesOff => "to switch the token off, which prunes the objects that use it",
        Harm::Replaces => "to take away what a lower layer sets",
    };
    let hint = match starts_with_hash(entry) {
        true => "`#` starts a comment: put the value in quotes".to_owned(),
        false => format!("give it a value, or remove the key; write `null` {meaning}"),
    };
    Diagnostic::error(format!("`{}` is left blank", entry.key)).at(&entry.key_span).hint(hint)
}

/// Whether the value was meant to be a word such as `#alerts`, which YAML takes for a comment.
pub fn starts_with_hash(entry: &Entry) -> bool {
    let Some(source) = entry.key_span.source() else { return false };
    let after_key = source.text[entry.key_span.range().end..].trim_start_matches([':', ' ']);
    after_key.strip_prefix('#').is_some_and(|word| word.starts_with(char::is_alphanumeric))
}

/// Refuses each blank key of `layer` under which the layers `below` have a value.
pub fn refuse_replacing(layer: &Node, below: &Node, faults: &mut Diagnostics) {
    walk(layer, below, &mut Vec::new(), faults);
}

fn walk<'a>(layer: &'a Node, below: &Node, path: &mut Vec<&'a str>, faults: &mut Diagnostics) {
    // Skip Helm values, where a blank means what it means to Helm. Blank tokens are refused
    // elsewhere.
    if matches!(path[..], ["helmsynth", "releases", _, "values"] | ["helmsynth", "tokens"]) {
        return;
    }
    let lower = below.index();
    for entry in layer.entries() {
        let Some(below) = lower.get(&*entry.key).filter(|value| !value.is_null()) else { continue };
        if entry.value.is_blank() {
            faults.push(error(entry, Harm::Replaces));
        }
        if entry.value.is_map() {
            path.push(&entry.key);
            walk(&entry.value, below, path, faults);
            path.pop();
        }
    }
}

/// The error for a blank Helm value that is followed by a colour, such as `#ff8800`. Any other
/// comment there is ordinary, as in `resources: #todo`.
pub fn value_taken_for_comment(entry: &Entry) -> Option<Diagnostic> {
    let after_key = entry.key_span.source()?.text.get(entry.key_span.range().end..)?;
    let comment =
        after_key.lines().next()?.trim_start_matches([':', ' ']).strip_prefix('#')?.trim_end();
    let is_colour =
        [3, 6, 8].contains(&comment.len()) && comment.chars().all(|c| c.is_ascii_hexdigit());
    is_colour.then(|| error(entry, Harm::Replaces))
}
