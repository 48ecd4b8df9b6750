//! Walks an object beside its schema.

use std::fmt::Write;

use foldhash::HashMap;

use super::sender::Sender;
use super::{Leniency, Schema, SchemaId, Schemas, Shape, TextRule, built_in};
use crate::base::{Code, Diagnostic, Diagnostics, Span, words};
use crate::kube::value_display::ValueDisplay;
use crate::kube::{KubeVersion, Object, names, versions};
use crate::yaml::{Entry, Node};

enum PathStep<'a> {
    Key(&'a str),
    Index(usize),
}

/// Walks one object beside its schema, and gathers what does not fit.
pub struct Checker<'a> {
    object: &'a Object,
    values: ValueDisplay<'a>,
    sender: Sender,
    version: KubeVersion,
    path: Vec<PathStep<'a>>,
    /// The hint for an unknown field that resembles no known one.
    escape: &'static str,
    pub faults: Diagnostics,
}

/// A value, with what it must be and how it may be reported.
#[derive(Clone, Copy)]
struct SchemaPlace<'a, 's> {
    node: &'a Node,
    /// The place of the key that holds it. A missing field is reported there.
    holder: &'a Span,
    schemas: &'s Schemas,
    id: SchemaId,
    leniency: Leniency,
}

impl<'s> SchemaPlace<'_, 's> {
    fn schema(&self) -> &'s Schema {
        &self.schemas.0[self.id]
    }
}

impl<'a> Checker<'a> {
    pub fn new(
        object: &'a Object,
        values: ValueDisplay<'a>,
        sender: Sender,
        version: KubeVersion,
    ) -> Self {
        Self {
            object,
            values,
            sender,
            version,
            path: Vec::new(),
            escape: "remove it",
            faults: Diagnostics::default(),
        }
    }

