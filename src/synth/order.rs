//! What creates each Namespace and CRD, and whether that comes before its use.

use std::collections::HashMap;

use super::{Plan, PlannedRelease, PlannedStep};
use crate::bundle::release_id;
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::kube::Object;
use crate::kube::references::{self, Relation};

/// An object or a release, in a plan.
#[derive(Clone, Copy)]
pub enum Item<'p> {
    /// With the name of its template.
    Object(&'p Object, &'p str),
    Release(&'p PlannedRelease),
}

/// The first item to create each Namespace and CRD, by its position in [`Providers::items`].
pub struct Providers<'p> {
    /// In the order in which they reach the cluster.
    pub items: Vec<Item<'p>>,
    namespaces: HashMap<&'p str, usize>,
    crds: HashMap<(&'p str, &'p str), usize>,
}

impl<'p> Providers<'p> {
    pub fn of(plan: &'p Plan) -> Self {
        let mut items = Vec::new();
        for step in plan.steps() {
            match step {
                PlannedStep::Apply(file) => items.extend(
                    file.objects.iter().map(|object| Item::Object(object, &file.manifest.name)),
                ),
                PlannedStep::Helm(release) => items.push(Item::Release(release)),
            }
        }
        let (mut namespaces, mut crds) = (HashMap::new(), HashMap::new());
        for (position, item) in items.iter().enumerate().rev() {
            match *item {
                Item::Object(object, _) if object.id.is("", "Namespace") => {
                    namespaces.extend([(&*object.id.name, position)])
                }
                Item::Object(object, _) => {
                    crds.extend(references::defined_by(object).map(|kind| (kind, position)))
                }
                Item::Release(release) if release.chart.create_namespace => {
                    namespaces.extend([(&*release.chart.namespace, position)])
                }
                Item::Release(_) => {}
            }
        }
        Self { items, namespaces, crds }
    }

    /// The positions of the items that must be in the cluster before `item`.
    pub fn needed_by(&self, item: Item) -> impl Iterator<Item = (Relation, usize)> {
        let crd = match item {
            Item::Object(object, _) => {
                self.crds.get(&(object.id.group(), &*object.id.kind)).copied()
            }
            Item::Release(_) => None,
        };
        let namespace = self.namespaces.get(item.namespace()).map(|at| (Relation::Namespace, *at));
        namespace.into_iter().chain(crd.map(|at| (Relation::Crd, at)))
    }
}

impl Item<'_> {
    pub fn id(&self) -> String {
        match self {
            Self::Object(object, _) => object.id.to_string(),
            Self::Release(release) => release_id(&release.name),
        }
    }

    fn namespace(&self) -> &str {
        match self {
            Self::Object(object, _) => &object.id.namespace,
            Self::Release(release) => &release.chart.namespace,
        }
    }

    fn span(&self, plan: &Plan) -> Span {
        match self {
            Self::Object(object, _) => object.span().clone(),
            Self::Release(own) => {
                let release =
                    plan.region.profile.releases.iter().find(|release| release.name == own.name);
                release.map(|release| release.span.clone()).unwrap_or_default()
            }
        }
    }
}

/// Every cluster has these from the start.
const STANDARD_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

pub fn check(plan: &Plan, faults: &mut Diagnostics) {
    let providers = Providers::of(plan);
    for (position, item) in providers.items.iter().enumerate() {
        for (relation, at) in providers.needed_by(*item).filter(|(_, at)| *at > position) {
            let needed = match relation {
                Relation::Namespace if STANDARD_NAMESPACES.contains(&item.namespace()) => continue,
                Relation::Namespace => format!("its Namespace `{}`", item.namespace()),
                _ => "its CRD".to_owned(),
            };
            let provider = providers.items[at];
            let hint = match (item, provider) {
                (Item::Object(_, own), Item::Object(_, other)) if *own == other => {
                    "move that object up in the file".to_owned()
                }
                (_, Item::Object(_, other)) => format!(
                    "files apply in name order, `post-helm-*` last: rename {other} to come first"
                ),
                (Item::Object(_, own), Item::Release(_)) => format!(
                    "rename the template to post-helm-{own}, or define the Namespace before it"
                ),
                (Item::Release(_), Item::Release(other)) => {
                    format!("set `create_namespace: true`, or `needs: [{}]`", other.name)
                }
            };
            faults.push(
                Diagnostic::error(format!(
                    "{} is applied before {needed}, which {} creates later",
                    item.id(),
                    provider.id()
                ))
                .at(&item.span(plan))
                .also(&provider.span(plan), "created here")
                .hint(hint),
            );
        }
    }
}
