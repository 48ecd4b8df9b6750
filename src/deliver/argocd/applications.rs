//! How Argo CD is to deploy a deployment: as one Application for each of its parts.

use serde::{Deserialize, Serialize};

use super::settings::ArgoCdSettings;
use crate::model::Part;
use crate::yaml::Node;

/// The Applications of one cluster.
#[derive(Clone)]
pub struct Applications {
    pub settings: ArgoCdSettings,
    /// In the order of a deploy.
    pub applications: Vec<Application>,
}

/// One Application, without its source. `files.rs` adds that.
#[derive(Clone)]
pub struct Application {
    pub name: String,
    pub part: Part,
    pub pruning: Pruning,
    /// The `application` of its release or group; else an empty map.
    pub overlay: Node,
    /// For a release that it uninstalls, the namespace of that. A bundle does not hold it.
    pub uninstalls_in: Option<String>,
}

/// What an Application does with an object that has left its source, the most destructive first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pruning {
    Always,
    /// It waits for a person.
    Confirm,
    Never,
}

impl Applications {
    pub fn of_part(&self, part: &Part) -> Option<&Application> {
        self.applications.iter().find(|application| application.part == *part)
    }
}
