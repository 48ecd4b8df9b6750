//! The rules of a CRD that look at a value as a whole: junctions like `oneOf`, and CEL.
//!
//! They run after the check of shapes, on an object that has passed it.

use super::cel;
use super::doubt::Doubt;
use super::logic::{Answer, Branch, Junction};
use crate::base::{Diagnostic, Diagnostics, Span, limits, words};
use crate::kube::Object;
use crate::kube::value_display::ValueDisplay;
use crate::yaml::Node;

/// What a CRD's rules say of one object.
#[derive(Clone, Default)]
pub struct Ruling {
    pub faults: Diagnostics,
    /// For the first rule that has no verdict: the path of its value, and why.
    pub doubt: Option<(String, Doubt)>,
}

/// The part of a schema that has such rules in it.
pub struct Rules {
    schema: Node,
    junctions: Vec<Junction>,
    cel: Vec<cel::CelRule>,
    /// The constraints that the object's root schema puts on `metadata.name`.
    name: Option<(Branch, Node)>,
    properties: Vec<(String, Rules)>,
    elements: Option<Box<Rules>>,
}

impl Rules {
    /// `None` if there are none, at any depth.
    pub fn read(schema: &Node, is_root: bool) -> Option<Self> {
        let properties = schema.entries_at("properties").iter();
        let elements = schema.get("items").or(schema.get("additionalProperties"));
        let cel = schema.items_at("x-kubernetes-validations").iter();
        let name = schema.at("properties.metadata.properties.name").filter(|_| is_root);
        let rules = Self {
            schema: schema.clone(),
            junctions: Junction::read_all(schema),
            cel: cel.map(cel::CelRule::read).collect(),
            name: name.map(|name| (Branch::read(name), name.clone())),
            properties: properties
                .filter_map(|property| {
                    Some((property.key.to_string(), Self::read(&property.value, false)?))
                })
                .collect(),
            elements: elements.and_then(|element| Self::read(element, false)).map(Box::new),
        };
        let count = rules.junctions.len() + rules.cel.len() + rules.properties.len();
        (count > 0 || rules.name.is_some() || rules.elements.is_some()).then_some(rules)
    }

    /// `node` is `object` as the server would store it.
    pub fn judge(&self, object: &Object, node: &Node, values: ValueDisplay) -> Ruling {
        let shows_keys = !matches!(values, ValueDisplay::Hidden);
        let mut judge =
            Judge { object, shows_keys, fuel: limits::CEL_OBJECT_FUEL, ruling: Ruling::default() };
        if let Some(((rule, written), name)) = self.name.as_ref().zip(node.at("metadata.name")) {
            judge.note(rule.admits(name), "metadata.name", &name.span, || {
                ("must fit its schema in the CRD".to_owned(), schema_hint(written))
            });
        }
        judge.value(self, node, "", object.span_of("kind"));
        judge.ruling
    }
}

struct Judge<'a> {
    object: &'a Object,
    /// Whether messages may show a map's keys. After `finalize`, a key could be a deferred value.
    shows_keys: bool,
    fuel: usize,
    ruling: Ruling,
}

impl Judge<'_> {
    fn value(&mut self, rules: &Rules, node: &Node, path: &str, holder: &Span) {
        if node.is_null() {
            return;
        }
        for junction in &rules.junctions {
            self.note(junction.admits(node), path, holder, || {
                (junction.demand().to_owned(), schema_hint(&junction.written))
            });
        }
        let subject = cel::CelSubject::new(node, &rules.schema);
        for rule in &rules.cel {
            let answer = rule.admits(&subject, &mut self.fuel);
            self.note(answer, path, rule.field(node).unwrap_or(holder), || rule.words());
        }
        let has_rules_below = !rules.properties.is_empty() || rules.elements.is_some();
        if has_rules_below && (node.as_hole().is_some() || node.has_key_hole()) {
            self.ruling.doubt.get_or_insert_with(|| (path.to_owned(), Doubt::Deferred));
        }
        let dot = if path.is_empty() { "" } else { "." };
        for (key, child) in &rules.properties {
            if let Some(entry) = node.entry(key) {
                self.value(child, &entry.value, &format!("{path}{dot}{key}"), &entry.key_span);
            }
        }
        let Some(element_rules) = &rules.elements else { return };
        for (index, item) in node.items().iter().enumerate() {
            self.value(element_rules, item, &format!("{path}[{index}]"), &item.span);
        }
        for entry in node.entries() {
            let key = if self.shows_keys { &entry.key } else { "***" };
            self.value(element_rules, &entry.value, &format!("{path}{dot}{key}"), &entry.key_span);
        }
    }

    /// `words` gives the problem and its hint. They come from the CRD, and never quote a value.
    fn note(
        &mut self,
        answer: Answer,
        path: &str,
        at: &Span,
        words: impl Fn() -> (String, String),
    ) {
        match answer {
            Ok(true) => {}
            Ok(false) => {
                let ((problem, hint), id) = (words(), &self.object.id);
                let message = match path {
                    "" => format!("{id} {problem}"),
                    _ => format!("`{path}` of {id} {problem}"),
                };
                self.ruling.faults.push(Diagnostic::error(message).at(at).hint(hint));
            }
            Err(doubt) => {
                self.ruling.doubt.get_or_insert_with(|| (path.to_owned(), doubt));
            }
        }
    }
}

fn schema_hint(written: &Node) -> String {
    format!("the CRD says {}", words::shorten(&written.json(), 300))
}
