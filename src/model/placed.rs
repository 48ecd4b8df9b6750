//! An object together with who puts it into the cluster.

use std::sync::Arc;

use super::deployment::Deployment;
use super::manifest::{Manifest, Origin};
use super::part::Part;
use super::release::Release;
use super::rendered_chart::{ChartObject, HelmRole};
use super::step::Step;

/// One object of a deployment.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    /// The object, with a placeholder in each volatile field.
    pub object: &'a Arc<Manifest>,
    /// The release whose chart it comes from, whoever applies it.
    pub release: Option<&'a str>,
    /// Set if Helm installs it.
    pub by_helm: Option<(&'a Release, &'a ChartObject)>,
    /// Set if an `Apply` step has it.
    pub origin: Option<&'a Origin>,
}

impl<'a> Placed<'a> {
    /// Every object of the deployment. Those of `Apply` steps come first, so that they win over a
    /// chart's object with the same id.
    pub fn all(deployment: &'a Deployment, is_compared: impl Fn(&Release) -> bool) -> Vec<Self> {
        let (mut ours, mut helms) = (Vec::new(), Vec::new());
        for action in &deployment.steps {
            match action {
                Step::Apply(manifests) => {
                    let (release, origin) = (manifests.origin.release(), Some(&manifests.origin));
                    ours.extend(manifests.objects.iter().map(|object| Self {
                        object,
                        release,
                        by_helm: None,
                        origin,
                    }));
                }
                Step::Helm(release) if is_compared(release) => {
                    helms.extend(release.objects().iter().map(|object| Self {
                        object: &object.steady,
                        release: Some(&release.name),
                        by_helm: Some((release, object)),
                        origin: None,
                    }))
                }
                Step::Helm(_) => {}
            }
        }
        [ours, helms].concat()
    }

    /// The part of the deployment that the object belongs to.
    pub fn part(&self) -> Part {
        self.origin.map_or_else(|| Part::Release(self.release.unwrap_or("").to_owned()), Part::of)
    }

    pub fn role(&self) -> Option<HelmRole> {
        self.by_helm.map(|(_, object)| object.role)
    }

    /// The release that Helm records it in.
    pub fn owner(&self) -> Option<&'a Release> {
        self.by_helm
            .filter(|(_, object)| object.role == HelmRole::Managed)
            .map(|(release, _)| release)
    }
}
