//! Plans the Applications by which Argo CD deploys a deployment, once its charts are open.

use std::sync::Arc;

use crate::argocd::application::{self, COMPARE_OPTIONS, SYNC_OPTIONS};
use crate::argocd::delivery::ArgoCdSettings;
use crate::config::{Group, ReleaseConfig, ClusterConfig};
use crate::deployment::{
    Application, ChartObject, Applications, Deployment, Manifest, Part, Pruning, HelmRole, Step,
};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::kube::{Object, names, secret};
use crate::template::{self, ScopeReader};
use crate::yaml::{Budget, Node, Writer};

/// One Application for each part of the config, even if that has no object: its last one must be
/// pruned too. A disabled release has none, so Argo CD leaves it alone.
pub fn plan(
    settings: &ArgoCdSettings,
    groups: &[Group],
    config: &ClusterConfig,
    deployment: &Deployment,
    faults: &mut Diagnostics,
) -> Applications {
    let mut planner = ApplicationList { config, applications: Vec::new(), faults };
    let add_groups = |planner: &mut ApplicationList, release: Option<&String>| {
        for group in groups.iter().filter(|group| group.follows.as_ref() == release) {
            planner.add(
                Part::Manifests(group.name.clone()),
                group.application.as_ref(),
                Pruning::Always,
            );
        }
    };
    planner.add(Part::PreHelm, None, Pruning::Always);
    add_groups(&mut planner, None);
    for release in &config.profile.releases {
        if release.enabled.value {
            let crds = Part::Crds(release.name.clone());
            if deployment.manifests().any(|own| Part::of(&own.origin) == crds) {
                planner.add(crds, None, Pruning::Always);
            }
            // We cannot mark a chart's objects, nor know which of them its last version had.
            let pruning =
                if release.hydration.is_some() { Pruning::Always } else { Pruning::Confirm };
            planner.add(Part::Release(release.name.clone()), release.application.as_ref(), pruning);
        }
        add_groups(&mut planner, Some(&release.name));
    }
    planner.add(Part::PostHelm, None, Pruning::Always);
    let is_leaving =
        |own: &&ReleaseConfig| !own.enabled.value && config.profile.settings.removes(&own.name);
    for release in config.profile.releases.iter().rev().filter(is_leaving) {
        let pruning = if is_safe_to_uninstall(release, config, deployment) {
            Pruning::Always
        } else {
            Pruning::Confirm
        };
        let own =
            planner.add(Part::Release(release.name.clone()), release.application.as_ref(), pruning);
        own.uninstalls_in = Some(release.chart.namespace.clone());
    }
    Applications { settings: settings.clone(), applications: planner.applications }
}

struct ApplicationList<'a> {
    config: &'a ClusterConfig,
    applications: Vec<Application>,
    faults: &'a mut Diagnostics,
}

impl ApplicationList<'_> {
    fn add(&mut self, part: Part, overlay: Option<&Node>, usual: Pruning) -> &mut Application {
        let reader = ScopeReader::new(&self.config.scope);
        let fill =
            |own| template::fill_tokens(own, &reader, false, &mut Budget::default(), self.faults);
        let overlay = overlay.map_or_else(|| Node::map([]), fill);
        for (name, span) in template::tokens_in(&overlay) {
            let error =
                Diagnostic::error(format!("the token `{name}` has no value for this Application"));
            self.faults.push(error.at(&span).hint("use one that is set: neither off nor deferred"));
        }
        let name = match overlay.at("metadata.name").filter(|own| !own.is_null()) {
            None => application::name(&self.config.cluster.cluster_name, &part.name()),
            Some(own) => {
                if !own
                    .as_str()
                    .is_some_and(|name| name.len() <= 63 && names::is_dns_subdomain(name))
                {
                    let error =
                        Diagnostic::error("this is not a name for an Application").at(&own.span);
                    self.faults
                        .push(error.hint("use at most 63 lower-case letters, digits, `-` and `.`"));
                }
                own.text()
            }
        };
        let options = overlay.items_at("spec.syncPolicy.syncOptions").iter();
        let pruning = match options.filter_map(|own| own.as_str()?.strip_prefix("Prune=")).next() {
            _ if overlay
                .at("spec.syncPolicy.automated.prune")
                .is_some_and(|own| own.as_bool() != Some(true)) =>
            {
                Pruning::Never
            }
            Some("false") => Pruning::Never,
            Some("confirm") => Pruning::Confirm,
            Some(_) => Pruning::Always,
            None => usual,
        };
        self.applications.push(Application { name, part, pruning, overlay, uninstalls_in: None });
        self.applications.last_mut().expect("one was just added")
    }
}

/// Whether its chart has nothing that we would have marked, whatever values it ran with.
/// Argo CD prunes no CRD.
fn is_safe_to_uninstall(release: &ReleaseConfig, config: &ClusterConfig, deployment: &Deployment) -> bool {
    let is_at_risk = |own: &ChartObject| {
        own.role == HelmRole::Managed
            && !own.manifest.id.is_crd()
            && config.profile.settings.spares(&own.manifest, &deployment.scopes)
    };
    let opened = deployment.disabled.iter().find(|own| {
        own.name == release.name && own.contents.as_ref().is_some_and(|chart| !chart.may_hold_data)
    });
    release.hydration.is_some() || opened.is_some_and(|own| !own.objects().iter().any(is_at_risk))
}

/// Makes Argo CD treat our objects as any deploy must: it spares what must stay, and a key that
/// leaves a Secret leaves the cluster.
pub fn adapt_objects(config: &ClusterConfig, deployment: &mut Deployment) {
    let mut steps = std::mem::take(&mut deployment.steps);
    for step in &mut steps {
        let Step::Apply(manifests) = step else { continue };
        for object in &mut manifests.objects {
            if object.node.get("stringData").is_some() && secret::is_secret(&object.node) {
                let node = secret::as_sent(&object.node);
                *object = Manifest::new(Object { id: object.id.clone(), node });
            }
            if config.profile.settings.spares(object, &deployment.scopes)
                && application::prune_option(object).is_none()
            {
                *object = object.spared.get_or_init(|| spared(object)).clone();
            }
        }
    }
    deployment.steps = steps;
}

/// Without `IgnoreExtraneous`, its Application would be out of sync for ever once it has left.
fn spared(object: &Object) -> Arc<Manifest> {
    let with = |key: &'static str, option: &str| {
        let options: Vec<&str> = object.annotation(key).into_iter().chain([option]).collect();
        (key, Node::from(&*options.join(",")))
    };
    let annotations =
        Node::map([with(SYNC_OPTIONS, "Prune=false"), with(COMPARE_OPTIONS, "IgnoreExtraneous")]);
    let node = object.node.merged(&annotations.nested(&["metadata", "annotations"]));
    Manifest::written(Object { id: object.id.clone(), node }, &Writer::default())
}
