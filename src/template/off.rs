//! Stand-ins for off tokens, in a template that is rendered only for its ids.

use std::fmt;
use std::sync::Arc;

use minijinja::Value as Jinja;
use minijinja::value::Object;

use super::code;
use crate::yaml::hole;

/// An off token: false, empty, and still a hole when printed, so that it is caught in an id.
#[derive(Debug)]
pub struct Off(String);

impl Off {
    pub fn named(name: &str) -> Jinja {
        Jinja::from_object(Self(name.to_owned()))
    }

    pub fn is(value: &Jinja) -> bool {
        value.downcast_object_ref::<Self>().is_some()
    }
}

impl Object for Off {
    fn get_value(self: &Arc<Self>, _: &Jinja) -> Option<Jinja> {
        Some(Jinja::from_dyn_object(self.clone()))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&hole::marker(&self.0))
    }
}

/// No one value is both an empty map and the number 0, so a template that fails with one
/// stand-in is tried with the next.
pub const STAND_INS: [fn(&str) -> Jinja; 3] = [Off::named, |_| Jinja::from(0), |_| Jinja::from("")];

/// A name of the same length that is [`Off`] whatever the stand-in.
pub fn alias(token: &str) -> String {
    format!("_{}", &token[1..])
}

/// For a `{{ … }}` that computes a value from an `off` token, a tag as long that prints a hole.
///
/// Computed from a stand-in, the value could fail, or make up the id of some other object.
pub fn as_hole(tag: &str, off: &[String]) -> Option<String> {
    let inner = tag.strip_prefix("{{")?.strip_suffix("}}")?;
    let code = inner.trim_matches(['-', '+']);
    let mentions = code::mentions(code);
    let is_call = |word: &code::Mention| {
        word.after.starts_with('(') && !["and", "or", "not", "if", "else"].contains(&word.path)
    };
    // A macro and `| safe` write YAML, which may hold objects.
    let is_safe = code.split('|').skip(1).any(|filter| filter.trim_start().starts_with("safe"));
    if is_safe || mentions.iter().any(is_call) {
        return None;
    }
    let token = off.iter().find(|token| mentions.iter().any(|word| word.name() == *token))?;
    Some(tag.replacen(code, &format!("{:1$}", alias(token), code.len()), 1))
}
