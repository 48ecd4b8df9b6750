//! Compares a release with the record that Helm keeps of it in a Secret.

use serde_json::Number;

use super::expected::{Content, DriftSubject};
use super::status::{CREATED, DELETED, FAILED, UNCHANGED};
use crate::live::api::{Api, RequestError};
use crate::live::helm_records;
use crate::live::helm_records::{Record, RecordedChart};
use crate::model::{Chart, ResourceId, Uninstall};
use crate::print::Resource;
use crate::project::VersionRange;
use crate::yaml::{Node, Value};

/// Helm reads every number as a float, which rounds an integer above 2^53.
fn as_helm_reads(values: &Node) -> Node {
    let large = values.as_number().and_then(Number::as_f64).filter(|n| n.abs() >= 2f64.powi(53));
    match large.and_then(Number::from_f64) {
        Some(rounded) => Value::from(rounded).into(),
        None => values.map_children(|_, child| Some(as_helm_reads(child))),
    }
}

/// A chart's name, less the folders, tag and digest that it may have in a registry.
fn bare_name(chart: &str) -> &str {
    let last = chart.rsplit('/').next().unwrap_or(chart);
    last.split([':', '@']).next().unwrap_or(last)
}

pub async fn installed(
    api: &Api,
    subject: &DriftSubject,
    name: &str,
    chart: &Chart,
    values: &Content<'_>,
) -> Result<Resource, RequestError> {
    let id = ResourceId::Release(name.to_owned());
    let Some(Record { info, chart: RecordedChart { metadata }, config }) =
        helm_records::installed(api, name, &chart.namespace).await?
    else {
        return Ok(Resource::new(id, CREATED, "it is not installed"));
    };
    if info.status.starts_with("pending") || info.status == "uninstalling" {
        return Ok(Resource::new(
            id,
            FAILED,
            format!(
                "its last revision is {}, and Helm starts no other until that ends",
                info.status
            ),
        ));
    }
    let release = |chart: &str, version: &str, status: &str, values: &Node| {
        Node::map([
            ("chart", chart.into()),
            ("version", version.into()),
            ("status", status.into()),
            ("values", values.clone()),
        ])
    };
    let is_admitted =
        VersionRange::parse(&chart.version).is_some_and(|wanted| wanted.admits(&metadata.version));
    let version = if is_admitted { &metadata.version } else { &chart.version };
    let wanted = |values| release(bare_name(&chart.chart), version, "deployed", values);
    let given = config.as_ref().map_or_else(|| Node::map([]), Node::from);
    let live = release(&metadata.name, &metadata.version, &info.status, &given);
    let filled = as_helm_reads(values.filled);
    let mut resource = subject.compare(id, &wanted(values.committed), &live, &wanted(&filled));
    if resource.status != UNCHANGED && info.status != "deployed" {
        resource.message = subject
            .secrets
            .message(&format!("its last revision is {}; {}", info.status, resource.message));
    }
    Ok(resource)
}

pub async fn uninstalled(api: &Api, uninstall: &Uninstall) -> Result<Resource, RequestError> {
    let id = uninstall.id();
    Ok(match helm_records::installed(api, &uninstall.release, &uninstall.namespace).await? {
        Some(_) => {
            Resource::new(id, DELETED, "it is still installed, and the bundle uninstalls it")
        }
        None => Resource::new(id, UNCHANGED, "uninstalled"),
    })
}
