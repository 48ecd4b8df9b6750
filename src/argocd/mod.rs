//! What helmsynth knows of Argo CD: the `helm.argocd` block, the fence around tenants, and the
//! Applications that deliver a bundle.

mod admission;
pub mod application;
mod block;
pub mod delivery;
mod fence;
mod hook;
pub mod pattern;
mod release;
mod settings;
mod tenancy;
mod url;

pub use block::{FenceConfig, TOKENS};
pub use fence::{Fence, SyncRefusal};
pub use hook::Treatment;
pub use release::{how_to_reach_the_ui, note_on_upgrade, refuse_lost_values};
pub use settings::SyncLimits;
pub use tenancy::{DEFAULT_PREFIX, Tenancy};

/// Both are fixed, because the fence's RoleBindings name the chart's service accounts.
pub const RELEASE: &str = "argocd";
pub const NAMESPACE: &str = "argocd";
