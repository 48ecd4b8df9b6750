//! A schema, in the form in which objects are checked against it.

use std::sync::OnceLock;

use foldhash::HashMap;
use regex::Regex;

use super::needs::Need;
use super::text::TextRule;
use crate::kube::table::TypeDefinition;
use crate::yaml::Node;

/// Schemas that refer to each other by position, since some are recursive. The first is the root.
#[derive(Default)]
pub struct Schemas(pub Vec<Schema>);

/// The position of a schema in its [`Schemas`].
pub type SchemaId = usize;

/// What one value must be, in the form that is quick to check against.
#[derive(Default, Clone)]
pub struct Schema {
    pub shape: Shape,
    /// The built-in type that this schema describes. Other releases may give that type other
    /// fields.
    pub definition: Option<TypeDefinition>,
    pub properties: HashMap<String, SchemaId>,
    pub required: Vec<String>,
    pub needs: Vec<&'static Need>,
    /// Whether it comes from a CRD. There an empty value is a value, while a built-in kind treats
    /// it as absent.
    pub custom: bool,
    /// For a value that may be a map or something else: the map's schema.
    pub if_map: Option<SchemaId>,
    pub leniency: Leniency,
    /// For a list's items, or for a map's values under keys that are not `properties`.
    pub elements: Option<SchemaId>,
    /// Fields that it does not describe are kept.
    pub open: bool,
    /// It is a whole object, with `apiVersion`, `kind` and `metadata`.
    pub resource: bool,
    /// `null` is refused, and does not mean absence: in a CRD, for a field that is not nullable and
    /// has no default, or whose `enum` lacks `null`.
    pub refuses_null: bool,
    /// The fields by which server-side apply tells a list's items apart.
    pub list_keys: Vec<String>,
    /// The list is a set of scalars.
    pub is_set: bool,
    pub list_merge: ListMerge,
    /// The form of a string, and of a map's keys.
    pub text: Option<TextRule>,
    pub key_text: Option<TextRule>,
    pub bounds: Option<Box<Bounds>>,
}

/// What the server lets pass in a value and in all below it.
#[derive(Default, Clone, Copy)]
pub struct Leniency {
    /// It drops unknown fields in silence.
    pub fields: bool,
    /// It does not look at the form of strings.
    pub text: bool,
    /// It decodes the value and then throws it away, as it does a `status`.
    pub discarded: bool,
}

impl Leniency {
    pub fn and(self, other: Self) -> Self {
        Self {
            fields: self.fields || other.fields,
            text: self.text || other.text,
            discarded: self.discarded || other.discarded,
        }
    }
}

/// The type that a schema asks for.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Any,
    Object,
    Array,
    String,
    Boolean,
    Number,
    Int32,
    Int64,
    IntOrString,
    Int32OrString,
    Quantity,
}

/// What a CRD can ask of a value beside its type.
#[derive(Default, Clone)]
pub struct Bounds {
    pub allowed: Vec<Node>,
    pub pattern: Option<String>,
    /// Compiled when first used: most of a large CRD never is.
    pub regex: OnceLock<Option<Regex>>,
    /// Each with whether the bound itself is refused.
    pub minimum: Option<(f64, bool)>,
    pub maximum: Option<(f64, bool)>,
    /// On the characters of a string, or the items of a list or map.
    pub min_size: Option<u64>,
    pub max_size: Option<u64>,
    pub multiple_of: Option<f64>,
    pub format: Option<super::format::StringFormat>,
}

/// What a strategic merge patch does to a list.
#[derive(Default, Clone, Copy)]
pub enum ListMerge {
    #[default]
    Replace,
    /// Its scalars join the list's.
    Set,
    /// Items are matched by the first field, the merge key. Any other only tells apart those that
    /// share it, as `protocol` does for ports.
    Keyed(&'static [&'static str]),
}
