//! Walks an object beside its schema.

use std::collections::HashMap;
use std::fmt::Write;

use super::{Bounds, Schema, SchemaId, Schemas, Shape, Text, Values, built_in};
use crate::diagnostic::mask::MASK;
use crate::diagnostic::{Diagnostic, Diagnostics, Span, words};
use crate::kube::secrets::Secrecy;
use crate::kube::{Object, names};
use crate::yaml::{Entry, Node, Value};

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub struct Checker<'a> {
    object: &'a Object,
    values: Values,
    path: Vec<Step<'a>>,
    /// The hint for an unknown field that resembles no known one.
    escape: &'static str,
    pub faults: Diagnostics,
}

/// A value, with what it must be and how it may be reported.
#[derive(Clone, Copy)]
struct Place<'a, 's> {
    node: &'a Node,
    /// The key that holds it, which is where a missing field is missed.
    holder: &'a Span,
    schemas: &'s Schemas,
    id: SchemaId,
    secrecy: Secrecy,
}

impl<'s> Place<'_, 's> {
    fn schema(&self) -> &'s Schema {
        &self.schemas.0[self.id]
    }
}

impl<'a> Checker<'a> {
    pub fn new(object: &'a Object, values: Values) -> Self {
        Self {
            object,
            values,
            path: Vec::new(),
            escape: "remove it",
            faults: Diagnostics::default(),
        }
    }

    fn root<'s>(&self, schemas: &'s Schemas) -> Place<'a, 's> {
        Place {
            node: &self.object.node,
            holder: self.object.span_of("kind"),
            schemas,
            id: 0,
            secrecy: Secrecy::Public,
        }
    }

    pub fn object(&mut self, schemas: &Schemas, escape: &'static str) {
        self.escape = escape;
        self.names();
        self.value(self.root(schemas));
    }

    pub fn metadata_alone(&mut self) {
        self.object(
            &Schemas(vec![Schema {
                shape: Shape::Object,
                open: true,
                resource: true,
                ..Schema::default()
            }]),
            self.escape,
        );
    }

    fn names(&mut self) {
        let id = &self.object.id;
        for (key, text, name) in
            [("name", Text::of_name(id), &id.name), ("namespace", Text::Label, &id.namespace)]
        {
            if !name.is_empty() && !text.accepts(name) {
                let (wanted, hint) = text.describe();
                let message =
                    format!("`metadata.{key}` of a {} must be {wanted}, found {name:?}", id.kind);
                self.faults.push(
                    Diagnostic::error(message)
                        .at(self.object.span_of(&format!("metadata.{key}")))
                        .hint(hint),
                );
            }
        }
    }

    fn path(&self) -> String {
        let mut path = String::new();
        for step in &self.path {
            let _ = match step {
                Step::Key(key) => write!(path, "{}{key}", if path.is_empty() { "" } else { "." }),
                Step::Index(index) => write!(path, "[{index}]"),
            };
        }
        path
    }

    fn error(&self, span: &Span, problem: String) -> Diagnostic {
        Diagnostic::error(format!("{problem} in {}", self.object.id)).at(span)
    }

    fn is_hidden(&self, place: Place) -> bool {
        // In a Secret, a value under a misspelt `data` is as secret as any.
        let in_secret = self.object.id.is("", "Secret")
            && !matches!(self.path.first(), Some(Step::Key("metadata")));
        self.values == Values::Hidden || in_secret || place.secrecy.hides(place.node)
    }

    fn expected(&self, place: Place, wanted: &str, hint: &str) -> Diagnostic {
        let found = if self.is_hidden(place) {
            place.node.type_name().to_owned()
        } else {
            place.node.describe()
        };
        self.error(&place.node.span, format!("`{}` must be {wanted}, found {found}", self.path()))
            .hint(hint)
    }

    fn value(&mut self, place: Place<'a, '_>) {
        let (node, schema) = (place.node, place.schema());
        // A deferred value is checked when it is known. So is the text of a string that has one.
        if node.is_null() && !schema.refuses_null || node.as_hole().is_some_and(|hole| hole.bare) {
            return;
        }
        if let Some((wanted, hint)) = schema.shape.refuses(node) {
            return self.faults.push(self.expected(place, wanted, hint));
        }
        if let Some(text) =
            schema.text.filter(|text| node.as_str().is_some_and(|own| !text.accepts(own)))
        {
            let (wanted, hint) = text.describe();
            self.faults.push(self.expected(place, wanted, &hint));
        }
        if let Some(bounds) = schema.bounds.as_ref().filter(|_| node.as_hole().is_none())
            && let Some(wanted) = bounds.refuses(node)
        {
            let error = self.expected(place, &wanted, "the CRD sets this rule");
            let found = node.as_str().filter(|_| !self.is_hidden(place)).unwrap_or("");
            self.faults.push(error.suggest(found, bounds.allowed.iter().filter_map(Node::as_str)));
        }
        match schema.shape {
            Shape::Object => self.map(place),
            Shape::Array => self.list(place),
            _ => {}
        }
    }

    fn list(&mut self, place: Place<'a, '_>) {
        let schema = place.schema();
        let mut seen = HashMap::new();
        for (index, item) in place.node.items().iter().enumerate() {
            self.path.push(Step::Index(index));
            if let Some(id) = schema.elements {
                self.value(Place { node: item, holder: &item.span, id, ..place });
            }
            if schema.list_keys.first().is_some_and(|key| item.get(key).is_some()) {
                let key = |key: &String| {
                    item.get(key)
                        .filter(|value| value.as_str() != Some("TCP") || key != "protocol")
                        .map(Node::json)
                };
                if let Some(first) =
                    seen.insert(schema.list_keys.iter().map(key).collect::<Vec<_>>(), item)
                {
                    let problem = format!(
                        "`{}` repeats an earlier item's `{}`",
                        self.path(),
                        schema.list_keys.join("` and `")
                    );
                    let error =
                        self.error(&item.span, problem).also(&first.span, "the earlier item");
                    self.faults
                        .push(error.hint("remove one: server-side apply refuses duplicates"));
                }
            }
            self.path.pop();
        }
    }

    fn map(&mut self, place: Place<'a, '_>) {
        let (node, schema) = (place.node, place.schema());
        let mut misspelt = Vec::new();
        for entry in node.entries().iter().filter(|entry| entry.key_hole.is_none()) {
            let known = schema.properties.get(&*entry.key).copied();
            // Any other key could have come with a deferred value.
            let is_shown = known.is_some() || self.values == Values::Shown;
            self.path.push(Step::Key(if is_shown { &entry.key } else { MASK }));
            let secrecy = place.secrecy.under(node, &entry.key);
            let child = |schemas, id| Place {
                node: &entry.value,
                holder: &entry.key_span,
                schemas,
                id,
                secrecy,
            };
            match (&*entry.key, known.or(schema.elements)) {
                ("metadata", _) if schema.resource => self.value(child(built_in::metadata(), 0)),
                ("apiVersion" | "kind", _) if schema.resource => {}
                (_, Some(id)) => {
                    self.key(entry, schema.key_text);
                    self.value(child(place.schemas, id));
                }
                _ if schema.open => {}
                _ => misspelt.extend(self.unknown(entry, schema)),
            }
            self.path.pop();
        }
        // The server drops `status` from what is applied, and a deferred key could be any.
        if matches!(self.path.first(), Some(Step::Key("status")))
            || node.entries().iter().any(|entry| entry.key_hole.is_some())
        {
            return;
        }
        for key in schema
            .required
            .iter()
            .filter(|key| node.get(key).is_none_or(Node::is_null) && !misspelt.contains(key))
        {
            let dot = if self.path.is_empty() { "" } else { "." };
            let error = self.error(
                place.holder,
                format!("the required field `{}{dot}{key}` is missing", self.path()),
            );
            self.faults.push(error.hint(format!("add `{key}`")));
        }
    }

    fn key(&mut self, entry: &Entry, text: Option<Text>) {
        if let Some(text) = text.filter(|text| !text.accepts(&entry.key)) {
            let (wanted, hint) = text.describe();
            self.faults.push(
                self.error(&entry.key_span, format!("`{}` is not {wanted}", self.path()))
                    .hint(hint),
            );
        }
    }

    /// Reports an unknown field, and returns the known one that it most likely misspells.
    fn unknown<'s>(&mut self, entry: &Entry, schema: &'s Schema) -> Option<&'s String> {
        let mut known: Vec<&String> = schema.properties.keys().collect();
        known.sort();
        let near = words::nearest(&entry.key, known);
        let hint = near
            .map_or(format!("check its spelling and indentation; {}", self.escape), |near| {
                format!("did you mean `{near}`?")
            });
        self.faults.push(
            self.error(&entry.key_span, format!("unknown field `{}`", self.path())).hint(hint),
        );
        near
    }
}