    fn root<'s>(&self, schemas: &'s Schemas) -> SchemaPlace<'a, 's> {
        SchemaPlace {
            node: &self.object.node,
            holder: self.object.span_of("kind"),
            schemas,
            id: 0,
            leniency: Leniency::default(),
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
        for (key, text, name) in [
            ("name", TextRule::of_name(id, self.version), &id.name),
            ("namespace", TextRule::Label, &id.namespace),
        ] {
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
                PathStep::Key(key) => {
                    write!(path, "{}{key}", if path.is_empty() { "" } else { "." })
                }
                PathStep::Index(index) => write!(path, "[{index}]"),
            };
        }
        path
    }

    fn error(&self, span: &Span, problem: String) -> Diagnostic {
        Diagnostic::error(format!("{problem} in {}", self.object.id)).at(span)
    }

    fn is_hidden(&self, place: SchemaPlace) -> bool {
        // In a Secret, a value under a misspelt `data` is as secret as any.
        let in_secret = self.object.id.is("", "Secret")
            && !matches!(self.path.first(), Some(PathStep::Key("metadata")));
        match self.values {
            ValueDisplay::ShownUnless(is_secret) => in_secret || is_secret(self.object, place.node),
            ValueDisplay::Hidden => true,
        }
    }

    fn expected(&self, place: SchemaPlace, wanted: &str, hint: &str) -> Diagnostic {
        let found = if self.is_hidden(place) {
            place.node.type_name().to_owned()
        } else {
            place.node.describe()
        };
        self.error(&place.node.span, format!("`{}` must be {wanted}, found {found}", self.path()))
            .hint(hint)
    }

    /// Reports `fault`. `passes` says that the server accepts the object but stores something else
    /// than was meant. That is an error too, but `helmsynth.allow` can name it.
    fn report(&mut self, fault: Diagnostic, passes: bool) {
        self.faults.push(match passes {
            true => fault.allowable(Code::LenientField).about(&self.object.id),
            false => fault,
        });
    }

    /// Reports a faulty list item. `passes_in_helm_3` says that the result depends on which Helm
    /// deploys it.
    fn report_item(&mut self, fault: Diagnostic, passes_in_helm_3: bool) {
        self.faults.push(match passes_in_helm_3 {
            true => fault.downgraded(Code::LenientField).about(&self.object.id),
            false => fault,
        });
    }

    fn value(&mut self, place: SchemaPlace<'a, '_>) {
        let (node, schema) = (place.node, place.schema());
        let place = SchemaPlace { leniency: place.leniency.and(schema.leniency), ..place };
        // A deferred value is checked when it is known. So is the text of a string that has one.
        if node.as_hole().is_some_and(|hole| hole.bare) {
            return;
        }
        if node.is_null() {
            if schema.refuses_null && !place.leniency.discarded {
                let error = self.error(place.holder, format!("`{}` cannot be null", self.path()));
                self.faults.push(error.hint("give it a value, or leave it out"));
            }
            return;
        }
        if let Some(id) = schema.if_map.filter(|_| node.is_map()) {
            return self.value(SchemaPlace { id, ..place });
        }
        if let Some((wanted, hint)) = schema.shape.refuses(node) {
            let is_zero = schema.shape == Shape::Quantity
                && node.as_str().is_some_and(|text| names::is_bare_unit(text.trim()));
            return self.report(self.expected(place, wanted, hint), is_zero);
        }
        if schema.shape.overflows(node) {
            let hint = "write a smaller number: its readers keep only the lowest 32 bits";
            self.report(self.expected(place, "a 32-bit integer", hint), true);
        }
        // In a built-in kind an empty string is an absent one, unless it has to be parsed.
        let may_be_empty = !schema.custom && schema.text != Some(TextRule::DateTime);
        let text = node.as_str().filter(|text| !(may_be_empty && text.is_empty()));
        if let Some((form, _)) = schema.text.zip(text).filter(|(form, text)| !form.accepts(text)) {
            let (wanted, hint) = form.describe();
            self.report(self.expected(place, wanted, &hint), place.leniency.text);
        }
        if let Some(bounds) =
            schema.bounds.as_ref().filter(|_| node.as_hole().is_none() && !place.leniency.discarded)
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

    fn list(&mut self, place: SchemaPlace<'a, '_>) {
        let schema = place.schema();
        // A CRD's versions are replaced whole, so nothing in their schemas is merged by key.
        let is_merged = !self.object.id.is_crd()
            || matches!(self.path.first(), Some(PathStep::Key("metadata")));
        let is_associative = is_merged && (schema.is_set || !schema.list_keys.is_empty());
        let mut seen = HashMap::default();
        for (index, item) in place.node.items().iter().enumerate() {
            self.path.push(PathStep::Index(index));
            let element = schema.elements.map(|id| SchemaPlace {
                node: item,
                holder: &item.span,
                id,
                ..place
            });
            match element {
                _ if item.is_null() && is_associative => {
                    let error =
                        self.error(&item.span, format!("`{}` is an empty item", self.path()));
                    self.report_item(
                        error.hint("remove its `-`, or fill it in"),
                        self.sender == Sender::Helm,
                    );
                }
                // It is decoded as an item with no fields.
                Some(element) if item.is_null() && !schema.custom => self.required(element, &[]),
                Some(element) => self.value(element),
                None => {}
            }
            if let Some(first) =
                schema.identity(item).filter(|_| is_merged).and_then(|key| seen.insert(key, item))
            {
                let problem = match schema.is_set {
                    true => format!("`{}` repeats an earlier item", self.path()),
                    false => format!(
                        "`{}` repeats an earlier item's `{}`",
                        self.path(),
                        schema.list_keys.join("` and `")
                    ),
                };
                let error = self.error(&item.span, problem).also(&first.span, "the earlier item");
                let error = error.hint("remove one: server-side apply refuses duplicates");
                self.report_item(error, self.sender == Sender::Helm && !schema.custom);
            }
            self.path.pop();
        }
    }

    fn map(&mut self, place: SchemaPlace<'a, '_>) {
        let (node, schema) = (place.node, place.schema());
        let mut misspelt = Vec::new();
        for entry in node.entries().iter().filter(|entry| entry.key_hole.is_none()) {
            let known = schema.properties.get(&*entry.key).copied();
            // Show only a key that the schema knows. Any other may be part of a deferred value.
            let is_shown = known.is_some() || !matches!(self.values, ValueDisplay::Hidden);
            self.path.push(PathStep::Key(if is_shown { &entry.key } else { "***" }));
            let child = |schemas, id| SchemaPlace {
                node: &entry.value,
                holder: &entry.key_span,
                schemas,
                id,
                leniency: place.leniency,
            };
            match (&*entry.key, known.or(schema.elements)) {
                ("metadata", _) if schema.resource => {
                    let leniency = Leniency { fields: false, ..place.leniency };
                    self.value(SchemaPlace { leniency, ..child(built_in::metadata(), 0) });
                }
                ("apiVersion" | "kind", _) if schema.resource => {
                    if let Some((wanted, hint)) = Shape::String.refuses(&entry.value) {
                        self.faults.push(self.expected(
                            child(place.schemas, place.id),
                            wanted,
                            hint,
                        ));
                    }
                }
                (_, Some(id)) => {
                    self.key(entry, schema.key_text, place.leniency);
                    self.value(child(place.schemas, id));
                }
                _ if schema.open => {}
                _ => misspelt.extend(self.unknown(entry, schema, place.leniency)),
            }
            self.path.pop();
        }
        self.required(place, &misspelt);
    }

    /// Reports the fields that a map lacks, but for those already reported as `misspelt`.
    fn required(&mut self, place: SchemaPlace, misspelt: &[&String]) {
        let (node, schema) = (place.node, place.schema());
        // A key that is a deferred token could turn out to be the missing field.
        if place.leniency.discarded || node.has_key_hole() {
            return;
        }
        let mut lacking = schema.lacking(node);
        // In a release that we do not know, an unknown field may be one more choice.
        let is_unknown = |entry: &Entry| !schema.properties.contains_key(&*entry.key);
        if self.version.is_newer_than_known() && node.entries().iter().any(is_unknown) {
            lacking.retain(|choices| choices.len() == 1);
        }
        let is_misspelt =
            |path: &&str| misspelt.iter().any(|key| path.split('.').next() == Some(key));
        for paths in lacking.iter().filter(|paths| !paths.iter().any(is_misspelt)) {
            let place_path = self.path();
            let error = match paths[..] {
                [key] => {
                    let dot = if place_path.is_empty() { "" } else { "." };
                    let (span, state, hint) = match node.entry(key) {
                        Some(entry) => (&entry.key_span, "empty", "give it a value".to_owned()),
                        None => (place.holder, "missing", format!("add `{key}`")),
                    };
                    self.error(
                        span,
                        format!("the required field `{place_path}{dot}{key}` is {state}"),
                    )
                    .hint(hint)
                }
                _ => self
                    .error(place.holder, format!("a required field of `{place_path}` is missing"))
                    .hint(format!("add one of {}", words::some(paths, 5))),
            };
            self.faults.push(error);
        }
    }

    fn key(&mut self, entry: &Entry, text: Option<TextRule>, leniency: Leniency) {
        if let Some(text) = text.filter(|text| !text.accepts(&entry.key)) {
            let (wanted, hint) = text.describe();
            let error = self.error(&entry.key_span, format!("`{}` is not {wanted}", self.path()));
            self.report(error.hint(hint), leniency.text);
        }
    }

    /// Reports an unknown field, and returns the known one that it most likely misspells.
    fn unknown<'s>(
        &mut self,
        entry: &Entry,
        schema: &'s Schema,
        leniency: Leniency,
    ) -> Option<&'s String> {
        let mut known: Vec<&String> = schema.properties.keys().collect();
        known.sort();
        let near = words::nearest(&entry.key, known);
        let hint = near
            .map_or(format!("check its spelling and indentation; {}", self.escape), |near| {
                format!("did you mean `{near}`?")
            });
        let in_others = schema.definition.filter(|_| !matches!(self.values, ValueDisplay::Hidden));
        let in_others =
            in_others.and_then(|parent| versions::field_hint(parent, &entry.key, self.version));
        if in_others.is_none() && schema.definition.is_some() && self.version.is_newer_than_known()
        {
            let error = self.error(&entry.key_span, format!("unknown field `{}`", self.path()));
            self.faults.push(versions::perhaps_newer(
                error.hint(hint),
                &self.object.id,
                self.version,
            ));
            return None;
        }
        let (near, hint) = (near.filter(|_| in_others.is_none()), in_others.unwrap_or(hint));
        let problem = match leniency.fields {
            true => format!("the server would drop the unknown field `{}`", self.path()),
            false if self.sender == Sender::Helm => format!(
                "Helm 3 drops, and server-side apply refuses, the unknown field `{}`",
                self.path()
            ),
            false => format!("unknown field `{}`", self.path()),
        };
        let passes = leniency.fields || self.sender == Sender::Helm;
        self.report(self.error(&entry.key_span, problem).hint(hint), passes);
        near
    }
}
