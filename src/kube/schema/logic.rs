//! `allOf`, `anyOf`, `oneOf` and `not`.
//!
//! A test here has three answers, since a deferred value may or may not fit.

use super::Bounds;
use super::doubt::Doubt;
use crate::yaml::Node;

/// Whether a value fits, or why that is not known.
pub type Answer = Result<bool, Doubt>;

/// One of the four keywords, with its schemas.
pub struct Junction {
    keyword: Keyword,
    branches: Vec<Branch>,
    /// As the CRD has it.
    pub written: Node,
}

#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    AllOf,
    AnyOf,
    OneOf,
    Not,
}

/// A schema inside a junction. It can only constrain a value, and has no type, default or CEL rule.
pub struct Branch {
    bounds: Option<Bounds>,
    required: Vec<String>,
    properties: Vec<(String, Branch)>,
    items: Option<Box<Branch>>,
    junctions: Vec<Junction>,
}

impl Junction {
    pub fn read_all(schema: &Node) -> Vec<Self> {
        let keywords = [
            ("allOf", Keyword::AllOf),
            ("anyOf", Keyword::AnyOf),
            ("oneOf", Keyword::OneOf),
            ("not", Keyword::Not),
        ];
        let read = |(key, keyword)| {
            let written = schema.get(key)?;
            let schemas = match keyword {
                Keyword::Not if written.is_map() => std::slice::from_ref(written),
                _ => written.items(),
            };
            // A type is allowed here only to spell out `x-kubernetes-int-or-string`.
            let is_of_types = schemas.iter().all(|schema| schema.get("type").is_some());
            (!is_of_types).then(|| Self {
                keyword,
                branches: schemas.iter().map(Branch::read).collect(),
                written: written.clone(),
            })
        };
        keywords.into_iter().filter_map(read).collect()
    }

    /// What a value must do, for a message.
    pub fn demand(&self) -> &'static str {
        match self.keyword {
            Keyword::AllOf => "must fit every schema of the CRD's `allOf`",
            Keyword::AnyOf => "must fit at least one schema of the CRD's `anyOf`",
            Keyword::OneOf => "must fit exactly one schema of the CRD's `oneOf`",
            Keyword::Not => "must not fit the schema of the CRD's `not`",
        }
    }

    pub fn admits(&self, node: &Node) -> Answer {
        if !self.written.holes().is_empty() {
            return Err(Doubt::Deferred);
        }
        let answers: Vec<Answer> = self.branches.iter().map(|branch| branch.admits(node)).collect();
        let fits = answers.iter().filter(|answer| **answer == Ok(true)).count();
        let doubt = answers.iter().find_map(|answer| answer.err());
        match (self.keyword, fits, doubt) {
            (Keyword::AllOf, ..) => all(answers),
            (Keyword::AnyOf, 1.., _) => Ok(true),
            (Keyword::OneOf, 2.., _) => Ok(false),
            (_, _, Some(doubt)) => Err(doubt),
            (Keyword::Not, ..) => Ok(fits == 0),
            (Keyword::AnyOf | Keyword::OneOf, ..) => Ok(fits == 1),
        }
    }
}

impl Branch {
    pub fn read(schema: &Node) -> Self {
        let required = schema.items_at("required").iter().filter_map(Node::as_str);
        let properties = schema.entries_at("properties").iter();
        Self {
            bounds: Bounds::read(schema),
            required: required.map(str::to_owned).collect(),
            properties: properties
                .map(|property| (property.key.to_string(), Self::read(&property.value)))
                .collect(),
            items: schema.get("items").map(|items| Box::new(Self::read(items))),
            junctions: Junction::read_all(schema),
        }
    }

    pub fn admits(&self, node: &Node) -> Answer {
        // Of `null`, the server asks only that an `enum` has it.
        if node.is_null() {
            let allowed = self.bounds.as_ref().map_or(&[][..], |bounds| &bounds.allowed);
            return Ok(allowed.is_empty() || allowed.contains(node));
        }
        if node.as_hole().is_some() || node.has_key_hole() {
            let asks_nothing = self.bounds.is_none()
                && self.items.is_none()
                && self.required.len() + self.properties.len() + self.junctions.len() == 0;
            return if asks_nothing { Ok(true) } else { Err(Doubt::Deferred) };
        }
        if node.is_map() && self.required.iter().any(|key| node.get(key).is_none()) {
            return Ok(false);
        }
        let bounds = self.bounds.iter().map(|bounds| within(bounds, node));
        let properties =
            self.properties.iter().filter_map(|(key, branch)| Some(branch.admits(node.get(key)?)));
        let items =
            self.items.iter().flat_map(|other| node.items().iter().map(|item| other.admits(item)));
        let junctions = self.junctions.iter().map(|junction| junction.admits(node));
        all(bounds.chain(properties).chain(items).chain(junctions))
    }
}

fn within(bounds: &Bounds, node: &Node) -> Answer {
    if !bounds.allowed.is_empty() && !node.holes().is_empty() {
        return Err(Doubt::Deferred);
    }
    match bounds.refuses(node) {
        Some(_) => Ok(false),
        None if node.as_str().is_some_and(|text| bounds.is_unsure_of(text)) => {
            Err(Doubt::Unsupported)
        }
        None => Ok(true),
    }
}

/// One "no" decides, whatever is in doubt.
fn all(answers: impl IntoIterator<Item = Answer>) -> Answer {
    let mut so_far = Ok(true);
    for answer in answers {
        if answer == Ok(false) {
            return answer;
        }
        so_far = so_far.and(answer);
    }
    so_far
}
