//! Finds the values that a chart does not read: those that its defaults lack, and that change
//! nothing when they are taken away or changed. Either test alone would flag many that work.

use super::helm::HelmFailure;
use super::job::RenderJob;
use super::renderer::Renderer;
use super::{refusal, volatile};
use crate::base::{Code, Diagnostic, Diagnostics};
use crate::model::ChartObject;
use crate::yaml::{Node, Path, Value};

pub fn check(renderer: &Renderer, job: &RenderJob, faults: &mut Diagnostics) {
    let (release, defaults) = (job.release, &job.archive.defaults);
    let mut undeclared = Vec::new();
    find_undeclared(&release.values.merged, defaults, &mut Vec::new(), &mut undeclared);
    let undeclared: Vec<&Path> = undeclared.iter().collect();
    // A value that repeats a template's own `default` changes nothing when it is taken away.
    let unused = unchanged_by(renderer, job, &undeclared, |_| None)
        .and_then(|paths| unchanged_by(renderer, job, &paths, |value| Some(another(value))));
    let unused = match unused {
        Ok(unused) => unused,
        Err(error) => return faults.push(error),
    };
    for path in unused {
        let message = format!(
            "the chart {} does not use `values.{}.{}`",
            release.chart.chart,
            release.name,
            path.join(".")
        );
        let Some((key, parent)) = path.split_last() else { continue };
        let beside = defaults.at_path(parent).map_or(&[][..], Node::entries);
        let span = refusal::place(&release.values.merged, path).unwrap_or(&release.span);
        let fault = Diagnostic::error(message).about(&release.id()).at(span).hint(
            "its defaults lack this key, and it renders the same without: see where it has moved, or remove it",
        );
        faults.push(fault.refused_if_misspelt(
            Code::UnusedValue,
            key,
            beside.iter().map(|entry| &*entry.key),
        ));
    }
}

/// A default that is empty, such as `annotations: {}`, takes any key.
fn find_undeclared(values: &Node, defaults: &Node, path: &mut Path, found: &mut Vec<Path>) {
    if !defaults.is_map() || defaults.entries().is_empty() && !path.is_empty() {
        return;
    }
    for entry in values.entries().iter().filter(|entry| entry.key_hole.is_none()) {
        path.push(entry.key.to_string());
        match defaults.get(&entry.key) {
            Some(default) => find_undeclared(&entry.value, default, path, found),
            None => found.push(path.clone()),
        }
        path.pop();
    }
}

/// A value of the same shape, in which every scalar differs.
fn another(value: &Node) -> Node {
    match &value.value {
        Value::Bool(flag, _) => Value::from(!flag).into(),
        Value::Number(number, _) => Node::of(&number.as_i64().map_or(1, |integer| integer ^ 1)),
        Value::Str(text) => Node::from(&*format!("{text}x")),
        _ => value.map_children(|_, child| Some(another(child))),
    }
}

/// The `paths` at which applying `change` leaves the render as it is. A change to `None` removes
/// the value. It tries all paths at once, and then bisects.
fn unchanged_by<'p>(
    renderer: &Renderer,
    job: &RenderJob,
    paths: &[&'p Path],
    change: fn(&Node) -> Option<Node>,
) -> Result<Vec<&'p Path>, Diagnostic> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let changed = paths.iter().fold(job.values.clone(), |values, path| {
        values.replaced(path, values.at_path(path).and_then(change).as_ref())
    });
    if renders_the_same(renderer, job, &job.with_values(changed))? {
        return Ok(paths.to_vec());
    }
    let (first, second) = paths.split_at(paths.len() / 2);
    if first.is_empty() {
        return Ok(Vec::new());
    }
    Ok([unchanged_by(renderer, job, first, change)?, unchanged_by(renderer, job, second, change)?]
        .concat())
}

fn renders_the_same(
    renderer: &Renderer,
    job: &RenderJob,
    other: &RenderJob,
) -> Result<bool, Diagnostic> {
    let render = |job: &RenderJob| match renderer.render_or_recall_refusal(job) {
        Ok(render) => Ok(Some(render)),
        Err(HelmFailure::Refused(_)) => Ok(None),
        Err(HelmFailure::Broken(error)) => Err(error),
    };
    let (Some(first), Some(other)) = (render(job)?, render(other)?) else { return Ok(false) };
    let are_equal = |objects: &[ChartObject]| {
        objects
            .iter()
            .zip(other.iter())
            .all(|(object, other)| volatile::is_same(object, &other.manifest))
    };
    if first.len() != other.len() || are_equal(&first) {
        return Ok(first.len() == other.len());
    }
    let mut marked = first.to_vec();
    volatile::mark(&mut marked, &render(&job.repeated())?.unwrap_or_default());
    Ok(are_equal(&marked))
}
