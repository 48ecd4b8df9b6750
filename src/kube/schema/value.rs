//! What a schema says of one value, whatever is around it.

use regex::Regex;

use super::{Bounds, Schema, Shape, go_regex, needs};
use crate::base::words;
use crate::kube::names;
use crate::yaml::{Node, Value};

/// Whether `node` is a whole number of that many bits and a sign. Through JSON, 2.0 becomes 2.
fn fits(node: &Node, bits: i32) -> bool {
    let number = node.as_number().and_then(|number| number.as_f64());
    number.is_some_and(|number| {
        number.fract() == 0.0 && (-(2f64.powi(bits))..2f64.powi(bits)).contains(&number)
    })
}

impl Schema {
    /// What the map `node` must have and does not: each a list of paths, any one of which would do.
    pub fn lacking(&self, node: &Node) -> Vec<Vec<&str>> {
        let of_resource = ["apiVersion", "kind"].into_iter().filter(|_| self.resource);
        let mut lacking: Vec<Vec<&str>> = Vec::new();
        for key in self.required.iter().map(String::as_str).chain(of_resource) {
            if node.get(key).is_none_or(|value| !self.custom && needs::is_unset(value)) {
                lacking.push(vec![key]);
            }
        }
        let unmet = self.needs.iter().filter(|need| need.is_unmet(node));
        lacking.extend(unmet.map(|need| need.any_of.to_vec()));
        lacking
    }

    /// What tells `item` from the others of this list, if server-side apply tells them apart.
    pub fn identity(&self, item: &Node) -> Option<Vec<Option<String>>> {
        if self.is_set {
            return (!item.is_null()).then(|| vec![Some(item.json())]);
        }
        item.get(self.list_keys.first()?)?;
        // TCP is the default, so saying it makes no difference.
        let part = |key: &String| {
            item.get(key)
                .filter(|value| key != "protocol" || value.as_str() != Some("TCP"))
                .map(Node::json)
        };
        Some(self.list_keys.iter().map(part).collect())
    }
}

impl Shape {
    /// The server takes such a number, and wraps it around.
    pub fn overflows(self, node: &Node) -> bool {
        self == Self::Int32 && !fits(node, 31)
    }

    /// What `node` should have been, and a hint, if it has the wrong type.
    pub fn refuses(self, node: &Node) -> Option<(&'static str, &'static str)> {
        let is_string = matches!(node.value, Value::Str(_) | Value::Hole(_));
        let is_int64 = fits(node, 63) || node.as_number().is_some_and(|number| number.is_i64());
        let unquote = "write a whole number, without quotes; a token in quotes gives a string";
        let (accepted, wanted, hint) = match self {
            Self::Any => return None,
            Self::Object => (node.is_map(), "an object", "write `key: value` lines below it"),
            Self::Array => (node.is_list(), "a list", "start each item with `- `"),
            Self::String => (is_string, "a string", "put the value, or its token, in quotes"),
            Self::Boolean => {
                (node.as_bool().is_some(), "a boolean", "write true or false, without quotes")
            }
            Self::Number => {
                (node.as_number().is_some(), "a number", "write a number, without quotes")
            }
            Self::Int32OrString if is_int64 => {
                (fits(node, 31), "a 32-bit integer", "write a smaller number")
            }
            Self::Int32 | Self::Int64 => (is_int64, "an integer", unquote),
            Self::IntOrString | Self::Int32OrString => (
                is_string || is_int64,
                "an integer or a string",
                "write, for example, 80 or \"25%\"",
            ),
            Self::Quantity => {
                let is_quantity =
                    node.as_str().map_or(is_string, |text| names::quantity(text.trim()).is_some());
                (
                    is_quantity || node.as_number().is_some(),
                    "a quantity",
                    "write, for example, 2, 500m or 1Gi",
                )
            }
        };
        (!accepted).then_some((wanted, hint))
    }
}

impl Bounds {
    /// What `node` should have been, if it is out of bounds.
    pub fn refuses(&self, node: &Node) -> Option<String> {
        if !self.allowed.is_empty() && !self.allowed.contains(node) {
            return Some(format!(
                "one of {}",
                words::some(&self.allowed.iter().map(Node::json).collect::<Vec<_>>(), 12)
            ));
        }
        if let Some(number) = node.as_number().and_then(|number| number.as_f64()) {
            return self.refuses_number(number);
        }
        if let Some(text) = node.as_str() {
            if let Some(pattern) = &self.pattern
                && self.regex().is_some_and(|regex| !regex.is_match(text))
            {
                return Some(format!("a match of `{pattern}`"));
            }
            if let Some(format) = self.format.filter(|format| (format.accepts)(text) == Some(false))
            {
                return Some(format.wanted.to_owned());
            }
        }
        let (size, unit) = match node.as_str() {
            Some(text) => (text.chars().count() as u64, "character"),
            None => ((node.items().len() + node.entries().len()) as u64, "item"),
        };
        let low = self.min_size.filter(|least| size < *least).map(|least| ("least", least));
        let bound = low.or(self.max_size.filter(|most| size > *most).map(|most| ("most", most)));
        bound.map(|(side, bound)| format!("at {side} {} long", words::count(bound as usize, unit)))
    }

    /// Whether the server might refuse `text` although [`Self::refuses`] accepts it.
    pub fn is_unsure_of(&self, text: &str) -> bool {
        self.pattern.is_some() && self.regex().is_none()
            || self.format.is_some_and(|format| (format.accepts)(text).is_none())
    }

    fn regex(&self) -> Option<&Regex> {
        let pattern = self.pattern.as_ref()?;
        self.regex.get_or_init(|| go_regex::compile(pattern)).as_ref()
    }

    fn refuses_number(&self, number: f64) -> Option<String> {
        match (self.minimum, self.maximum) {
            (Some((least, true)), _) if number <= least => Some(format!("above {least}")),
            (Some((least, false)), _) if number < least => Some(format!("at least {least}")),
            (_, Some((most, true))) if number >= most => Some(format!("below {most}")),
            (_, Some((most, false))) if number > most => Some(format!("at most {most}")),
            _ => self
                .multiple_of
                .filter(|factor| !is_multiple(number, *factor))
                .map(|factor| format!("a multiple of {factor}")),
        }
    }
}

fn is_multiple(number: f64, factor: f64) -> bool {
    // For a whole number, the server cuts the factor down to a whole one.
    if number.fract() == 0.0 && factor >= 1.0 {
        return number % factor.trunc() == 0.0 || number.abs() > 2f64.powi(53);
    }
    let times = number / factor;
    (times - times.round()).abs() <= times.abs() * 2e-9
}
