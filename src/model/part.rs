//! The parts of a deployment, each of which has a folder of its own in the bundle.

use serde::{Deserialize, Serialize};

use super::manifest::{Origin, Stage};

/// One part of a deployment. Under Argo CD, each has its own Application, which is named after it.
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
