//! `finalize`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use super::shared::Format;
use crate::diagnostic::{Result, words};
use crate::pipeline::finalize;
use crate::store::Folder;
use crate::yaml::Node;

/// The arguments of `finalize`.
#[derive(clap::Args)]
pub struct FinalizeArgs {
    /// A JSON object with the deferred values, such as `cdk deploy --outputs-file` writes
    #[arg(long, value_name = "FILE")]
    outputs: Option<PathBuf>,
    /// The folder to write, outside the output folder; keep it out of Git
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
}

#[derive(Serialize)]
struct FinalizeSummary<'a> {
    region: &'a str,
    to: &'a str,
    files: Vec<&'a String>,
    filled: BTreeSet<String>,
}

pub fn run(session: &Session, args: &FinalizeArgs) -> Result<Outcome> {
    let (bundle, filled) = session.run(|pipeline, faults| {
        let outputs =
            args.outputs.as_deref().map_or(Ok(Node::map([])), |path| session.read_outputs(path));
        finalize::run(pipeline, faults.take(outputs).as_ref(), &args.to, faults)
    })?;
    Folder::write_private(&args.to, &bundle)?;

    let to = args.to.to_string_lossy();
    output::text(&match session.format {
        Format::Json => output::json(&FinalizeSummary {
            region: &bundle.name,
            to: &to,
            files: bundle.files.keys().collect(),
            filled,
        }),
        _ => format!(
            "Finalized {} into {}: {}, with {} filled\n",
            bundle.name,
            words::printable(&to),
            words::count(bundle.files.len(), "file"),
            words::count(filled.len(), "deferred token"),
        ),
    })?;
    Ok(Outcome::Success)
}
