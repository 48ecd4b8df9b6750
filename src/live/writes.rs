//! The requests that change a cluster. Only the deploy tool makes them.

use http::Method;
use serde_json::json;

use super::api::{Api, JSON, RequestError, encode};
use crate::yaml::Node;
use crate::yaml::json::yaml_safe;

impl Api {
    /// A server-side apply that takes over any field that another manager owns.
    pub async fn apply(
        &self,
        path: &str,
        object: &Node,
        manager: &str,
    ) -> Result<Node, RequestError> {
        let path =
            format!("{path}?force=true&fieldValidation=Strict&fieldManager={}", encode(manager));
        self.send(
            Method::PATCH,
            &path,
            [JSON, "application/apply-patch+yaml"],
            yaml_safe(&object.json()),
        )
        .await
    }

    /// A map is a JSON merge patch, and a list is RFC 6902.
    pub async fn patch(
        &self,
        path: &str,
        patch: &Node,
        manager: &str,
    ) -> Result<Node, RequestError> {
        let form = if patch.is_list() {
            "application/json-patch+json"
        } else {
            "application/merge-patch+json"
        };
        let path = format!("{path}?fieldManager={}", encode(manager));
        self.send(Method::PATCH, &path, [JSON, form], patch.json()).await
    }

    /// Creates the object that will have `path`.
    pub async fn create(
        &self,
        path: &str,
        object: &Node,
        manager: &str,
        is_dry_run: bool,
    ) -> Result<Node, RequestError> {
        let collection = path.rsplit_once('/').map_or(path, |(collection, _)| collection);
        let dry_run = if is_dry_run { "&dryRun=All" } else { "" };
        let path = format!("{collection}?fieldManager={}{dry_run}", encode(manager));
        self.send(Method::POST, &path, [JSON, JSON], object.json()).await
    }

    /// Deletes the object, if it still has this `uid`. Only `deploy::guard` may call this.
    pub async fn delete(
        &self,
        path: &str,
        uid: &str,
        propagation: &str,
    ) -> Result<Node, RequestError> {
        let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": propagation});
        self.send(Method::DELETE, path, [JSON, JSON], options.to_string()).await
    }
}
