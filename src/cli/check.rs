//! `check`.

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use super::shared::Format;
use crate::charts::Unlocked;
use crate::diagnostic::Result;
use crate::pipeline::check;
use crate::project::ProjectFlags;

pub fn run(session: &Session) -> Result<Outcome> {
    let (report, out) = session.run_with(Unlocked::Refuse, |pipeline, faults| {
        Some((check::run(pipeline, faults)?, pipeline.project.out.clone()))
    })?;
    let outcome = Outcome::finding_if(!report.success);
    output::text(&if session.format == Format::Json {
        output::json(&report)
    } else {
        report.text(&out)
    })?;
    let flags = shaping_flags(&session.options);
    if outcome == Outcome::Finding && !flags.is_empty() {
        output::message(&format!("note: give `synth` the same {} as this run", flags.join(", ")));
    }
    Ok(outcome)
}

/// The flags in use without which `synth` would write something else. Values may be secret.
fn shaping_flags(options: &ProjectFlags) -> Vec<&'static str> {
    let flags = [
        ("--config", !options.has_default_config()),
        ("--context-file", !options.context_files.is_empty()),
        ("-c", !options.assignments.is_empty()),
        ("--enable", !options.enable.is_empty()),
        ("--out", options.out.is_some()),
    ];
    flags.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag).collect()
}
