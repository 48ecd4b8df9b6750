//! `drift`: what a deploy of the committed bundles would change in the live clusters.

mod chart_objects;
mod compare;
pub mod expected;
pub mod inspector;
mod leftovers;
mod objects;
mod releases;
pub mod status;
pub mod watch;

use expected::DriftSubject;
use futures::StreamExt;
use inspector::{DriftSettings, Inspector, block_on};

use crate::base::Diagnostic;
use crate::print::Verdict;

/// Inspects each cluster once, and returns the results in their order. `done` is called as each
/// ends.
pub fn survey(
    subjects: &[DriftSubject],
    settings: &DriftSettings,
    done: impl Fn(),
) -> Result<Vec<Verdict>, Diagnostic> {
    let look = async |(position, subject)| {
        let verdict = Inspector::new(subject, settings).look().await;
        done();
        (position, verdict)
    };
    let looks = futures::stream::iter(subjects.iter().enumerate()).map(look);
    let mut verdicts: Vec<(usize, Verdict)> =
        block_on(looks.buffer_unordered(settings.parallel).collect())?;
    verdicts.sort_by_key(|(position, _)| *position);
    Ok(verdicts.into_iter().map(|(_, verdict)| verdict).collect())
}
