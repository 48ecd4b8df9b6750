//! `show`: the objects that each cluster gets.

use super::Pipeline;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::report::show::ShownObjects;

/// With a `release`, only its chart's.
pub fn run(
    pipeline: &Pipeline,
    release: Option<&str>,
    faults: &mut Diagnostics,
) -> Option<Vec<ShownObjects>> {
    if let Some(name) = release {
        faults.take(check_release(pipeline, name))?;
    }
    let shown = pipeline.each(faults, |mut rendered, faults| {
        let can_open =
            |own| pipeline.charts.as_ref().is_some_and(|charts| charts.sources.can_open(own));
        if let Some(closed) =
            rendered.deployment.releases().find(|own| release == Some(&own.name) && !can_open(own))
        {
            let error = format!(
                "showing {} needs to open its chart, but there is no lock file",
                closed.id()
            );
            faults.push(Diagnostic::error(error).hint("run `helmsynth lock`"));
        }
        if let Some(charts) = &pipeline.charts {
            charts.find_volatile(
                &mut rendered.deployment,
                |own| release.is_none_or(|name| own.name == name),
                faults,
            );
        }
        Some(ShownObjects::of(&rendered, release))
    });
    Some(shown)
}

fn check_release(pipeline: &Pipeline, name: &str) -> Result<(), Diagnostic> {
    let catalog = &pipeline.project.definition.catalog;
    if !catalog.names().any(|known| known == name) {
        return Err(catalog.unknown(name, "`show`"));
    }
    Ok(())
}
