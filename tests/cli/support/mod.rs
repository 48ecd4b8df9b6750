//! What the tests share. A typical one:
//!
//! ```ignore
//! let project = Project::with_argocd(json!({"enabled": true}));
//! assert_eq!(project.synth().values("argocd")["createClusterRoles"], false);
//! project.run(&["synth", "--region", "mars-*"]).fails_with(&["mars-*"]);
//! ```

mod argocd;
pub mod builders;
mod bundle;
mod chart_repo;
mod cluster;
mod folder;
mod outcome;
mod paths;
mod project;
mod tools;
mod wait;

pub use argocd::{ArgoCd, GitRepo, Rights};
pub use bundle::Bundle;
pub use chart_repo::{ChartRepo, sha256};
pub use cluster::Cluster;
pub use folder::Snapshot;
pub use outcome::Outcome;
pub use paths::{cases, repo_path, shared_path};
pub use project::{BINARY, Project, REGION, ROOT_APPLICATION, use_fake_helm};
pub use tools::{DEPLOY_BINARY, Helm, Tools};
pub use wait::wait_until;
