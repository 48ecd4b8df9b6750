//! The ways to deploy.

pub mod argocd;
#[cfg(feature = "cluster")]
pub mod deploy_tool;
pub mod objects;
