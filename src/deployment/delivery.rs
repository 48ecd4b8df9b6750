//! How Argo CD is to deploy a deployment: as one Application for each of its parts.

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::argocd::delivery::ArgoCdSettings;
use crate::project::Stage;
use crate::yaml::Node;

/// The Applications of one cluster.
#[derive(Clone)]
pub struct Applications {
    pub settings: ArgoCdSettings,
    /// In the order of a deploy.
    pub applications: Vec<Application>,
}

/// What an Application deploys. Its name follows from this, and never from a position.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "deploys", content = "of", rename_all = "kebab-case")]
pub enum Part {
    PreHelm,
    /// One of `helmsynth.manifests`.
    Manifests(String),
    /// A chart's `crds/` folder, under `crds: apply`.
    Crds(String),
    /// A release, whether Argo CD runs its chart, applies it hydrated, or uninstalls it.
    Release(String),
    PostHelm,
}

impl Part {
    pub fn of(origin: &Origin) -> Self {
        match origin {
            Origin::Template { stage: Stage::PreHelm, .. } => Self::PreHelm,
            Origin::Template { stage: Stage::PostHelm, .. } => Self::PostHelm,
            Origin::Group { name } => Self::Manifests(name.clone()),
            Origin::Crds { release } => Self::Crds(release.clone()),
            Origin::Hydrated { release } => Self::Release(release.clone()),
        }
    }

    /// The end of its Application's name.
    pub fn name(&self) -> String {
        match self {
            Self::PreHelm => "pre-helm".to_owned(),
            Self::Manifests(name) => format!("manifests.{name}"),
            Self::Crds(release) => format!("crds.{release}"),
            Self::Release(name) => name.clone(),
            Self::PostHelm => "post-helm".to_owned(),
        }
    }
}

/// One Application, less what the layout adds: its source, and the paths in that.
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
    pub fn of(&self, part: &Part) -> Option<&Application> {
        self.applications.iter().find(|own| own.part == *part)
    }
}
