//! The ways to deploy.

pub mod argocd;
pub mod deploy_script;
