//! `show`.

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use super::shared::Format;
use crate::diagnostic::Result;
use crate::pipeline::show;
use crate::report::show::ShownObjects;

/// The arguments of `show`.
#[derive(clap::Args)]
pub struct ShowArgs {
    /// Only the objects of this release's chart
    release: Option<String>,
}

pub fn run(session: &Session, args: &ShowArgs) -> Result<Outcome> {
    let all =
        session.run(|pipeline, faults| show::run(pipeline, args.release.as_deref(), faults))?;
    output::text(&match session.format {
        Format::Json => output::json_by_region(all.iter().map(|own| (&*own.cluster.name, own))),
        _ => ShownObjects::yaml(&all),
    })?;
    Ok(Outcome::Success)
}
