//! `lint`.

use std::path::{Path, PathBuf};

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::pipeline::lint;
use crate::project::files;
use crate::report::lint::Tenant;

/// The arguments of `lint`.
#[derive(clap::Args)]
pub struct LintArgs {
    /// The top of the tenant's checkout, or - for built manifests on stdin
    path: PathBuf,
}

pub fn run(session: &Session, args: &LintArgs) -> Result<Outcome> {
    let verdicts = session.run(|pipeline, faults| {
        let tenant = faults.take(tenant(&args.path))?;
        Some(lint::run(pipeline, &tenant, faults))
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
