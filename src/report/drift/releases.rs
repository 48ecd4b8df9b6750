//! A release against the record that Helm keeps of it in a Secret.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::StatusCode;
use serde::Deserialize;

use super::api::{Api, Refusal, Trouble, encode};
use super::desired::Content;
use super::{CREATED, DELETED, FAILED, Inspector, UNCHANGED};
use crate::config::Chart;
use crate::diagnostic::limits;
use crate::report::verdicts::Resource;
use crate::yaml::Node;

#[derive(Deserialize)]
struct Record {
    info: Info,
    chart: RecordedChart,
    /// The values that were given, without the chart's defaults.
    config: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Info {
    status: String,
}

#[derive(Deserialize)]
struct RecordedChart {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    version: String,
}

/// Helm gzips the record and encodes it, and the Secret encodes that again.
fn decode(secret: &Node) -> Option<Record> {
    let packed = STANDARD.decode(STANDARD.decode(secret.str_at("data.release")?).ok()?).ok()?;
    if !packed.starts_with(&[0x1f, 0x8b]) {
        return serde_json::from_slice(&packed).ok();
    }
    let mut json = Vec::new();
    flate2::read::GzDecoder::new(&packed[..])
        .take(4 * limits::FILE_BYTES as u64)
        .read_to_end(&mut json)
        .ok()?;
    serde_json::from_slice(&json).ok()
}

/// The last revision, if the release is installed.
async fn installed(api: &Api, name: &str, namespace: &str) -> Result<Option<Record>, Trouble> {
    // Old revisions can be many, and large.
    let selector = encode(&format!("owner=helm,name={name},status!=superseded"));
    let list = api
        .get(&format!("/api/v1/namespaces/{}/secrets?labelSelector={selector}", encode(namespace)))
        .await?;
    let revision = |secret: &&Node| {
        secret.str_at("metadata.labels.version").and_then(|number| number.parse::<u64>().ok())
    };
    let Some(last) = list.iter().flat_map(|list| list.items_at("items")).max_by_key(revision)
    else {
        return Ok(None);
    };
    let record = decode(last).ok_or_else(|| {
        let message = format!(
            "the Secret {} is not a release record that Helm wrote",
            last.str_at("metadata.name").unwrap_or("")
        );
        Trouble::Refused(Refusal { code: StatusCode::UNPROCESSABLE_ENTITY, message })
    })?;
    Ok(Some(record).filter(|record| record.info.status != "uninstalled"))
}

/// Whether the installed version is the one asked for. What a range gives depends on the
/// repository, which we do not ask; so it is compared only in the digits that it fixes.
fn is_version(wanted: &str, installed: &str) -> bool {
    let [wanted, installed] =
        [wanted, installed].map(|version| version.trim().trim_start_matches(['=', 'v']));
    let parts = wanted.split('.');
    if parts.clone().count() >= 3
        && !wanted.contains(['^', '~', '<', '>', '!', '|', ',', '*', ' '])
        && !wanted.ends_with(".x")
    {
        return wanted == installed || Some(wanted) == installed.split('+').next();
    }
    let is_open = wanted.contains(['<', '>', '!', '|', ',', ' ']);
    let fixed = match wanted.chars().next() {
        Some('^') => 1,
        Some('~') => 2,
        _ => 3,
    };
    let digits = wanted
        .trim_start_matches(['^', '~', 'v'])
        .split('.')
        .take(fixed)
        .take_while(|part| part.parse::<u64>().is_ok());
    is_open || digits.zip(installed.split('.')).all(|(wanted, installed)| wanted == installed)
}

impl Inspector<'_> {
    pub(super) async fn release(
        &self,
        api: &Api,
        name: &str,
        chart: &Chart,
        values: &Content,
    ) -> Result<Resource, Trouble> {
        let id = format!("release/{name}");
        let Some(Record { info, chart: RecordedChart { metadata }, config }) =
            installed(api, name, &chart.namespace).await?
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
        let version = if is_version(&chart.version, &metadata.version) {
            &metadata.version
        } else {
            &chart.version
        };
        let wanted = |values| {
            release(chart.chart.rsplit('/').next().unwrap_or(""), version, "deployed", values)
        };
        let given = config.as_ref().map_or_else(|| Node::map([]), Node::from);
        let live = release(&metadata.name, &metadata.version, &info.status, &given);
        let mut resource =
            self.compare(&id, &wanted(&values.template), &live, &wanted(&values.filled));
        if resource.status != UNCHANGED && info.status != "deployed" {
            resource.message =
                format!("its last revision is {}; {}", info.status, resource.message);
        }
        Ok(resource)
    }
}

pub async fn uninstalled(api: &Api, name: &str, namespace: &str) -> Result<Resource, Trouble> {
    let id = format!("release/{name}");
    Ok(match installed(api, name, namespace).await? {
        Some(_) => {
            Resource::new(id, DELETED, "it is still installed, and the bundle uninstalls it")
        }
        None => Resource::new(id, UNCHANGED, "uninstalled"),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn compares_versions_as_far_as_they_are_fixed() {
        for (wanted, installed, same) in [
            ("1.2.3", "v1.2.3", true),
            ("1.2.3", "1.2.3+build", true),
            ("1.2.3", "1.2.3-rc.1", false),
            ("1.2.3", "1.2.30", false),
            ("1.2", "1.2.9", true),
            ("1.x", "2.0.0", false),
            ("^1.2.3", "1.9.0", true),
            ("~1.2.3", "1.3.0", false),
        ] {
            assert_eq!(super::is_version(wanted, installed), same, "{wanted} {installed}");
        }
    }
}
