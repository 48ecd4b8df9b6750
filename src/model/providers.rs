//! What creates each Namespace and CRD of a deployment.

use foldhash::{HashMap, HashMapExt};

use super::deployment::Deployment;
use super::manifest::Origin;
use super::release::Release;
use super::rendered_chart::ChartObject;
use super::resource_id::ResourceId;
use super::step::Step;
use crate::base::Span;
use crate::kube::Object;
use crate::kube::references::{self, Relation};

/// An object or a release, in a deployment.
#[derive(Clone, Copy)]
pub enum Item<'p> {
    Object(&'p Object, &'p Origin),
    Release(&'p Release),
    ChartObject(&'p ChartObject, &'p Release),
}

/// The first item to create each Namespace and CRD, by its position in [`Providers::items`].
pub struct Providers<'p> {
    /// In the order in which they reach the cluster.
    pub items: Vec<Item<'p>>,
    namespaces: HashMap<&'p str, usize>,
    crds: HashMap<(&'p str, &'p str), usize>,
}

impl<'p> Providers<'p> {
    pub fn of(deployment: &'p Deployment) -> Self {
        let mut items = Vec::new();
        for step in &deployment.steps {
            match step {
                Step::Apply(manifests) => items.extend(
                    manifests.objects.iter().map(|object| Item::Object(object, &manifests.origin)),
                ),
                Step::Helm(release) => {
                    items.push(Item::Release(release));
                    items.extend(
                        release.objects().iter().map(|object| Item::ChartObject(object, release)),
                    );
                }
            }
        }
        let (mut namespaces, mut crds) = (HashMap::new(), HashMap::new());
        for (position, item) in items.iter().enumerate().rev() {
            match (item.object(), item) {
                (Some(object), _) if object.id.is("", "Namespace") => {
                    namespaces.extend([(&*object.id.name, position)])
                }
                (Some(object), _) => {
                    crds.extend(references::defined_by(object).map(|kind| (kind, position)))
                }
                (_, Item::Release(release)) if release.chart.create_namespace => {
                    namespaces.extend([(&*release.chart.namespace, position)])
                }
                _ => {}
            }
        }
        Self { items, namespaces, crds }
    }

    /// The positions of the items that must be in the cluster before `item`.
    pub fn needed_by(&self, item: Item) -> impl Iterator<Item = (Relation, usize)> {
        let crd = item
            .object()
            .and_then(|object| self.crds.get(&(object.id.group(), &*object.id.kind)).copied());
        let namespace = self.namespaces.get(item.namespace()).map(|at| (Relation::Namespace, *at));
        namespace.into_iter().chain(crd.map(|at| (Relation::Crd, at)))
    }
}

impl<'p> Item<'p> {
    pub fn object(&self) -> Option<&'p Object> {
        match *self {
            Self::Object(object, _) => Some(object),
            Self::ChartObject(object, _) => Some(&object.manifest),
            Self::Release(_) => None,
        }
    }

    /// The release that it is, or that installs it.
    pub fn release(&self) -> Option<&'p Release> {
        match *self {
            Self::Object(..) => None,
            Self::Release(release) | Self::ChartObject(_, release) => Some(release),
        }
    }

    pub fn id(&self) -> ResourceId {
        match self {
            Self::Object(object, _) => (&object.id).into(),
            Self::ChartObject(object, _) => (&object.steady.id).into(),
            Self::Release(release) => release.id(),
        }
    }

    pub fn namespace(&self) -> &'p str {
        match *self {
            Self::Object(object, _) => &object.id.namespace,
            Self::ChartObject(object, _) => &object.manifest.id.namespace,
            Self::Release(release) => &release.chart.namespace,
        }
    }

    /// The place in the project's files that puts it there.
    pub fn span(&self) -> &'p Span {
        match *self {
            Self::Object(object, _) => object.span(),
            Self::Release(release) | Self::ChartObject(_, release) => &release.span,
        }
    }
}

/// The id, and for a chart's object its release too.
impl std::fmt::Display for Item<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::ChartObject(_, release) => write!(f, "{} of {}", self.id(), release.id()),
            _ => self.id().fmt(f),
        }
    }
}