impl Shape {
    /// What `node` should have been, and a hint, if it has the wrong type.
    fn refuses(self, node: &Node) -> Option<(&'static str, &'static str)> {
        let is_string = matches!(node.value, Value::Str(_) | Value::Hole(_));
        // On its way through JSON, 2.0 becomes 2.
        let whole = node
            .as_number()
            .and_then(|number| number.as_f64())
            .filter(|number| number.fract() == 0.0);
        let fits = |bits: i32| {
            whole.is_some_and(|number| (-(2f64.powi(bits))..2f64.powi(bits)).contains(&number))
        };
        let is_int64 = fits(63) || node.as_number().is_some_and(|number| number.is_i64());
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
            Self::Int32 if is_int64 => (fits(31), "a 32-bit integer", "write a smaller number"),
            Self::Int32 | Self::Int64 => (is_int64, "an integer", unquote),
            Self::IntOrString => (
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
    fn refuses(&self, node: &Node) -> Option<String> {
        if !self.allowed.is_empty() && !self.allowed.contains(node) {
            return Some(format!(
                "one of {}",
                words::some(&self.allowed.iter().map(Node::json).collect::<Vec<_>>(), 12)
            ));
        }
        if let Some(number) = node.as_number().and_then(|number| number.as_f64()) {
            let low =
                self.minimum.filter(|(least, open)| number < *least || *open && number == *least);
            let high =
                self.maximum.filter(|(most, open)| number > *most || *open && number == *most);
            let low = low.map(|(least, open)| {
                format!("{} {least}", if open { "above" } else { "at least" })
            });
            return low.or(high
                .map(|(most, open)| format!("{} {most}", if open { "below" } else { "at most" })));
        }
        if let Some((text, pattern)) = node.as_str().zip(self.pattern.as_ref())
            && self
                .regex
                .get_or_init(|| regex::Regex::new(pattern).ok())
                .as_ref()
                .is_some_and(|regex| !regex.is_match(text))
        {
            return Some(format!("a match of `{pattern}`"));
        }
        let (size, unit) = match node.as_str() {
            Some(text) => (text.chars().count() as u64, "character"),
            None => ((node.items().len() + node.entries().len()) as u64, "item"),
        };
        let low = self.min_size.filter(|least| size < *least).map(|least| ("least", least));
        let bound = low.or(self.max_size.filter(|most| size > *most).map(|most| ("most", most)));
        bound.map(|(side, bound)| format!("at {side} {} long", words::count(bound as usize, unit)))
    }
}
