//! Requests to one API server: reads and dry runs, discovery, and retries.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use ::kube::Client;
use http::{Method, Request, StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Mutex;

use super::failure::describe;
use super::refusal::ServerRefusal;
use crate::base::words;
use crate::kube::ObjectId;
use crate::yaml::Node;

/// The waits before each retry of a 429 or 5xx, unless the server asks for longer.
const BACKOFF_MS: [u64; 5] = [100, 200, 400, 800, 1600];

/// Why a request has no answer.
#[derive(Clone)]
pub enum RequestError {
    /// Nothing else in the cluster can be trusted either.
    Unreachable(String),
    Refused(ServerRefusal),
}

/// `None` if the server lacks the group or version.
type Discovery = Result<Option<Arc<Node>>, RequestError>;

/// One API server, for the length of one look at it.
pub struct Api {
    client: Client,
    /// The answers to discovery requests, by path.
    discovered: Mutex<HashMap<String, Discovery>>,
}

/// Text as one segment of a URL's path, or one value of its query.
pub fn encode(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl Api {
    pub fn new(client: Client) -> Self {
        Self { client, discovered: Mutex::default() }
    }

    /// Makes sure that a Kubernetes API answers, so that a later 404 means what it should.
    pub async fn probe(&self) -> Result<(), String> {
        match self.discover("/api/v1".to_owned()).await {
            Ok(Some(list)) if !list.items_at("resources").is_empty() => Ok(()),
            Ok(_) => Err("the server at its address is not a Kubernetes API".to_owned()),
            Err(
                RequestError::Unreachable(cause)
                | RequestError::Refused(ServerRefusal { message: cause, .. }),
            ) => Err(cause),
        }
    }

    /// `None` for a 404.
    pub async fn get(&self, path: &str) -> Result<Option<Node>, RequestError> {
        match self.send(Method::GET, path, "application/json", String::new()).await {
            Err(RequestError::Refused(refusal)) if refusal.code == StatusCode::NOT_FOUND => {
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// What the object at `path` would be after a server-side apply of `object`.
    pub async fn dry_run(
        &self,
        path: &str,
        object: &Node,
        field_manager: &str,
    ) -> Result<Node, RequestError> {
        let path = format!(
            "{path}?dryRun=All&force=true&fieldValidation=Strict&fieldManager={}",
            encode(field_manager)
        );
        let body = crate::yaml::json::yaml_safe(&object.json());
        self.send(Method::PATCH, &path, "application/apply-patch+yaml", body).await
    }

    /// What the object at `path` would be after a JSON patch.
    pub async fn dry_run_patch(
        &self,
        path: &str,
        patch: &Node,
        field_manager: &str,
    ) -> Result<Node, RequestError> {
        let path = format!("{path}?dryRun=All&fieldManager={}", encode(field_manager));
        self.send(Method::PATCH, &path, "application/json-patch+json", patch.json()).await
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: String,
    ) -> Result<Node, RequestError> {
        let unreachable =
            |error: &(dyn std::error::Error + 'static)| RequestError::Unreachable(describe(error));
        let mut waits = BACKOFF_MS.into_iter().map(Duration::from_millis);
        loop {
            let request = Request::builder()
                .method(&method)
                .uri(path)
                .header(header::ACCEPT, "application/json")
                .header(header::CONTENT_TYPE, content_type)
                .body(body.clone().into_bytes().into());
            let response = self.client.send(request.map_err(|error| unreachable(&error))?).await;
            let (head, answer) = response.map_err(|error| unreachable(&error))?.into_parts();
            let bytes = answer.collect_bytes().await.map_err(|error| unreachable(&error))?;
            let json = serde_json::from_slice::<serde_json::Value>(&bytes)
                .ok()
                .map(|json| Node::from(&json));
            let code = head.status;
            if code.is_success() {
                return json.ok_or_else(|| {
                    RequestError::Unreachable("the server's answer is not JSON".to_owned())
                });
            }
            let said = json.as_ref().and_then(|status| status.str_at("message")).map(str::to_owned);
            let message = said.unwrap_or_else(|| {
                format!("{code} {}", words::shorten(String::from_utf8_lossy(&bytes).trim(), 200))
            });
            // Retry a 429 or 5xx. An unknown field gets a 500 too, and that one would only fail
            // again.
            let is_passing = (code == StatusCode::TOO_MANY_REQUESTS || code.is_server_error())
                && !message.contains("typed patch object");
            let asked = head
                .headers
                .get(header::RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse().ok());
            match waits.next().filter(|_| is_passing) {
                Some(wait) => {
                    tokio::time::sleep(wait.max(Duration::from_secs(asked.unwrap_or(0)))).await
                }
                None if code == StatusCode::UNAUTHORIZED => {
                    return Err(RequestError::Unreachable(format!(
                        "it refuses the credentials: {message}"
                    )));
                }
                None => return Err(RequestError::Refused(ServerRefusal { code, message })),
            }
        }
    }

    async fn discover(&self, path: String) -> Discovery {
        // Held across the request, so that objects of one group wait for one answer.
        let mut known = self.discovered.lock().await;
        if let Some(answer) = known.get(&path) {
            return answer.clone();
        }
        let answer = self.get(&path).await.map(|list| list.map(Arc::new));
        known.entry(path).or_insert(answer).clone()
    }

    /// The object's path at `version`, if the server has its kind there.
    pub async fn locate(
        &self,
        id: &ObjectId,
        version: &str,
    ) -> Result<Option<String>, RequestError> {
        let root = match id.group() {
            "" => format!("/api/{}", encode(version)),
            group => format!("/apis/{}/{}", encode(group), encode(version)),
        };
        let Some(list) = self.discover(root.clone()).await? else { return Ok(None) };
        let is_kind = |resource: &&Node| {
            resource.str_at("kind") == Some(&id.kind)
                && resource.str_at("name").is_some_and(|name| !name.contains('/'))
        };
        let Some(resource) = list.items_at("resources").iter().find(is_kind) else {
            return Ok(None);
        };
        let scope = match resource.get("namespaced").and_then(Node::as_bool) {
            Some(true) if id.namespace.is_empty() => {
                let message = format!(
                    "{} is namespaced here, and the bundle gives this one no namespace",
                    id.kind
                );
                return Err(RequestError::Refused(ServerRefusal {
                    code: StatusCode::BAD_REQUEST,
                    message,
                }));
            }
            Some(true) => format!("/namespaces/{}", encode(&id.namespace)),
            _ => String::new(),
        };
        Ok(Some(format!(
            "{root}{scope}/{}/{}",
            encode(resource.str_at("name").unwrap_or("")),
            encode(&id.name)
        )))
    }

    /// The object's path at whichever version the server has its kind.
    pub async fn locate_at_any_version(
        &self,
        id: &ObjectId,
    ) -> Result<Option<String>, RequestError> {
        let group = if id.group().is_empty() {
            None
        } else {
            self.discover(format!("/apis/{}", encode(id.group()))).await?
        };
        let others = group
            .iter()
            .flat_map(|group| group.items_at("versions"))
            .filter_map(|version| version.str_at("version"));
        for version in std::iter::once(id.version()).chain(others) {
            if let Some(path) = self.locate(id, version).await? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}
