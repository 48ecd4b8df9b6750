//! `synth` and `validate`.

mod summary;
pub mod write;

use serde::Serialize;
use summary::SynthSummary;
use write::WriteMode;

use super::outcome::Outcome;
use super::output;
use super::pipeline::Pipeline;
use super::session::Session;
use super::shared::Format;
use crate::base::{DiagnosticJson, Diagnostics, Result};
use crate::charts::Unlocked;
use crate::kube::StatedVersion;

/// The flags of `validate`.
#[derive(clap::Args)]
pub struct ValidateArgs {
    /// Check as if every cluster ran this version of Kubernetes, such as 1.35
    #[arg(long, value_name = "VERSION", value_parser = supported)]
    pub kube_version: Option<StatedVersion>,
}

fn supported(text: &str) -> Result<StatedVersion, String> {
    let stated: StatedVersion = text.parse()?;
    stated.minor.supported()?;
    Ok(stated)
}

#[derive(Serialize)]
struct Json<'a> {
    success: bool,
    #[serde(flatten)]
    summary: Option<&'a SynthSummary<'a>>,
    diagnostics: Vec<DiagnosticJson<'a>>,
}

fn json(summary: Option<&SynthSummary>, faults: &Diagnostics, session: &Session) -> String {
    let diagnostics = faults.iter().map(|fault| fault.report(&*session.secrets())).collect();
    output::json(&Json { success: summary.is_some(), summary, diagnostics })
}

pub fn run(session: &Session, mode: WriteMode) -> Result<Outcome> {
    let report = session.load().and_then(|(project, mut faults)| {
        let unlocked = if mode == WriteMode::Write { Unlocked::Refuse } else { Unlocked::Pull };
        let pipeline = Pipeline::new(&project, unlocked, &mut faults);
        let mut warnings = Diagnostics::default();
        let settle = |faults| session.settle(faults).map(|more| warnings.extend(more));
        let summary = write::run(&pipeline, mode, faults, settle)?;
        let text = match session.format {
            Format::Json => json(Some(&summary), &warnings, session),
            _ => summary.text(&project.out),
        };
        drop((summary, pipeline));
        // Free the project on another thread, so that the exit does not wait for it.
        rayon::spawn(|| drop(project));
        Ok(text)
    });
    // For these two commands the faults are the result, so a script gets them as JSON.
    if let Err(faults) = &report
        && session.format == Format::Json
    {
        output::text(&json(None, faults, session))?;
    }
    output::text(&report?)?;
    Ok(Outcome::Success)
}
