//! What each command does, from a project to its report: every decision, and no printing.

mod charts;
pub mod check;
mod delivery;
pub mod diff;
#[cfg(feature = "cluster")]
pub mod drift;
pub mod finalize;
mod fleet;
pub mod lint;
pub mod lock;
mod schemas;
pub mod show;
mod uncommitted;
mod unlisted;
pub mod write;

pub use fleet::Pipeline;
