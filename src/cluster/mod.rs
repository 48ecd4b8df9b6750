//! The Kubernetes client. Every request is a read or a dry run, and nothing here judges the answers.

mod api;
mod apply;
mod client_config;
mod failure;
mod fields;
pub mod helm_records;
mod kubeconfig;
mod plugin;
mod proxy;
mod refusal;

pub use api::{Api, RequestError};
pub use apply::{predict, predict_overlay};
pub use kubeconfig::{ClusterAccess, Connection, connect};
