//! Completes a fresh plan: opens its charts, hydrates releases, and adds what delivery needs.

use super::hydrate;
use super::planner::Planner;
use crate::base::Diagnostics;
use crate::charts::{Address, Charts, RenderTwice};
use crate::kube::schema;
use crate::model::{Deployment, Release, ReleaseSpec};
use crate::project::{ClusterConfig, ReleaseConfig};

impl Planner<'_> {
    /// One cluster's deployment. After an error it is incomplete, but can still be checked.
    pub fn deployment(
        &self,
        config: &ClusterConfig,
        charts: &Charts,
        twice: RenderTwice,
        faults: &mut Diagnostics,
    ) -> Deployment {
        let plan = self.plan(config, charts, faults);
        if faults.has_errors() {
            return Deployment::unopened(plan);
        }
        // Render twice where the objects are committed or a controller renders them, to find
        // generated values.
        let is_gitops = config.profile.settings.deploy_method.is_gitops();
        let twice =
            |release: &ReleaseSpec| is_gitops || release.hydration.is_some() || twice(release);
        let opened = charts.open(plan, &twice, faults);
        charts.check_unused_values(&opened, faults);
        if !is_gitops {
            charts.warn_of_rotating_secrets(&opened, faults);
        }
        let deployment = hydrate::hydrated(opened, &charts.writer, faults);
        Deployment { disabled: self.disabled_releases(config, charts, &deployment), ..deployment }
    }

    /// The disabled releases that matter: an object may need their CRDs, and a controller that
    /// uninstalls one must not delete its data. None is pulled just for this.
    fn disabled_releases(
        &self,
        config: &ClusterConfig,
        charts: &Charts,
        deployment: &Deployment,
    ) -> Vec<Release> {
        let settings = &config.profile.settings;
        let matters = |release: &&ReleaseConfig| {
            !release.enabled.value
                && (release.path.is_some()
                    || charts.sources.locked(&Address::of(&release.chart)).is_some())
                && (settings.deploy_method.is_gitops() && settings.removes(&release.name)
                    || deployment.all_objects().any(|object| !schema::is_built_in(object)))
        };
        let open = |release: &ReleaseConfig| {
            let spec = self.release(release, config, charts, &mut Diagnostics::default());
            let is_readable = release.path.is_some() == spec.is_local();
            is_readable
                .then(|| charts.open_disabled(ReleaseSpec { hydration: None, ..spec }, deployment))
        };
        config.profile.releases.iter().filter(matters).filter_map(open).collect()
    }
}
