//! The list of the ways to deploy.

use super::argocd::applications::Applications;
use super::argocd::forecast::ArgoCdForecast;
use super::argocd::settings::ArgoCdSettings;
#[cfg(feature = "cluster")]
use super::controller::Controller;
use super::forecast::Forecast;
use super::helm::forecast::HelmForecast;
use super::inputs::DeliveryInputs;
use super::{argocd, helm};
use crate::base::{Diagnostic, Diagnostics, settings_table};
use crate::model::Deployment;
use crate::yaml::Field;

/// Who deploys a cluster's bundle: `helmsynth.deliver`.
#[derive(Clone)]
pub enum DeployMethod {
    /// A deploy tool, which applies manifests and runs Helm.
    Helm,
    ArgoCd(ArgoCdSettings),
}

impl DeployMethod {
    pub fn read(deliver: Field) -> Self {
        let deliver = deliver.object(&settings_table::keys("helmsynth.deliver"));
        ArgoCdSettings::read(deliver.get("argocd")).map_or(Self::Helm, Self::ArgoCd)
    }

    /// Whether a controller deploys the committed bundle, with no step of ours in between.
    pub fn is_gitops(&self) -> bool {
        matches!(self, Self::ArgoCd(_))
    }

    /// Refuses what this method cannot deploy, and adds the files that it needs.
    pub fn deliver(
        &self,
        deployment: Deployment,
        inputs: &DeliveryInputs,
        faults: &mut Diagnostics,
    ) -> Deployment {
        match self {
            Self::Helm => helm::deliver(deployment, faults),
            Self::ArgoCd(settings) => argocd::deliver(settings, deployment, inputs, faults),
        }
    }

    /// The text of the one file that stands beside the bundles, if this method has one.
    pub fn root_file(&self, project_name: Option<&str>) -> Option<String> {
        match self {
            Self::Helm => None,
            Self::ArgoCd(settings) => argocd::files::hub_root(settings, project_name),
        }
    }
}

/// What deploying `new` does to a cluster that has `old`.
pub fn forecast_of<'a>(
    old: &'a Deployment,
    new: &'a Deployment,
) -> Result<Box<dyn Forecast + 'a>, Diagnostic> {
    let by_helm = HelmForecast { old, new };
    Ok(match [Applications::of(old)?, Applications::of(new)?] {
        [None, None] => Box::new(by_helm),
        [before, after] => Box::new(ArgoCdForecast { old, new, before, after, by_helm }),
    })
}

/// The controller that applies the deployment's objects; `None` if a deploy tool does.
#[cfg(feature = "cluster")]
pub fn controller_of(deployment: &Deployment) -> Option<Controller> {
    deployment
        .metadata
        .delivery
        .fields
        .contains_key(argocd::record::FIELD)
        .then_some(argocd::overlay::CONTROLLER)
}
