//! `completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::Cli;
use super::{Outcome, output};
use crate::diagnostic::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Outcome> {
    // Into memory first: the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "helmsynth", &mut script);
    output::text(&String::from_utf8_lossy(&script))?;
    Ok(Outcome::Success)
}
