//! Offline validation of objects against Kubernetes' own schemas and against CRDs.
//!
//! A general JSON Schema validator will not do: Kubernetes refuses unknown fields, has rules of
//! its own for `null`, and types of its own; and a fault must lead back to a template's line.

mod built_in;
mod cel;
mod check;
mod compile;
mod corrections;
mod custom;
mod dates;
mod defaults;
mod doubt;
mod format;
mod go_regex;
mod logic;
mod merge;
pub mod merge_rules;
pub mod model;
mod needs;
mod ruling;
mod selector;
mod sender;
mod stand_ins;
mod text;
mod value;

pub use cel::{Expression, Scope};
use check::Checker;
pub use custom::{CustomKind, CustomKinds};
pub use doubt::Doubt;
use model::{Bounds, Leniency, Schema, SchemaId, Schemas, Shape};
pub use ruling::Ruling;
pub use sender::Sender;
pub use stand_ins::StandIns;
pub(super) use text::TextRule;

use super::value_display::ValueDisplay;
use super::{KubeVersion, Object, kinds, rules, versions};
use crate::base::{Code, Diagnostics};

/// What the API server would refuse in `object`, whose CRD is `custom` if we have it.
pub fn validate(
    object: &Object,
    custom: Option<&CustomKind>,
    values: ValueDisplay,
    sender: Sender,
    version: KubeVersion,
) -> Diagnostics {
    let defaulted = custom.filter(|_| !is_built_in(object)).and_then(|crd| crd.defaulted(object));
    let object = defaulted.as_ref().unwrap_or(object);
    let id = &object.id;
    let mut checker = Checker::new(object, values, sender, version);
    let escape =
        "if the cluster is newer than these schemas, add the id to `helmsynth.skip_validation`";
    if let Some(schemas) = built_in::schemas(id, version) {
        if let Some(warning) = versions::off_by_default(id, version) {
            checker.faults.push(warning.at(object.span_of("apiVersion")));
        }
        checker.object(schemas, escape);
        // A fault in the selector's shape would be reported twice.
        if let Some(fault) = selector::fault(object).filter(|_| !checker.faults.has_errors()) {
            checker.faults.push(fault);
        }
        if !checker.faults.has_errors() {
            checker.faults.extend(rules::check(object, values, version.minor.into()));
        }
    } else if let Some(custom) = custom {
        match custom.schemas(id.version()) {
            Ok(schemas) => checker.object(schemas, "check the field against the CRD"),
            Err(fault) => checker.faults.push(fault.at(object.span_of("apiVersion"))),
        }
    } else if let Some(fault) = versions::fault(id, version) {
        let is_known = kinds::ALL.iter().any(|kind| kind.name == id.kind);
        checker.faults.push(fault.at(object.span_of(if is_known { "apiVersion" } else { "kind" })));
    } else {
        // An unknown kind may belong to an aggregated API, which has its own rules for metadata. So
        // these faults are only likely.
        checker.metadata_alone();
        return checker
            .faults
            .iter()
            .map(|fault| fault.clone().downgraded(Code::LenientField).about(id))
            .collect();
    }
    checker.faults
}

/// Whether [`validate`] has a schema for the object without a CRD.
pub fn is_built_in(object: &Object) -> bool {
    kinds::find(object.id.group(), &object.id.kind).is_some()
}
