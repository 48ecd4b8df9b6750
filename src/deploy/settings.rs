//! What the flags and the environment say of a deploy.

use std::time::Duration;

use super::helm_flags::HelmFlags;
use crate::live::ClusterAccess;

pub struct DeploySettings {
    pub access: ClusterAccess,
    pub state_namespace: String,
    /// How long to wait for one thing: a CRD, a deletion, another deploy, or the workloads.
    pub timeout: Duration,
    pub helm_flags: HelmFlags,
    pub is_dry_run: bool,
    pub waits_for_workloads: bool,
    pub upgrades_all: bool,
    pub adopts: bool,
}
