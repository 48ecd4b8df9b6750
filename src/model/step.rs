//! One step of a deploy.

use super::manifest::{Manifest, Manifests, Origin};
use super::release::Release;
use crate::kube::Kinds;
use crate::yaml::Writer;

/// One thing that a deploy adds to the cluster. `R` is a `ReleaseSpec` in a plan, and a
/// [`Release`] in a deployment.
#[derive(Clone)]
pub enum Step<R = Release> {
    /// Applies some objects.
    Apply(Manifests),
    /// Installs or upgrades a chart.
    Helm(Box<R>),
}

impl<R> Step<R> {
    pub fn manifests(&self) -> Option<&Manifests> {
        match self {
            Self::Apply(manifests) => Some(manifests),
            Self::Helm(_) => None,
        }
    }

    pub fn release(&self) -> Option<&R> {
        match self {
            Self::Apply(_) => None,
            Self::Helm(release) => Some(release),
        }
    }

    pub fn map_release<S>(self, convert: impl FnOnce(R) -> S) -> Step<S> {
        match self {
            Self::Apply(manifests) => Step::Apply(manifests),
            Self::Helm(release) => Step::Helm(Box::new(convert(*release))),
        }
    }

    /// Removes the namespace from objects whose kind has turned out to be cluster-scoped. A group's
    /// `namespace` is given to every object of an unknown kind, before the charts' CRDs are known.
    pub fn without_stray_namespaces(mut self, scopes: &Kinds, writer: &Writer) -> Self {
        if let Self::Apply(Manifests { origin: Origin::Group { .. }, objects }) = &mut self {
            for object in objects.iter_mut().filter(|object| scopes.is_stray(&object.id)) {
                *object = Manifest::written(object.without_namespace(), writer);
            }
        }
        self
    }
}
