//! The ways to deploy.

pub mod argocd;
#[cfg(feature = "cluster")]
pub mod deploy_tool;
mod history;
pub mod objects;
