//! What a way of deploying is told of a project, beside the deployment itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::Diagnostic;
use crate::model::Cluster;
use crate::template::Scope;
use crate::yaml::Node;

/// The project's side of one cluster's delivery.
pub struct DeliveryInputs<'a> {
    pub components: Vec<Component<'a>>,
    /// The cluster's tokens.
    pub scope: &'a Scope,
    /// Whether the cluster has the fenced Argo CD of `helm.argocd`.
    pub has_fence: bool,
    pub has_lock_file: bool,
    pub fleet_names: &'a FleetNames,
}

/// A group or a release as the config names it. `application` is its setting of that name.
pub enum Component<'a> {
    Group { name: &'a str, application: Option<&'a Node> },
    Release { name: &'a str, application: Option<&'a Node>, is_enabled: bool, is_hydrated: bool },
}

/// The names that only one cluster of a fleet may have, each with the cluster that has it.
#[derive(Default)]
pub struct FleetNames(Mutex<HashMap<String, Arc<str>>>);

impl FleetNames {
    /// An error if another cluster has claimed `what`.
    pub fn claim(&self, what: String, cluster: &Cluster) -> Result<(), Diagnostic> {
        let mut owners = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *owners.entry(what.clone()).or_insert_with(|| cluster.name.clone()) != cluster.name {
            return Err(Diagnostic::error(format!("several clusters have {what}")));
        }
        Ok(())
    }
}
