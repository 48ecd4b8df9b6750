//! Renders a project into a deployment for each cluster. It reads no file, and reports only what
//! stops it from rendering; judging the result is for `validate`.

pub mod delivery;
mod early_roles;
mod file;
mod groups;
mod manifests;
mod memo;
mod off;
mod prune;
mod rendered;
mod spellings;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use file::RenderedFile;
use memo::Memo;
pub use rendered::Rendered;

use crate::config::{Group, ClusterConfig};
use crate::deployment::{Deployment, Manifests, Origin, Release, Step, Values};
use crate::diagnostic::Diagnostics;
use crate::kube::Kinds;
use crate::kube::schema::CustomKind;
use crate::project::{ManifestTemplate, Project, Stage};
use crate::template::TokenState;
use crate::yaml::Writer;

/// Renders one project for any number of clusters, and remembers what they can share.
pub struct Planner<'a> {
    project: &'a Project,
    writer: Writer,
    /// For each manifest template, for each of its pieces.
    objects: Vec<Vec<manifests::PieceMemos>>,
    /// The same for the files of each group.
    group_objects: Vec<Vec<Vec<manifests::PieceMemos>>>,
    /// By release.
    values: HashMap<&'a str, Memo<Values>>,
}

impl<'a> Planner<'a> {
    pub fn new(project: &'a Project) -> Self {
        let memos = |manifest: &ManifestTemplate| {
            manifest.template.pieces.iter().map(|_| Default::default()).collect()
        };
        let releases = project.definition.catalog.names();
        Self {
            project,
            writer: Writer::reserving(project.definition.inputs.deferred()),
            objects: project.templates.manifests.iter().map(memos).collect(),
            group_objects: project
                .templates
                .groups
                .iter()
                .map(|files| files.iter().map(memos).collect())
                .collect(),
            values: releases.map(|name| (name, Memo::default())).collect(),
        }
    }

    /// One cluster's deployment. If there is an error it is incomplete, but can still be checked.
    pub fn render(&self, config: &ClusterConfig, faults: &mut Diagnostics) -> Deployment {
        let mut skipped = Vec::new();
        let (mut files, mut switched_off) = self.manifests(config, &mut skipped, faults);
        let groups = self.groups(config, &mut skipped, &mut switched_off, faults);
        manifests::drop_defined_fallbacks(&mut files, &groups);
        let tenancy = &config.profile.settings.tenancy;
        let roles = early_roles::take(&mut files, &self.project.templates, tenancy);
        manifests::skip_empty(&mut files, &mut skipped);
        let releases = self.releases(config, &mut skipped, faults);
        let steps = in_order(config, files, groups, roles, releases);

        let mut deployment = Deployment { steps, ..Deployment::default() };
        let objects: Vec<_> = deployment.objects().collect();
        let applied = objects.iter().filter_map(|object| object.defines.clone());
        let kinds = Kinds::default().or(Arc::new(applied.collect())).or(self.project.crds.clone());
        let off_objects: Vec<_> = switched_off.objects.iter().map(|(own, _)| own.clone()).collect();
        let left_behind = off_objects.iter().filter_map(|object| CustomKind::of(object));
        let scopes = kinds.clone().or(Arc::new(left_behind.collect()));
        let catalog = &self.project.definition.catalog;
        let pruning = prune::plan(config, catalog, &objects, &switched_off, &scopes, faults);

        deployment = Deployment {
            cluster: config.cluster.clone(),
            project_name: self.project.explicit_name().map(str::to_owned),
            prune: pruning.objects,
            uninstall: pruning.uninstalls,
            retained: pruning.retained,
            retain: Some(
                config
                    .profile
                    .settings
                    .retain
                    .iter()
                    .map(|glob| glob.as_str().to_owned())
                    .collect(),
            ),
            recreate: config
                .profile
                .settings
                .recreate
                .iter()
                .map(|glob| glob.as_str().to_owned())
                .collect(),
            skipped,
            immutable_inputs: self.immutable_inputs(config),
            switched_off: off_objects,
            api_versions: config.profile.settings.api_versions.clone(),
            kinds,
            scopes,
            ..deployment
        };
        deployment.drop_stray_namespaces(&self.writer);
        deployment
    }

    fn immutable_inputs(&self, config: &ClusterConfig) -> BTreeMap<String, serde_json::Value> {
        let declared = self.project.definition.inputs.declarations.values();
        declared
            .filter(|token| token.immutable)
            .filter_map(|token| match config.scope.tokens.state(&token.name)? {
                TokenState::Set(value) => Some((token.name.clone(), value.to_json_value())),
                TokenState::None => Some((token.name.clone(), serde_json::Value::Null)),
                _ => None,
            })
            .collect()
    }
}

/// The templates before Helm, the groups that follow no release, the tenants' `roles` (any of those
/// may define their Namespace), each release with the groups that follow it, and the templates after Helm. A disabled release keeps its place for its groups.
fn in_order(
    config: &ClusterConfig,
    files: Vec<RenderedFile>,
    groups: Vec<(&Group, Manifests)>,
    roles: Option<RenderedFile>,
    releases: Vec<Release>,
) -> Vec<Step> {
    let mut followers: HashMap<Option<&String>, Vec<Step>> = HashMap::new();
    for (group, manifests) in groups {
        followers.entry(group.follows.as_ref()).or_default().push(Step::Apply(manifests));
    }
    let (before, after): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.manifest.stage == Stage::PreHelm);
    let mut steps: Vec<Step> = before.into_iter().map(apply).collect();
    steps.extend(followers.remove(&None).unwrap_or_default());
    steps.extend(roles.map(apply));
    let mut enabled = releases.into_iter().peekable();
    for name in config.profile.releases.iter().map(|release| &release.name) {
        steps.extend(enabled.next_if(|own| own.name == *name).map(|own| Step::Helm(own.into())));
        steps.extend(followers.remove(&Some(name)).unwrap_or_default());
    }
    steps.extend(after.into_iter().map(apply));
    steps
}

fn apply(RenderedFile { manifest, objects }: RenderedFile) -> Step {
    let origin = Origin::Template { stage: manifest.stage, name: manifest.name.clone() };
    Step::Apply(Manifests { origin, objects })
}
