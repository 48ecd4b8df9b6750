//! How Argo CD is to deploy a deployment: as one Application for each of its parts.

use serde::{Deserialize, Serialize};

use super::overlay::SYNC_OPTIONS;
use super::settings::ArgoCdSettings;
use crate::kube::Object;
use crate::model::Part;
use crate::yaml::Node;

/// The Applications of one cluster.
#[derive(Clone)]
pub struct Applications {
    pub settings: ArgoCdSettings,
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

impl Application {
    /// Whether each sync deletes the object and creates it anew, by its own options or the Application's.
    pub fn recreates(&self, object: &Object) -> bool {
        let options =
            self.overlay.items_at("spec.syncPolicy.syncOptions").iter().filter_map(Node::as_str);
        let options = options
            .chain(object.annotation(SYNC_OPTIONS).into_iter().flat_map(|list| list.split(',')));
        ["Replace=true", "Force=true"]
            .iter()
            .all(|wanted| options.clone().any(|option| option.trim() == *wanted))
    }
}

impl Applications {
    pub fn of_part(&self, part: &Part) -> Option<&Application> {
        self.applications.iter().find(|application| application.part == *part)
    }
}
