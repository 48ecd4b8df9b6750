//! What one cluster is to get, in no particular layout of files.
//!
//! Everything else makes a [`Deployment`], checks one, stores one or compares two. So nothing here
//! knows a path, a template or a report.

mod chart_files;
mod contents;
mod deferred;
mod delivery;
mod manifest;
mod providers;
mod release;
mod resource_id;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use chart_files::{ChartFiles, chart_document, chart_text};
pub use contents::{ChartObject, RenderedChart, HelmRole, VOLATILE};
pub use delivery::{Application, Applications, Part, Pruning};
pub use manifest::{Manifest, Manifests, Origin};
pub use providers::{Item, Providers};
pub use release::{Release, Uninstall, Values};
pub use resource_id::ResourceId;
use serde::{Deserialize, Serialize};

pub use crate::config::Cluster;
use crate::diagnostic::words;
use crate::kube::{Kinds, Object, ObjectId};
use crate::redact::{Landing, Secrecy, Secrets};
use crate::yaml::Writer;

/// All that a deploy does to one cluster: fresh from the project, or read back from a bundle.
#[derive(Clone, Default)]
pub struct Deployment {
    pub cluster: Arc<Cluster>,
    /// `project_name`, if the project sets one. It tells two projects' clusters apart.
    pub project_name: Option<String>,
    /// What it adds to the cluster, in order.
    pub steps: Vec<Step>,
    /// The objects to delete afterwards, in order.
    pub prune: Vec<ObjectId>,
    /// The releases to uninstall last, in order.
    pub uninstall: Vec<Uninstall>,
    /// Objects that are no longer wanted, but must not be deleted.
    pub retained: Vec<ObjectId>,
    /// The globs of `helmsynth.retain`. `None` in a bundle of a release that did not record them.
    pub retain: Option<Vec<String>>,
    /// Globs of the ids that a deploy tool may delete and create, if the server refuses an update.
    pub recreate: Vec<String>,
    /// Set if Argo CD deploys it.
    pub delivery: Option<Applications>,
    pub skipped: Vec<Skipped>,
    /// The values of the tokens that are declared `immutable`, by name.
    pub immutable_inputs: BTreeMap<String, serde_json::Value>,
    /// The objects of templates that are off, as far as they are known. A bundle does not hold them.
    pub switched_off: Vec<Arc<Object>>,
    /// The disabled releases whose charts have been opened, to see which CRDs they would bring.
    pub disabled: Vec<Release>,
    /// The releases whose objects have become `Apply` steps. A bundle holds only those steps.
    pub hydrated: Vec<Release>,
    /// The APIs that someone else installs in the cluster.
    pub api_versions: Vec<String>,
    /// The kinds that the cluster will have: with the CRDs that are applied, and `helmsynth.crds`.
    pub kinds: Kinds,
    /// The same with the CRDs of switched-off templates too, which stay in the cluster.
    pub scopes: Kinds,
}

/// One thing that a deploy adds to the cluster.
#[derive(Clone)]
pub enum Step {
    /// Applies some objects.
    Apply(Manifests),
    /// Installs or upgrades a chart.
    Helm(Box<Release>),
}

/// A template that left no file: because of `off` tokens, or else for `reason`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Skipped {
    pub template: String,
    pub off: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Skipped {
    pub fn why(&self) -> String {
        let verb = if self.off.len() == 1 { "is" } else { "are" };
        let off = || format!("{} {verb} off", words::some(&self.off, 4));
        self.reason.clone().unwrap_or_else(off)
    }
}

impl Deployment {
    /// The `Apply` steps.
    pub fn manifests(&self) -> impl Iterator<Item = &Manifests> + Clone {
        self.steps.iter().filter_map(|step| match step {
            Step::Apply(manifests) => Some(manifests),
            Step::Helm(_) => None,
        })
    }

    /// The objects that it applies itself, in order.
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Manifest>> + Clone {
        self.manifests().flat_map(|manifests| &manifests.objects)
    }

    pub fn releases(&self) -> impl Iterator<Item = &Release> + Clone {
        self.steps.iter().filter_map(|step| match step {
            Step::Helm(release) => Some(&**release),
            Step::Apply(_) => None,
        })
    }

    /// Its releases, and those that it has hydrated.
    pub fn all_releases(&self) -> impl Iterator<Item = &Release> + Clone {
        self.releases().chain(&self.hydrated)
    }

    /// Whether it applies the objects of the release `name` itself.
    pub fn hydrates(&self, name: &str) -> bool {
        self.manifests()
            .any(|own| matches!(&own.origin, Origin::Hydrated { release } if release == name))
    }

    pub fn releases_mut(&mut self) -> impl Iterator<Item = &mut Release> {
        self.steps.iter_mut().filter_map(|step| match step {
            Step::Helm(release) => Some(&mut **release),
            Step::Apply(_) => None,
        })
    }

    /// The objects of its charts, as far as those have been opened.
    pub fn chart_objects(&self) -> impl Iterator<Item = (&Release, &ChartObject)> + Clone {
        self.releases().flat_map(|release| release.objects().iter().map(move |own| (release, own)))
    }

    /// Its own objects, and then those of its charts.
    pub fn all_objects(&self) -> impl Iterator<Item = &Arc<Manifest>> + Clone {
        self.objects().chain(self.chart_objects().map(|(_, object)| &object.manifest))
    }

    /// Whether `api_versions` says that someone else installs the CRD of `id`.
    pub fn is_given_api_of(&self, id: &ObjectId) -> bool {
        let names_kind = |api: &str| api.rsplit_once('/') == Some((&id.api_version, &id.kind));
        self.api_versions.iter().any(|api| *api == id.api_version || names_kind(api))
    }

    /// A chart may print a secret value of its release anywhere, in its objects or its errors.
    pub fn add_secrets_of_values(&self, secrets: &mut Secrets) {
        for release in self.all_releases().filter(|own| {
            own.chart.digest.is_some() || own.files.is_some() || own.contents.is_some()
        }) {
            secrets.add_found_in(Secrecy::Public, &release.values.merged);
        }
        for release in self.all_releases() {
            let Some(contents) = &release.contents else { continue };
            let landing = Landing {
                values: &release.values.merged,
                defaults: &contents.defaults,
                objects: contents.objects.iter().map(|object| &object.manifest.node).collect(),
            };
            secrets.add_landed(&landing, self.all_objects().map(|object| &object.node));
        }
    }

    /// Takes the namespace off the objects of groups whose kinds have turned out to be cluster-scoped.
    pub fn drop_stray_namespaces(&mut self, writer: &Writer) {
        for step in &mut self.steps {
            if let Step::Apply(Manifests { origin: Origin::Group { .. }, objects }) = step {
                for object in objects.iter_mut().filter(|own| self.scopes.is_stray(&own.id)) {
                    *object = Manifest::written(object.without_namespace(), writer);
                }
            }
        }
    }

    /// The deferred tokens that are still to be filled in.
    pub fn deferred(&self) -> BTreeSet<String> {
        let in_values = self.releases().flat_map(|release| &release.values.deferred);
        self.objects().flat_map(|object| &object.deferred).chain(in_values).cloned().collect()
    }
}
