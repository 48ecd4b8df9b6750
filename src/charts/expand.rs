//! Adds each release's objects to a deployment.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::apis::Apis;
use super::helm::HelmFailure;
use super::job::RenderJob;
use super::renderer::{Render, Renderer};
use super::sources::ChartSources;
use super::{hydrate, refusal, settle, unused, volatile};
use crate::charts::{crds, printed};
use crate::deployment::{
    ChartObject, RenderedChart, Deployment, Manifest, Origin, Release, HelmRole, Step, Cluster,
};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::project::Project;
use crate::yaml::{Node, Path, Writer};

/// Opens a project's local charts, and with a lock file its remote ones.
pub struct Charts<'a> {
    project: &'a Project,
    pub sources: ChartSources<'a>,
    renderer: Renderer,
    writer: Writer,
}

impl<'a> Charts<'a> {
    pub fn new(sources: ChartSources<'a>) -> Self {
        let (project, renderer) = (sources.project, Renderer::new(sources.archives.clone()));
        let writer = Writer::reserving(project.definition.inputs.deferred());
        Self { project, sources, renderer, writer }
    }

    fn job<'r>(&self, release: &'r Release, cluster: &Cluster) -> Result<RenderJob<'r>, Diagnostic> {
        let mut job = RenderJob::new(release, self.sources.archive(release)?, cluster, self.project);
        job.apis =
            release.contents.as_ref().map(|contents| contents.apis.clone()).unwrap_or_default();
        Ok(job)
    }

    /// Pins each release that it can open to its archive, and gives it its contents unless there is
    /// a fault in that.
    pub fn expand(&self, deployment: &mut Deployment, faults: &mut Diagnostics) {
        let opens = |release: &&mut Release| self.sources.can_open(release);
        let mut releases: Vec<&mut Release> = deployment.releases_mut().filter(opens).collect();
        if releases.is_empty() {
            return;
        }
        let pin = |release: &mut &mut Release| {
            let archive =
                self.sources.archive(release).map_err(|error| error.or_at(&release.span))?;
            if !release.is_local() {
                (release.chart.version, release.chart.digest) =
                    (archive.address.version.clone(), Some(archive.key.digest()));
            }
            Ok(())
        };
        let errors: Vec<Diagnostic> =
            releases.par_iter_mut().map(pin).filter_map(Result::err).collect();
        if !errors.is_empty() {
            return faults.extend(errors.into_iter().collect::<Diagnostics>());
        }
        let mut contents = self.contents(deployment, faults).into_iter();
        deployment
            .releases_mut()
            .filter(opens)
            .for_each(|release| release.contents = contents.next().flatten());
        crds::apply_before_releases(deployment, &self.writer, faults);
        learn_kinds(deployment, &self.writer);
    }

    /// Puts their objects in the place of the releases that have `hydrate`, once they are expanded.
    pub fn hydrate(&self, deployment: &mut Deployment, faults: &mut Diagnostics) {
        if deployment.releases().any(|own| own.hydration.is_some()) {
            self.find_volatile(deployment, |own| own.hydration.is_some(), faults);
            hydrate::hydrate(deployment, &self.writer, faults);
            learn_kinds(deployment, &self.writer);
        }
    }

    fn contents(&self, deployment: &Deployment, faults: &mut Diagnostics) -> Vec<Option<RenderedChart>> {
        let jobs: Result<Vec<RenderJob>, _> = deployment
            .releases()
            .filter(|own| self.sources.can_open(own))
            .map(|own| self.job(own, &deployment.cluster))
            .collect();
        let Some(jobs) = faults.take(jobs) else { return Vec::new() };
        let mut outside: Apis = deployment.api_versions.iter().cloned().collect();
        self.project.crds.all().for_each(|crd| outside.add_crd(crd));
        let ours = deployment
            .manifests()
            .filter(|own| !matches!(own.origin, Origin::Crds { .. }))
            .flat_map(|own| &own.objects);
        let known = outside.with(
            &ours.filter_map(|own| own.defines.as_ref()).flat_map(|crd| crd.apis()).collect(),
        );
        let Some(round) = faults.take(settle::settle(&self.renderer, &jobs, &known)) else {
            return Vec::new();
        };

        let lost = round.lost_crds(&self.renderer, &jobs, &known);

        let (mut contents, mut so_far) =
            (Vec::new(), deployment.api_versions.iter().cloned().collect::<Apis>());
        let mut renders = jobs.iter().zip(round.renders).zip(lost);
        for step in &deployment.steps {
            if let Step::Apply(own) = step {
                own.objects
                    .iter()
                    .filter_map(|own| own.defines.as_ref())
                    .for_each(|crd| so_far.add_crd(crd));
                continue;
            }
            if matches!(step, Step::Helm(release) if !self.sources.can_open(release)) {
                continue;
            }
            contents.extend(renders.next().map(|((job, render), lost_crd)| {
                let job = job.among(&round.apis);
                let render =
                    render.map_err(|failure| faults.extend(explain(&job, failure))).ok()?;
                Some(RenderedChart { lost_crd, ..self.contents_of(job, &render, &mut so_far) })
            }));
        }
        contents
    }

    /// `so_far` are the APIs that the steps before this one bring. It gains this one's.
    fn contents_of(&self, job: RenderJob, render: &Render, so_far: &mut Apis) -> RenderedChart {
        let add_crds = |so_far: &mut Apis, role: HelmRole| {
            let crds = render
                .iter()
                .filter(|own| own.role == role)
                .filter_map(|own| own.manifest.defines.as_ref());
            crds.for_each(|crd| so_far.add_crd(crd));
        };
        add_crds(so_far, HelmRole::CrdFolder);
        let mut objects = render.to_vec();
        let is_early = |object: &ChartObject| {
            let api = &object.manifest.id.api_version;
            !crate::kube::schema::is_built_in(&object.manifest)
                && !so_far.has(api)
                && job.apis.iter().any(|own| own.starts_with(api))
        };
        if objects.iter().any(is_early)
            && let Ok(first) = self.renderer.render_or_recall_refusal(&job.among(so_far))
        {
            let installed: HashSet<_> = first.iter().map(|own| &own.manifest.id).collect();
            objects
                .iter_mut()
                .for_each(|own| own.only_on_upgrade = !installed.contains(&own.manifest.id));
        }
        add_crds(so_far, HelmRole::Managed);
        add_crds(so_far, HelmRole::Hook);
        RenderedChart {
            objects,
            lost_crd: None,
            tests_capabilities: job.questions.has_any,
            may_hold_data: job.archive.facts.may_hold_data,
            defaults: job.archive.defaults.clone(),
            apis: job.apis,
            stand_ins: job.stand_ins,
        }
    }

    /// The default values of a release's chart, if that can be opened. `expand` reports why not.
    pub fn defaults(&self, release: &Release) -> Option<Node> {
        let archive = self.sources.can_open(release).then(|| self.sources.archive(release))?;
        Some(archive.ok()?.defaults.clone())
    }

    /// The release's values, with text in place of each number or boolean that the chart prints into
    /// a string otherwise than it was typed. `None` if there is no such value.
    pub fn values_as_printed(&self, release: &Release, cluster: &Cluster) -> Option<Node> {
        let job = self.sources.can_open(release).then(|| self.job(release, cluster))?.ok()?;
        let paths = printed::respelt_paths(&self.renderer, &job.among(&Apis::default()));
        let as_text = |values: Node, path: &Path| printed::as_text_at(&values, path);
        (!paths.is_empty()).then(|| paths.iter().fold(release.values.merged.clone(), as_text))
    }

    /// Gives a disabled release its contents, if it renders among the APIs of `deployment`.
    pub fn try_to_open(&self, release: &mut Release, deployment: &Deployment) {
        let crds = deployment
            .all_objects()
            .filter_map(|own| own.defines.as_ref())
            .flat_map(|crd| crd.apis());
        let mut apis: Apis = crds.chain(deployment.api_versions.iter().cloned()).collect();
        release.contents = self.job(release, &deployment.cluster).ok().and_then(|job| {
            let job = job.among(&apis);
            let render = self.renderer.render_or_recall_refusal(&job).ok()?;
            Some(self.contents_of(job, &render, &mut apis))
        });
    }

    pub fn check_unused_values(&self, deployment: &Deployment, faults: &mut Diagnostics) {
        for release in deployment.releases().filter(|own| own.contents.is_some()) {
            if let Some(job) = faults.take(self.job(release, &deployment.cluster)) {
                unused::check(&self.renderer, &job, faults);
            }
        }
    }

    /// Renders the releases that `pick` takes a second time, and marks what comes out differently.
    pub fn find_volatile(
        &self,
        deployment: &mut Deployment,
        pick: impl Fn(&Release) -> bool,
        faults: &mut Diagnostics,
    ) {
        let cluster = deployment.cluster.clone();
        let mut releases: Vec<_> =
            deployment.releases_mut().filter(|own| own.contents.is_some() && pick(own)).collect();
        let mark = |release: &mut &mut Release| {
            let job = self.job(release, &cluster)?.repeated();
            let second = self.renderer.render(&job).map_err(|failure| explain(&job, failure))?;
            release.contents.iter_mut().for_each(|own| volatile::mark(&mut own.objects, &second));
            Ok(())
        };
        let errors: Vec<Diagnostics> =
            releases.par_iter_mut().map(mark).filter_map(Result::err).collect();
        errors.into_iter().for_each(|errors| faults.extend(errors));
    }
}

