//! Readies each cluster's deployment for Argo CD, and keeps the clusters of one hub apart.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::argocd::delivery::Topology;
use crate::charts::Charts;
use crate::config::ClusterConfig;
use crate::deployment::{Applications, Deployment};
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::layout::{self, FileContent};
use crate::project::Project;
use crate::{synth, validate};

/// The file that a person applies to the hub, if the project has one.
pub fn hub_root(project: &Project) -> Option<FileContent> {
    let settings = project.delivery().filter(|own| own.mode == Topology::Hub)?;
    Some(layout::argocd::hub_root(&settings, project.explicit_name()).into())
}

/// The names that only one cluster may have in a hub, each with the cluster that has it.
#[derive(Default)]
pub struct Hub(Mutex<HashMap<String, Arc<str>>>);

impl Hub {
    pub fn deliver(
        &self,
        project: &Project,
        charts: Option<&Charts>,
        config: &ClusterConfig,
        deployment: &mut Deployment,
        faults: &mut Diagnostics,
    ) {
        let Some(settings) = &config.profile.settings.delivery else { return };
        let has_lock = charts.is_some_and(|charts| charts.sources.has_lock());
        if !has_lock && deployment.releases().any(|own| !own.is_local()) {
            let error = "delivery by Argo CD needs to open the charts, but there is no lock file";
            faults.push(Diagnostic::error(error).at(&settings.span).hint("run `helmsynth lock`"));
        }
        if let Some(charts) = charts.filter(|_| !faults.has_errors()) {
            charts.find_volatile(deployment, |_| true, faults);
        }
        let delivery =
            synth::delivery::plan(settings, &project.definition.groups, config, deployment, faults);
        validate::delivery::check(deployment, &delivery, config, faults);
        if settings.mode == Topology::Hub {
            self.claim_names(&delivery, config, faults);
        }
        synth::delivery::adapt_objects(config, deployment);
        deployment.delivery = Some(delivery);
    }

    fn claim_names(&self, delivery: &Applications, config: &ClusterConfig, faults: &mut Diagnostics) {
        let (settings, name_of_cluster) = (&delivery.settings, &config.cluster.name);
        let mut owners = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut claim = |what: String, span: &Span, hint: &str| {
            if owners.entry(what.clone()).or_insert_with(|| name_of_cluster.clone()) != name_of_cluster {
                faults.push(
                    Diagnostic::error(format!("several clusters have {what}")).at(span).hint(hint),
                );
            }
        };
        let destination = settings.destination_of(&config.cluster.cluster_name);
        claim(
            format!("the destination `{destination}`"),
            &settings.span,
            "set `destination` in each cluster's own `context`",
        );
        for own in &delivery.applications {
            let span = own.overlay.at("metadata.name").map_or(&settings.span, |name| &name.span);
            claim(
                format!("an Application named `{}`", own.name),
                span,
                "put `{{CLUSTER_NAME}}` into its `application.metadata.name`",
            );
        }
    }
}
