//! `graph`.

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use super::shared::Format;
use crate::diagnostic::Result;
use crate::report::graph::{self, Graph};

pub fn run(session: &Session) -> Result<Outcome> {
    let graphs = session.run(|pipeline, faults| {
        Some(pipeline.each(faults, |own, _| Some((own.config.cluster, Graph::of(&own.deployment)))))
    })?;
    output::text(&match session.format {
        Format::Json => {
            output::json_by_region(graphs.iter().map(|(cluster, graph)| (&*cluster.name, graph)))
        }
        Format::Mermaid => graph::draw(graphs, &graph::MERMAID),
        _ => graph::draw(graphs, &graph::DOT),
    })?;
    Ok(Outcome::Success)
}
