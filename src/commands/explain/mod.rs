//! `explain`.

/// The arguments of `explain`.
#[derive(clap::Args)]
pub struct ExplainArgs {
    /// A token, a dotted key of the context, or values.RELEASE.PATH
    name: Option<String>,
}

pub fn run(session: &Session, args: &ExplainArgs) -> Result<Outcome> {
    let as_json = session.format == Format::Json;
    let report = if let Some(name) = &args.name {
        let traces = session.run(|pipeline, faults| {
            let subject = ExplainedName { name, project: pipeline.project };
            let traces = pipeline.each(faults, |rendered, _| Some(subject.trace(&rendered)));
            (!faults.has_errors()).then(|| faults.take(subject.check(&traces)))??;
            Some(traces)
        })?;
        if as_json {
            output::json_by_region(traces.iter().map(|trace| (&*trace.cluster.name, trace)))
        } else {
            Trace::text(name, &traces)
        }
    } else {
        let all = session.run(|pipeline, faults| {
            Some(pipeline.each(faults, |rendered, _| Some(Overview::of(&rendered))))
        })?;
        if as_json {
            output::json_by_region(all.iter().map(|overview| (&*overview.cluster.name, overview)))
        } else {
            Overview::text(&all)
        }
    };
    output::text(&report)?;
    Ok(Outcome::Success)
}

mod overview;
mod path;
mod subject;
mod token;
mod trace;

use overview::Overview;
use subject::ExplainedName;
use trace::Trace;

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use super::shared::Format;
use crate::base::Result;
