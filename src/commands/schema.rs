//! `schema`.

use super::outcome::Outcome;
use super::output;
use crate::base::{Result, SCHEMA};

pub fn run() -> Result<Outcome> {
    output::text(SCHEMA)?;
    Ok(Outcome::Success)
}
