//! `diff`.

mod compare;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use compare as diff;
use compare::DiffRequest;

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use super::shared::Format;
use crate::base::{Diagnostic, Result, words};
use crate::deliver::Action;

/// The arguments of `diff`.
#[derive(clap::Args)]
pub struct DiffArgs {
    /// A folder of bundles, else a Git revision [default: the output folder as it is on disk]
    #[arg(long, value_name = "DIR|REVISION")]
    base: Option<String>,
    /// Exit 1 if there is a change of these kinds (comma-separated); needs --base
    #[arg(long, value_name = "ACTIONS", value_delimiter = ',', value_parser = actions())]
    fail_on: Vec<&'static [Action]>,
}

fn actions() -> impl TypedValueParser<Value = &'static [Action]> {
    let names = Action::ALL.map(|action| action.label().name);
    PossibleValuesParser::new(["any"].into_iter().chain(names)).map(|name| {
        let all: &'static [Action] = &Action::ALL;
        all.iter().find(|action| action.label().name == name).map_or(all, std::slice::from_ref)
    })
}

pub fn run(session: &Session, args: &DiffArgs) -> Result<Outcome> {
    if args.base.is_none() && !args.fail_on.is_empty() {
        let error = Diagnostic::error(
            "`--fail-on` needs `--base`: against committed output it could never fail",
        );
        return Err(error.hint("add, for example, `--base origin/main`").into());
    }
    let fail_on = args.fail_on.concat();
    let request = DiffRequest {
        base: args.base.as_deref(),
        fail_on: &fail_on,
        wants_patches: session.format == Format::Json,
    };
    let (diff, note) = session.run(|pipeline, faults| diff::run(pipeline, &request, faults))?;
    for note in note.into_iter().chain(diff.notes()) {
        output::message(&format!("note: {}", words::printable(&note)));
    }
    output::text(&match session.format {
        Format::Json => output::json(&diff.json()),
        Format::Markdown => diff.markdown(),
        _ => diff.text(),
    })?;
    Ok(Outcome::finding_if(diff.has_any(&fail_on)))
}
