//! `drift` in a build without the feature `cluster`.

use std::ffi::OsString;

use super::outcome::Outcome;
use super::session::Session;
use crate::base::{Diagnostic, Result};

/// The arguments of `drift`.
#[derive(clap::Args)]
pub struct DriftArgs {
    /// Any flag is taken, so that the answer is about the build and not about the flag.
    #[arg(hide = true, allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

pub fn run(_: &Session, _: &DriftArgs) -> Result<Outcome> {
    Err(Diagnostic::error("this helmsynth was built without `drift`")
        .hint("build it with the feature `cluster`: `cargo install --path . --features cluster`")
        .into())
}
