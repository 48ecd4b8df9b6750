//! Opens charts with the user's own Helm, and adds each release's objects to a deployment.
//!
//! We run Helm, and do not imitate it. What it has pulled or rendered once is kept in a cache, under
//! a key that holds all that the result depends on.

mod apis;
mod archive;
mod archives;
mod cache;
mod crds;
mod dependencies;
mod documents;
mod expand;
mod helm;
mod helmignore;
pub mod hydrate;
mod job;
pub mod local;
mod lock;
mod printed;
mod refusal;
mod renderer;
mod settle;
mod shared;
mod sources;
mod unused;
mod volatile;

pub use archives::Archives;
pub use cache::Cache;
pub use expand::Charts;
pub use helm::HelmProgram;
pub use lock::{Address, DEFAULT_CONTEXT, LockFile, Locked};
pub use sources::{ChartSources, Unlocked};
