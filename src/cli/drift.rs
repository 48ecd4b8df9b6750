//! `drift`.

use std::path::PathBuf;
use std::time::Duration;

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use super::shared::Format;
use crate::cluster::ClusterAccess;
use crate::config::timeout_seconds;
use crate::diagnostic::{Diagnostic, Progress, Result};
use crate::pipeline;
use crate::report::drift::{self, WatchEvent, DriftSettings};

/// The arguments of `drift`.
#[derive(clap::Args)]
pub struct DriftArgs {
    /// The kubeconfig [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context of the one selected region [default: the one named for its cluster]
    #[arg(long, value_name = "NAME")]
    kube_context: Option<String>,
    /// A JSON object with the deferred values; without it, what holds one is `unknown`
    #[arg(long, value_name = "FILE")]
    outputs: Option<PathBuf>,
    /// How long one region may take, such as 30, 30s or 2m
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = duration)]
    timeout: Duration,
    /// How many regions to check at once
    #[arg(long, value_name = "N", default_value_t = 16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    parallel: u16,
    /// The field manager that your deploy tool applies with
    #[arg(long, value_name = "NAME", default_value = "helmsynth")]
    field_manager: String,
    /// Keep watching, and print each change of status
    #[arg(long)]
    watch: bool,
    /// The pause between two looks of --watch
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = duration)]
    #[arg(requires = "watch")]
    interval: Duration,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse::<u32>().ok().map(u64::from).or_else(|| timeout_seconds(text));
    seconds
        .filter(|seconds| *seconds > 0)
        .map(Duration::from_secs)
        .ok_or("write at least a second, such as 30, 30s or 2m")
}

pub fn run(session: &Session, args: &DriftArgs) -> Result<Outcome> {
    let subjects = session.run(|pipeline, faults| {
        if args.kube_context.is_some() {
            faults.take(pipeline.require_one("`--kube-context` is for"));
        }
        if args.watch && session.format == Format::Markdown {
            faults.push(
                Diagnostic::error("`--watch` has no Markdown form")
                    .hint("use `--format text`, or `json` for a line each"),
            );
        }
        let outputs =
            args.outputs.as_deref().and_then(|path| faults.take(session.read_outputs(path)));
        Some(pipeline::drift::subjects(pipeline, outputs.as_ref(), faults))
    })?;
    let settings = DriftSettings {
        access: ClusterAccess {
            kubeconfig: args.kubeconfig.clone(),
            context: args.kube_context.clone(),
            timeout: args.timeout,
        },
        field_manager: args.field_manager.clone(),
        parallel: args.parallel.into(),
    };
    if args.watch {
        drift::watch(&subjects, &settings, args.interval, |event: &WatchEvent| {
            output::text(&if session.format == Format::Json {
                output::json_line(event)
            } else {
                event.text()
            })
        })?;
        return Ok(Outcome::Success);
    }

    let progress = Progress::start("checking", subjects.len(), "cluster");
    let verdicts = drift::survey(&subjects, &settings, || progress.count(()))?;
    drop(progress);
    let failures = verdicts.iter().filter_map(|verdict| verdict.message.as_deref());
    output::diagnostics(&failures.map(Diagnostic::error).collect(), &session.secrets());
    output::verdicts("drift", &verdicts, session.format)?;
    Ok(match verdicts.iter().any(drift::is_incomplete) {
        true => Outcome::Failure,
        false => Outcome::finding_if(verdicts.iter().any(|verdict| !verdict.success)),
    })
}
