//! `lint`.

use std::path::{Path, PathBuf};

use super::{Outcome, Session, output};
use crate::diagnostic::{Diagnostic, Diagnostics, RegionFaults, Result, Source};
use crate::project::files;
use crate::report::lint::{self, Tenant};
use crate::synth::Synthesizer;

#[derive(clap::Args)]
pub struct Args {
    /// The top of the tenant's checkout, or - for built manifests on stdin
    path: PathBuf,
}

pub fn run(session: &Session, args: &Args) -> Result<Outcome> {
    let (project, mut faults) = session.load()?;
    let Some(tenant) = faults.take(tenant(&args.path)) else { return Err(faults) };
    let results = Synthesizer::new(&project).each(&mut faults, |plan| {
        let mut own = Diagnostics::default();
        (lint::region(&plan, &tenant, &mut own), plan.region.profile.argocd.enabled, own)
    });
    if !faults.has_errors() && !results.iter().any(|(_, enabled, _)| *enabled) {
        let error = Diagnostic::error(
            "Argo CD is off in every selected region, so there is no fence to check against",
        );
        faults.push(error.hint("set `helm.argocd.enabled`, or pass `--enable argocd`"));
    }
    let (mut verdicts, mut found) = (Vec::new(), RegionFaults::default());
    for (verdict, _, own) in results {
        found.add(&verdict.site.region, own);
        verdicts.push(verdict);
    }
    faults.extend(found.finish(verdicts.len()));
    session.settle(faults)?;
    output::verdicts("lint", &verdicts, session.format)?;
    Ok(Outcome::finding_if(verdicts.iter().any(|verdict| !verdict.success)))
}

fn tenant(path: &Path) -> Result<Tenant> {
    if path != Path::new("-") {
        return Ok(Tenant::checkout(path)?);
    }
    let bytes = files::read_bounded(std::io::stdin(), 0)
        .map_err(|error| Diagnostic::io("read", Path::new("stdin"), &error))?;
    Tenant::piped(&Source::decode("stdin", &bytes)?)
}