fn explain(job: &RenderJob, failure: HelmFailure) -> Diagnostics {
    match failure {
        HelmFailure::Refused(said) => refusal::explain(job, &said),
        HelmFailure::Broken(error) => error.or_at(&job.release.span).into(),
    }
}

/// Adds the charts' CRDs to the kinds, and takes the namespace off objects that these call cluster-scoped.
fn learn_kinds(deployment: &mut Deployment, writer: &Writer) {
    // Of two definitions the later counts, and Helm leaves a CRD that exists alone.
    let charts = deployment.chart_objects().map(|(_, own)| &own.manifest);
    let crds = Arc::new(
        charts.chain(deployment.objects()).filter_map(|own| own.defines.clone()).collect(),
    );
    deployment.kinds = std::mem::take(&mut deployment.kinds).under(Arc::clone(&crds));
    deployment.scopes = std::mem::take(&mut deployment.scopes).under(crds);
    deployment.drop_stray_namespaces(writer);
    let scopes = deployment.scopes.clone();
    let objects = deployment
        .releases_mut()
        .flat_map(|own| &mut own.contents)
        .flat_map(|own| &mut own.objects);
    for own in objects.filter(|own| scopes.is_stray(&own.manifest.id)) {
        own.manifest = Manifest::new(own.manifest.without_namespace());
        own.steady = own.manifest.clone();
    }
}
