//! `lint`.

use std::path::{Path, PathBuf};

use super::outcome::Outcome;
use super::output;
use super::pipeline::Pipeline;
use super::session::Session;
use crate::base::{Diagnostic, Diagnostics, Result, Source, files};
use crate::fence;
use crate::fence::{LintSettings, Tenant};
use crate::print::Verdict;

/// The arguments of `lint`.
#[derive(clap::Args)]
pub struct LintArgs {
    /// The top of the tenant's checkout, or - for built manifests on stdin
    path: PathBuf,
}

pub fn run(session: &Session, args: &LintArgs) -> Result<Outcome> {
    let verdicts = session.run(|pipeline, faults| {
        let tenant = faults.take(tenant(&args.path))?;
        Some(verdicts(pipeline, &tenant, faults))
    })?;
    output::verdicts("lint", &verdicts, session.format)?;
    Ok(Outcome::finding_if(verdicts.iter().any(|verdict| !verdict.success)))
}

fn tenant(path: &Path) -> Result<Tenant> {
    if path != Path::new("-") {
        return Tenant::checkout(path);
    }
    let bytes = files::read_bounded(std::io::stdin(), 0)
        .map_err(|error| Diagnostic::io("read", Path::new("stdin"), &error))?;
    Tenant::piped(&Source::decode("stdin", &bytes)?)
}

pub fn verdicts(pipeline: &Pipeline, tenant: &Tenant, faults: &mut Diagnostics) -> Vec<Verdict> {
    let results = pipeline.each(faults, |rendered, faults| {
        let profile = &rendered.config.profile;
        let settings = LintSettings {
            config: &profile.argocd,
            policies: &pipeline.project.policies,
            tenancy: &profile.settings.tenancy,
            skip_validation: &profile.settings.skip_validation,
        };
        Some((
            fence::verdict(&rendered.deployment, &settings, tenant, faults),
            profile.argocd.enabled,
        ))
    });
    if !faults.has_errors() && !results.iter().any(|(_, has_fence)| *has_fence) {
        let error = Diagnostic::error(format!(
            "Argo CD is off in every selected {}, so there is no fence to check against",
            pipeline.project.fleet.noun()
        ));
        faults.push(error.hint("set `helm.argocd.enabled`, or pass `--enable argocd`"));
    }
    results.into_iter().map(|(verdict, _)| verdict).collect()
}
