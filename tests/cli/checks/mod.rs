//! The checks of a deployment, and their agreement with the API server.

pub mod aggregation;
pub mod custom_resources;
pub mod kube_versions;
pub mod pod_security;
pub mod policies;
pub mod schema_agreement;
pub mod schemas;
pub mod secrets;
pub mod value_damage;
pub mod value_rules;
pub mod wiring;
