//! What a cluster says of itself: its version, its APIs, and what the user may do in it.

use anyhow::Context;
use http::Method;
use serde_json::json;

use super::api::{Api, JSON, RequestError};
use crate::charts::Capabilities;

/// Asks for all groups with their kinds in one answer.
const ALL_KINDS: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// One thing that RBAC may allow. An empty namespace or name means any.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Right {
    pub verb: &'static str,
    pub group: String,
    pub resource: String,
    pub namespace: String,
    pub name: String,
}

impl Api {
    pub async fn capabilities(&self) -> anyhow::Result<Capabilities> {
        let about = self.get("/version").await?.unwrap_or_default();
        let version = about.str_at("gitVersion").and_then(|text| text.parse().ok());
        let groups = self.get_as("/apis", ALL_KINDS).await?.unwrap_or_default();
        let mut apis = Vec::new();
        for group in groups.items_at("items") {
            let name = group.str_at("metadata.name").unwrap_or("");
            for version in group.items_at("versions") {
                let api_version = format!("{name}/{}", version.str_at("version").unwrap_or(""));
                let kinds = version
                    .items_at("resources")
                    .iter()
                    .filter_map(|resource| resource.str_at("responseKind.kind"));
                apis.extend(kinds.map(|kind| format!("{api_version}/{kind}")));
                apis.push(api_version);
            }
        }
        Ok(Capabilities { version: version.context("the server does not tell its version")?, apis })
    }

    pub async fn allows(&self, right: &Right) -> Result<bool, RequestError> {
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": right}});
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        let answer = self.send(Method::POST, path, [JSON, JSON], review.to_string()).await?;
        Ok(answer.at("status.allowed").and_then(|allowed| allowed.as_bool()) == Some(true))
    }
}
