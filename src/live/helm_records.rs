//! The records that Helm keeps of its releases, in Secrets.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::StatusCode;
use serde::Deserialize;

use super::api::{Api, RequestError, encode};
use super::refusal::ServerRefusal;
use crate::base::limits;
use crate::yaml::Node;

/// One revision of a release.
#[derive(Deserialize)]
pub struct Record {
    pub info: Info,
    pub chart: RecordedChart,
    /// The values that were given, without the chart's defaults.
    pub config: Option<serde_json::Value>,
}

/// How the revision ended.
#[derive(Deserialize)]
pub struct Info {
    pub status: String,
}

/// The chart that it installed.
#[derive(Deserialize)]
pub struct RecordedChart {
    pub metadata: Metadata,
}

/// What that chart says of itself.
#[derive(Deserialize)]
pub struct Metadata {
    pub name: String,
    pub version: String,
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
pub async fn installed(
    api: &Api,
    name: &str,
    namespace: &str,
) -> Result<Option<Record>, RequestError> {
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
        RequestError::Refused(ServerRefusal { code: StatusCode::UNPROCESSABLE_ENTITY, message })
    })?;
    Ok(Some(record).filter(|record| record.info.status != "uninstalled"))
}
