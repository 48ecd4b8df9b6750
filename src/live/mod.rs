//! The Kubernetes client, and the comparison of bundles with live clusters. Every request is a read
//! or a dry run.

mod api;
mod apply;
mod client_keys;
pub mod drift;
mod failure;
mod fields;
pub mod helm_records;
mod kubeconfig;
mod refusal;

pub use drift::expected::DriftSubject;
pub use drift::inspector::DriftSettings;
pub use drift::status::is_incomplete;
pub use drift::survey;
pub use drift::watch::{WatchEvent, watch};
pub use kubeconfig::ClusterAccess;
