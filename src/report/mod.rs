//! The reports: one module for each command that makes one.

pub mod explain;
pub mod graph;
mod regions;
mod style;
mod table;

pub use regions::{RegionNames, group};
