//! The fenced Argo CD, and `lint`.

pub mod bundles;
pub mod lifecycle;
pub mod lint;
pub mod lint_cases;
pub mod lint_verdicts;
pub mod settings;
pub mod tenants;
