//! Offline validation of objects against Kubernetes' own schemas and against CRDs.
//!
//! A general JSON Schema validator will not do: Kubernetes refuses unknown fields, has rules of
//! its own for `null`, and types of its own; and a fault must lead back to a template's line.

mod built_in;
mod check;
mod compile;
mod custom;
mod needs;
mod selector;
mod text;
mod value;

use std::collections::HashMap;

pub use custom::{CustomKind, CustomKinds};

use super::{Object, kinds, versions};
use crate::diagnostic::Diagnostics;
use crate::yaml::Node;
use check::Checker;
use needs::Need;
use text::Text;

/// Schemas that refer to each other by position, since some are recursive. The first is the root.
#[derive(Default)]
struct Schemas(Vec<Schema>);

type SchemaId = usize;

#[derive(Default, Clone)]
struct Schema {
    shape: Shape,
    properties: HashMap<String, SchemaId>,
    required: Vec<String>,
    needs: Vec<&'static Need>,
    /// It comes from a CRD, so an empty value is a value, where a built-in kind takes it for none.
    custom: bool,
    /// For a value that may be a map or something else: the map's schema.
    if_map: Option<SchemaId>,
    leniency: Leniency,
    /// For a list's items, or for a map's values under keys that are not `properties`.
    elements: Option<SchemaId>,
    /// Fields that it does not describe are kept.
    open: bool,
    /// It is a whole object, with `apiVersion`, `kind` and `metadata`.
    resource: bool,
    /// `null` is refused here, where elsewhere it means absence.
    refuses_null: bool,
    /// The fields by which server-side apply tells a list's items apart.
    list_keys: Vec<String>,
    /// The list is a set of scalars.
    is_set: bool,
    /// The form of a string, and of a map's keys.
    text: Option<Text>,
    key_text: Option<Text>,
    bounds: Option<Box<Bounds>>,
}

/// What the server lets pass in a value and in all below it.
#[derive(Default, Clone, Copy)]
struct Leniency {
    /// It drops unknown fields in silence.
    fields: bool,
    /// It does not look at the form of strings.
    text: bool,
    /// It decodes the value and then throws it away, as it does a `status`.
    discarded: bool,
}

impl Leniency {
    fn and(self, other: Self) -> Self {
        Self {
            fields: self.fields || other.fields,
            text: self.text || other.text,
            discarded: self.discarded || other.discarded,
        }
    }
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Shape {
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
struct Bounds {
    allowed: Vec<Node>,
    pattern: Option<String>,
    /// Compiled when first used: most of a large CRD never is.
    regex: std::sync::OnceLock<Option<regex::Regex>>,
    /// Each with whether the bound itself is refused.
    minimum: Option<(f64, bool)>,
    maximum: Option<(f64, bool)>,
    /// On the characters of a string, or the items of a list or map.
    min_size: Option<u64>,
    max_size: Option<u64>,
}

/// Whether messages may quote values. After `finalize` any of them could be a deferred one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    Shown,
    Hidden,
}

/// What the API server would refuse in `object`, whose CRD is `custom` if we have it.
pub fn validate(object: &Object, custom: Option<&CustomKind>, values: Values) -> Diagnostics {
    let id = &object.id;
    let mut checker = Checker::new(object, values);
    let escape =
        "if the cluster is newer than these schemas, add the id to `helmsynth.skip_validation`";
    if let Some(schemas) = built_in::schemas(id) {
        checker.object(schemas, escape);
        // A fault in the selector's shape would be reported twice.
        if let Some(fault) = selector::fault(object).filter(|_| !checker.faults.has_errors()) {
            checker.faults.push(fault);
        }
    } else if let Some(custom) = custom {
        match custom.schemas(id.version()) {
            Ok(schemas) => checker.object(schemas, "check the field against the CRD"),
            Err(fault) => checker.faults.push(fault.at(object.span_of("apiVersion"))),
        }
    } else if let Some(fault) = versions::fault(id) {
        let is_known = kinds::ALL.iter().any(|kind| kind.name == id.kind);
        checker.faults.push(fault.at(object.span_of(if is_known { "apiVersion" } else { "kind" })));
    } else {
        // An aggregated API has rules of its own, so for an unknown kind these are only likely.
        checker.metadata_alone();
        return checker.faults.iter().map(|fault| fault.clone().downgraded()).collect();
    }
    checker.faults
}

/// Whether [`validate`] has a schema for the object without a CRD.
pub fn is_built_in(object: &Object) -> bool {
    kinds::find(object.id.group(), &object.id.kind).is_some()
}
