//! Whether a run opens charts, with what, and which.

use std::collections::HashSet;
use std::sync::Arc;

use crate::charts::{
    Address, Archives, Cache, Charts, HelmProgram, LockFile, ChartSources, Unlocked, hydrate,
};
use crate::config::ClusterConfig;
use crate::deployment::{Deployment, Release, Step};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::kube::schema;
use crate::project::Project;
use crate::synth::Planner;

/// The user's Helm and cache. Neither is touched before it is needed.
pub fn archives(project: &Project) -> Result<Archives, Diagnostic> {
    let cache = Arc::new(Cache::locate()?);
    Ok(Archives::new(
        Box::new(HelmProgram::new(project.registries.clone())),
        cache,
        project.is_offline,
    ))
}

/// `None` if the machine has no folder for a cache, which is an error only once one is needed.
pub fn of<'a>(
    project: &'a Project,
    unlocked: Unlocked,
    faults: &mut Diagnostics,
) -> Option<Charts<'a>> {
    let file = &project.lock_file;
    let lock = faults.take(LockFile::load(&file.value))?;
    if lock.is_none() && file.span.is_known() {
        let message = format!("there is no {}, so no remote chart is opened", file.value.display());
        let error = Diagnostic::refusal(Code::MissingLock, message)
            .at(&file.span)
            .hint("run `helmsynth lock`");
        if !project.allow.covers(&error) {
            faults.push(error);
        }
    }
    let archives =
        if lock.is_some() { faults.take(archives(project)) } else { archives(project).ok() };
    Some(Charts::new(ChartSources::new(project, lock, unlocked, archives?)))
}

/// Adds the objects of its charts to a fresh deployment, and hydrates the releases that ask for it.
pub fn open(
    charts: Option<&Charts>,
    synthesizer: &Planner,
    config: &ClusterConfig,
    deployment: &mut Deployment,
    faults: &mut Diagnostics,
) {
    if !charts.is_some_and(|charts| charts.sources.has_lock()) {
        refuse_what_needs_a_lock(config, faults);
    }
    if let Some(charts) = charts {
        deployment.releases_mut().for_each(|release| charts.sources.prepare(release, faults));
    }
    for release in deployment.releases_mut().filter(|release| release.values.has_spellings) {
        let defaults =
            charts.filter(|_| !faults.has_errors()).and_then(|charts| charts.defaults(release));
        synthesizer.keep_spellings(release, defaults.as_ref(), faults);
        let charts = charts.filter(|_| release.values.has_spellings && !faults.has_errors());
        if let Some(values) =
            charts.and_then(|charts| charts.values_as_printed(release, &config.cluster))
        {
            synthesizer.set_values(release, values);
        }
    }
    let Some(charts) = charts else {
        if deployment.releases().any(Release::is_local) {
            faults.take(Cache::locate());
        }
        return;
    };
    // After an error, values may be incomplete, and Helm would only add noise.
    if faults.has_errors() {
        return;
    }
    charts.expand(deployment, faults);
    charts.check_unused_values(deployment, faults);
    charts.hydrate(deployment, faults);

    for own in config.profile.releases.iter().filter(|own| !own.enabled.value) {
        let must_prune = config.profile.settings.opens(own);
        let is_at_hand =
            own.path.is_some() || charts.sources.locked(&Address::of(&own.chart)).is_some();
        // Its CRDs may be needed; and before Argo CD uninstalls it, we must see what else it has.
        let may_be_needed = || {
            config.profile.settings.delivery.is_some() && config.profile.settings.removes(&own.name)
                || deployment.all_objects().any(|own| !schema::is_built_in(own))
        };
        let is_opened = must_prune || is_at_hand && may_be_needed();
        if !is_opened {
            continue;
        }
        let mut found = Diagnostics::default();
        let mut release = synthesizer.release(own, config, &mut found);
        if must_prune {
            prune(charts, release.clone(), config, deployment, found, faults);
        }
        release.hydration = None;
        charts.sources.prepare(&mut release, &mut Diagnostics::default());
        if is_at_hand && release.path.is_some() == release.files.is_some() {
            charts.try_to_open(&mut release, deployment);
            deployment.disabled.push(release);
        }
    }
}

/// Prunes what a hydrated release that is `removed` would apply, as for a template that is off.
/// `found` has the faults of its values.
fn prune(
    charts: &Charts,
    release: Release,
    config: &ClusterConfig,
    deployment: &mut Deployment,
    mut found: Diagnostics,
    faults: &mut Diagnostics,
) {
    let (id, span) = (release.id(), release.span.clone());
    // It is rendered in its old company, whose CRDs may decide what it has.
    let mut with_it = deployment.clone();
    with_it.steps.push(Step::Helm(release.into()));
    with_it
        .releases_mut()
        .last()
        .into_iter()
        .for_each(|own| charts.sources.prepare(own, &mut found));
    if !found.has_errors()
        && with_it.releases().last().is_some_and(|own| charts.sources.can_open(own))
    {
        charts.expand(&mut with_it, &mut found);
        charts.find_volatile(&mut with_it, |own| own.hydration.is_some(), &mut found);
    }
    let objects = with_it.releases().last().map(|own| hydrate::objects(own, &mut found));
    if let Some(cause) = found.iter().find(|fault| fault.is_error()) {
        let error = format!("cannot tell which objects of {id} to prune: {}", cause.words().0);
        let hint =
            "mend that; or list the objects' ids in `helmsynth.removed`, in place of the release";
        return faults
            .push(Diagnostic::error(error).at(&span).also(cause.span(), "the cause").hint(hint));
    }
    let kinds = &with_it.scopes;
    let ids = deployment
        .all_objects()
        .map(|own| &own.id)
        .chain(&deployment.prune)
        .chain(&deployment.retained);
    let taken: HashSet<_> = ids.map(|id| kinds.identity(id)).collect();
    let mut objects = objects.unwrap_or_default();
    objects.retain(|own| !taken.contains(&kinds.identity(&own.id)));
    hydrate::sort(&mut objects);
    for object in objects.iter().rev() {
        let is_kept = config.profile.settings.spares(object, kinds);
        if is_kept { &mut deployment.retained } else { &mut deployment.prune }
            .push(object.id.clone());
    }
}

fn refuse_what_needs_a_lock(config: &ClusterConfig, faults: &mut Diagnostics) {
    let settings = &config.profile.settings;
    for release in config.profile.releases.iter().filter(|release| release.path.is_none()) {
        let hydrate = release.hydration.as_ref().map(|own| ("hydrate", &own.span));
        let crds = release
            .applies_crds
            .as_ref()
            .filter(|crds| crds.value)
            .map(|crds| ("crds: apply", &crds.span));
        if let Some((key, span)) = hydrate.or(crds).filter(|_| settings.opens(release)) {
            let error = format!("`{key}` needs to open the chart, but there is no lock file");
            faults.push(Diagnostic::error(error).at(span).hint("run `helmsynth lock`"));
        }
    }
}
