//! What `drift` can say of a resource.

use crate::print::{Impact, Status, Verdict};

pub const UNCHANGED: Status = Status { name: "unchanged", impact: None };
pub const CREATED: Status = Status { name: "created", impact: Some(Impact::Adding) };
pub const UPDATED: Status = Status { name: "updated", impact: Some(Impact::Changing) };
pub const UNKNOWN: Status = Status { name: "unknown", impact: Some(Impact::Changing) };
pub const DELETED: Status = Status { name: "deleted", impact: Some(Impact::Destructive) };
pub const FORBIDDEN: Status = Status { name: "forbidden", impact: Some(Impact::Destructive) };
pub const FAILED: Status = Status { name: "failed", impact: Some(Impact::Destructive) };
/// Listed, and no failure: a deploy leaves the object, or there was no right to read the record.
pub const ORPHANED: Status = Status { name: "orphaned", impact: Some(Impact::Changing) };
pub const UNCHECKED: Status = Status { name: "unchecked", impact: Some(Impact::Changing) };
pub const STATUSES: [Status; 7] =
    [UNCHANGED, CREATED, UPDATED, UNKNOWN, DELETED, FORBIDDEN, FAILED];

/// Whether some part of the cluster could not be compared, or could not be deployed.
pub fn is_incomplete(verdict: &Verdict) -> bool {
    verdict.message.is_some()
        || verdict.resources.iter().any(|resource| [FORBIDDEN, FAILED].contains(&resource.status))
}
