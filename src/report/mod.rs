//! The reports: one module for each command that makes one.

pub mod check;
pub mod diff;
mod digest;
#[cfg(feature = "cluster")]
pub mod drift;
mod edits;
pub mod explain;
pub mod graph;
mod ignore;
pub mod lint;
pub mod show;
mod style;
pub mod summary;
mod table;
mod clusters;
pub mod unopened;
pub mod verdicts;

pub use clusters::{ClusterNames, group};
