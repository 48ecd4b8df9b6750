//! `completions`.

use clap_complete::Shell;

use super::outcome::Outcome;
use super::output;
use crate::base::Result;

/// The arguments of `completions`.
#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell to complete for
    shell: Shell,
}

pub fn run(args: &CompletionsArgs, mut command: clap::Command) -> Result<Outcome> {
    // Into memory first: the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "helmsynth", &mut script);
    output::text(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Success)
}
