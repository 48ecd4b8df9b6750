//! `lock`: resolves every chart that some cluster wants, and writes the lock file.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Pipeline, charts};
use crate::charts::{Address, Archives, Lock, Locked, local};
use crate::diagnostic::{Diagnostic, Diagnostics, Progress, Span};
use crate::project::Project;

/// The lock file as it is, if there is one, and as it should be. With `update`, ranges are
/// resolved afresh.
pub fn run(
    project: &Project,
    update: bool,
    faults: &mut Diagnostics,
) -> Option<(Option<Lock>, Lock)> {
    let old = faults.take(Lock::load(&project.lock_file.value))?;
    let Needs { wanted, disabled, hydrates } = needs(project, faults);
    let archives = faults.take(charts::archives(project)).filter(|_| !faults.has_errors())?;
    let known = old.clone().unwrap_or_default().charts;
    let progress = Progress::start("locking", wanted.len(), "chart");
    let lock = |(address, span): (&Address, &Span)| {
        let locked = progress.count(lock(&archives, address, known.get(address), update));
        locked.map(|locked| (address.clone(), locked)).map_err(|error| error.or_at(span))
    };
    let results: Vec<_> = wanted.par_iter().map(lock).collect();
    // A run for some clusters cannot tell what the others need.
    // And an object may need the CRD of a disabled release, which a check must be able to see.
    // So must the plan for an uninstall by Argo CD.
    let is_delivered = project.delivery().is_some();
    let stays = |(address, locked): &(Address, Locked)| {
        project.is_partial
            || disabled.contains(address)
                && (is_delivered
                    || archives.open(address, locked).is_ok_and(|own| own.facts.may_define_crds))
    };
    let kept = known.clone().into_iter().filter(stays);
    let charts = kept.chain(results.into_iter().filter_map(|result| faults.take(result))).collect();
    let helm = match hydrates {
        true => faults.take(archives.helm.major()),
        false => old.as_ref().and_then(|old| old.helm).filter(|_| project.is_partial),
    };
    Some((old, Lock { helm, charts }))
}

/// What some cluster needs of the lock file.
#[derive(Default)]
struct Needs {
    /// The charts to lock, each with a place that asks for it.
    wanted: BTreeMap<Address, Span>,
    /// Those of disabled releases.
    disabled: BTreeSet<Address>,
    hydrates: bool,
}

fn needs(project: &Project, faults: &mut Diagnostics) -> Needs {
    let pipeline = Pipeline::without_charts(project);
    let profiles =
        pipeline.in_batches("reading", faults, |_| (), |(), config, _| Some(config.profile));
    let (mut needs, mut folders) = (Needs::default(), BTreeMap::new());
    for profile in &profiles {
        for release in &profile.releases {
            let is_opened = profile.settings.opens(release);
            needs.hydrates |= is_opened && release.hydration.is_some();
            match (&release.path, is_opened) {
                (Some(path), true) => drop(folders.insert(&path.value, path)),
                (Some(_), false) => {}
                (None, true) => drop(
                    needs.wanted.entry(Address::of(&release.chart)).or_insert(release.span.clone()),
                ),
                (None, false) => drop(needs.disabled.insert(Address::of(&release.chart))),
            }
        }
    }
    for path in folders.into_values() {
        let mut note = |address: &Address, span: &Span| {
            needs.wanted.entry(address.clone()).or_insert(span.clone());
            Ok(None)
        };
        faults.take(local::gather(project, path, &mut note));
    }
    needs
}

/// Afterwards the archive is in the cache, so that other commands work offline.
fn lock(
    archives: &Archives,
    address: &Address,
    old: Option<&Locked>,
    update: bool,
) -> Result<Locked, Diagnostic> {
    let locked = match old {
        Some(old) if !update => old.clone(),
        _ => archives.resolve(address)?,
    };
    if let Some(old) =
        old.filter(|old| old.version == locked.version && old.digest != locked.digest)
    {
        return Err(Archives::republished(address, &old.digest, &locked.digest));
    }
    archives.file(&*archives.open(address, &locked)?)?;
    Ok(locked)
}
