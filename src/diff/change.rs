//! The kinds of change that `diff` tells apart.

use std::sync::Arc;

use crate::deliver::Action;
use crate::model::{Cluster, ResourceId};
use crate::print::{Block, Difference, Finding, Unopened};
use crate::redact::Redacted;

/// What a deploy would do to one resource.
pub struct Change {
    pub id: ResourceId,
    pub action: Action,
    pub difference: Arc<Difference>,
    pub notes: Vec<String>,
    /// Set if it is an object of a chart.
    pub chart: Option<ChartChange>,
}

/// What a report needs to sum up the change of a chart's object.
pub struct ChartChange {
    pub release: String,
    pub is_hook: bool,
    /// Each image that goes, and the one that comes in its place.
    pub images: Vec<[Option<Redacted<String>>; 2]>,
    /// For a CRD, what to show in place of its edits.
    pub summary: Option<Block>,
}

/// Which sides of the comparison have a cluster.
#[derive(PartialEq, Eq)]
pub enum Presence {
    /// Both the base and the project have it.
    Both,
    New,
    Dropped,
}

/// One cluster's changes.
pub struct ClusterDiff {
    pub cluster: Arc<Cluster>,
    pub presence: Presence,
    pub changes: Vec<Change>,
    /// The changes as text and Markdown show them; nothing for JSON.
    pub findings: Vec<Finding>,
    /// What could not be compared.
    pub note: Option<String>,
    /// The releases that change, but whose objects were not compared.
    pub unopened: Unopened,
}
