//! `explain`.

use super::args::Format;
use super::{Outcome, Session, output};
use crate::diagnostic::Result;
use crate::report::explain::{Overview, Subject, Trace};
use crate::synth::Synthesizer;

#[derive(clap::Args)]
pub struct Args {
    /// A token, a dotted key of the context, or values.RELEASE.PATH
    name: Option<String>,
}

pub fn run(session: &Session, args: &Args) -> Result<Outcome> {
    let (project, faults) = session.load()?;
    let synthesizer = Synthesizer::new(&project);
    let as_json = session.format == Format::Json;
    let report = if let Some(name) = &args.name {
        let subject = Subject { name, project: &project };
        let (traces, _) = session.each(&synthesizer, faults, |plan| subject.trace(&plan))?;
        subject.check(&traces)?;
        if as_json {
            output::json_by_region(traces.iter().map(|own| (&*own.region, own)))
        } else {
            Trace::text(name, &traces)
        }
    } else {
        let (all, _) = session.each(&synthesizer, faults, |plan| Overview::of(&plan))?;
        if as_json {
            output::json_by_region(all.iter().map(|own| (&*own.site.region, own)))
        } else {
            Overview::text(&all)
        }
    };
    output::text(&report)?;
    Ok(Outcome::Success)
}
