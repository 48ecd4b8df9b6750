//! `explain`: effective settings and tokens, and where each value came from.

mod overview;
mod path;
mod subject;
mod token;
mod trace;

pub use overview::Overview;
pub use subject::ExplainedName;
pub use trace::Trace;
