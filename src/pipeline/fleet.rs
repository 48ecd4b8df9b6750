//! The one loop over a project's clusters.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::delivery::Hub;
use super::{charts, schemas};
use crate::charts::{Charts, Unlocked};
use crate::config::{Cluster, ClusterConfig};
use crate::diagnostic::{Diagnostic, Diagnostics, FleetFaults, Progress};
use crate::project::Project;
use crate::synth::{Rendered, Planner};
use crate::validate;

/// Clusters to work on between two looks at their errors and results, which bounds both.
pub const BATCH: usize = 256;

/// A project, with all that its clusters share while one command runs.
pub struct Pipeline<'a> {
    pub project: &'a Project,
    synthesizer: Planner<'a>,
    pub charts: Option<Charts<'a>>,
    hub: Hub,
}

impl<'a> Pipeline<'a> {
    pub fn new(project: &'a Project, unlocked: Unlocked, faults: &mut Diagnostics) -> Self {
        let charts = charts::of(project, unlocked, faults);
        Self { project, synthesizer: Planner::new(project), charts, hub: Hub::default() }
    }

    /// For work that needs only each cluster's configuration.
    pub fn without_charts(project: &'a Project) -> Self {
        Self { project, synthesizer: Planner::new(project), charts: None, hub: Hub::default() }
    }

    /// An error unless just one cluster is selected, as `what` requires.
    pub fn require_one(&self, what: &str) -> Result<(), Diagnostic> {
        let (noun, count) = (self.project.fleet.noun(), self.project.selected.len());
        let error = Diagnostic::error(format!("{what} one {noun}, but {count} are selected"));
        if count > 1 { Err(error.hint(format!("name one with `--{noun}`"))) } else { Ok(()) }
    }

    /// Renders and validates one cluster; `None` if it has an error.
    pub fn render(&self, config: ClusterConfig, faults: &mut Diagnostics) -> Option<Rendered> {
        let mut deployment = self.synthesizer.render(&config, faults);
        charts::open(self.charts.as_ref(), &self.synthesizer, &config, &mut deployment, faults);
        let inputs = &self.project.definition.inputs;
        validate::check(&deployment, &config.profile.settings, inputs, faults);
        self.hub.deliver(self.project, self.charts.as_ref(), &config, &mut deployment, faults);
        let rendered = Rendered::new(self.project, config, deployment);
        if !faults.is_empty() {
            faults.censor(rendered.secrets());
        }
        (!faults.has_errors()).then_some(rendered)
    }

    /// Renders each selected cluster, and gives `work` those that have no error.
    pub fn each<T: Send>(
        &self,
        faults: &mut Diagnostics,
        work: impl Fn(Rendered, &mut Diagnostics) -> Option<T> + Sync,
    ) -> Vec<T> {
        self.in_batches(
            "rendering",
            faults,
            |_| (),
            |(), config, own| work(self.render(config, own)?, own),
        )
    }

    /// Runs `work` on each selected cluster, in parallel, and reports a fault that many share once.
    /// `prepare` gets each batch of them first.
    pub fn in_batches<P: Sync, T: Send>(
        &self,
        activity: &'static str,
        faults: &mut Diagnostics,
        mut prepare: impl FnMut(&[&Cluster]) -> P,
        work: impl Fn(&P, ClusterConfig, &mut Diagnostics) -> Option<T> + Sync,
    ) -> Vec<T> {
        let Project { selected, fleet, .. } = self.project;
        let progress = Progress::start(activity, selected.len(), fleet.noun());
        let (mut results, mut found, mut done) = (Vec::new(), FleetFaults::default(), 0);
        // The first goes alone: it fills the memos, and meets a runaway template only once.
        let (first, rest) = selected.split_at(selected.len().min(1));
        // An input past a limit is slow to refuse, and every cluster may have it.
        let stop = AtomicBool::new(faults.ends_the_run());
        let stopped = || stop.load(Ordering::Relaxed);
        for batch in first.chunks(1).chain(rest.chunks(BATCH)).take_while(|_| !stopped()) {
            let prepared = prepare(&batch.iter().map(|at| &fleet.clusters[*at]).collect::<Vec<_>>());
            let one = |position: &usize| {
                let mut own = Diagnostics::default();
                if stopped() {
                    return (None, own);
                }
                let config = self.project.cluster(*position, &mut own);
                let profile = config.profile.clone();
                let result = work(&prepared, config, &mut own);
                own.allow(|warning| profile.settings.allow.covers(warning));
                stop.fetch_or(own.ends_the_run(), Ordering::Relaxed);
                progress.count((result, own))
            };
            let all = || batch.par_iter().map(one).collect::<Vec<_>>();
            let outcomes = match done {
                0 => schemas::built_beside(self.project, &fleet.clusters[batch[0]], all),
                _ => all(),
            };
            for (position, (result, own)) in batch.iter().zip(outcomes) {
                results.extend(result);
                found.add(&fleet.clusters[*position].name, own);
            }
            done += batch.len();
        }
        faults.extend(found.finish(done));
        results
    }
}
