//! Finds the values that a chart prints into text, where Helm would not keep their spelling.
//!
//! The chart's defaults cannot tell the type of a key in a free map such as `env: {}`. So the chart
//! is rendered again with the value as text, and the two results are compared.

use super::job::RenderJob;
use super::renderer::Renderer;
use crate::yaml::{Node, Path};

/// The paths of the values, such as `1.10` or `NO`, that must be given to the chart as text.
pub fn respelt_paths(renderer: &Renderer, job: &RenderJob) -> Vec<Path> {
    let mut paths = Vec::new();
    find_spellings(&job.values, &mut Vec::new(), &mut paths);
    paths.retain(|path| is_printed_into_text(renderer, job, path).unwrap_or(false));
    paths
}

/// `values` with the scalar at `path` as the text that was typed.
pub fn as_text_at(values: &Node, path: &Path) -> Node {
    let text = values.at_path(path).map(|value| Node::from(&*value.text()).with_span(&value.span));
    values.replaced(path, text.as_ref())
}

fn find_spellings(value: &Node, path: &mut Path, found: &mut Vec<Path>) {
    if value.loses_its_spelling_in_helm() {
        found.push(path.clone());
    }
    let entries = value.entries().iter().map(|entry| (entry.key.to_string(), &entry.value));
    let items = value.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
    for (step, child) in entries.chain(items) {
        path.push(step);
        find_spellings(child, path, found);
        path.pop();
    }
}

/// Whether giving the value as text changes some strings to hold its spelling, and changes nothing
/// else. A chart that also tests the value, as `if` does, then renders other objects or fields.
fn is_printed_into_text(renderer: &Renderer, job: &RenderJob, path: &Path) -> Option<bool> {
    let typed = job.values.at_path(path)?.text();
    let plain = renderer.render_or_recall_refusal(job).ok()?;
    let as_text =
        renderer.render_or_recall_refusal(&job.with_values(as_text_at(&job.values, path))).ok()?;
    if plain.len() != as_text.len() {
        return Some(false);
    }
    let mut gains_spelling = false;
    for (before, after) in plain.iter().zip(as_text.iter()) {
        let (before, after) = (&before.manifest.node, &after.manifest.node);
        for place in before.places_unlike(after).into_iter().chain(after.places_unlike(before)) {
            let (old, new) = (before.at_path(&place)?.as_str()?, after.at_path(&place)?.as_str()?);
            // Quotes would change the type inside an embedded file that `toYaml` writes.
            if new.matches(['"', '\'']).count() != old.matches(['"', '\'']).count()
                || new.lines().count() != old.lines().count()
            {
                return Some(false);
            }
            gains_spelling |= new.matches(&typed).count() > old.matches(&typed).count();
        }
    }
    Some(gains_spelling)
}
