//! What a cluster is to get, before any chart is opened.

use std::sync::Arc;

use super::cluster::Cluster;
use super::manifest::Manifests;
use super::metadata::BundleMetadata;
use super::release::ReleaseSpec;
use super::removals::Removals;
use super::step::Step;
use crate::kube::Kinds;

/// The steps of one cluster, rendered from a project or read from a bundle. Each release has its
/// chart and values, but not the objects that these give.
#[derive(Clone, Default)]
pub struct Plan {
    pub cluster: Arc<Cluster>,
    pub steps: Vec<Step<ReleaseSpec>>,
    pub removals: Removals,
    pub metadata: BundleMetadata,
    /// The kinds that the cluster will have: Kubernetes' own, and those of the known CRDs.
    pub kinds: Kinds,
    /// `kinds`, and the CRDs of the templates that are off, since those stay in the cluster.
    pub scopes: Kinds,
}

impl Plan {
    pub fn manifests(&self) -> impl Iterator<Item = &Manifests> + Clone {
        self.steps.iter().filter_map(Step::manifests)
    }

    pub fn releases(&self) -> impl Iterator<Item = &ReleaseSpec> + Clone {
        self.steps.iter().filter_map(Step::release)
    }
}
