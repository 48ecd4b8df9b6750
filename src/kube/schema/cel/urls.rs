//! Kubernetes' functions on URLs. The crate's follow the browsers' standard, which rewrites hosts,
//! ports and paths that Go keeps.

use std::sync::{Arc, LazyLock};

use kube_cel::cel::Value;
use kube_cel::cel::objects::Opaque;
use regex::Regex;

use super::outcome::RuleOutcome;
use crate::base::pattern::pattern;
use crate::kube::schema::doubt::Doubt;
use crate::kube::schema::format::StringFormat;

#[derive(Debug, PartialEq, Eq)]
pub struct Url(Arc<String>);

impl Opaque for Url {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.URL"
    }
}

pub fn is_url(text: &str) -> RuleOutcome<bool> {
    // Go takes all of these. The format can tell only what it does not take.
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:[A-Za-z][A-Za-z0-9+.-]*://[A-Za-z0-9._-]*(?::[0-9]*)?|/)(?:[/?][A-Za-z0-9/?=&._~:@+,-]*)?$",
        )
    });
    if PLAIN.is_match(text) {
        return Ok(true);
    }
    StringFormat::named("uri").and_then(|format| (format.accepts)(text)).ok_or(Doubt::Unsupported)
}

pub fn url(text: &Arc<String>) -> RuleOutcome {
    is_url(text)?.then(|| Value::Opaque(Arc::new(Url(text.clone())))).ok_or(Doubt::Fails)
}

impl Url {
    /// What a function such as `getHost` gives.
    pub fn part(&self, function: &str) -> RuleOutcome {
        static PARTS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"^(?:([^:/?#]+):)?(?://(?:[^/?#]*@)?((?:\[([^\]]*)\]|([^:/?#]*))(?::([0-9]*))?))?([^?#]*)",
            )
        });
        let parts = PARTS.captures(&self.0).ok_or(Doubt::Unsupported)?;
        let part = |number| parts.get(number).map_or("", |found| found.as_str());
        let is_plain =
            |path: &str| path.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~".contains(c));
        Ok(match function {
            "getScheme" => part(1).to_lowercase().into(),
            "getHost" => part(2).into(),
            "getHostname" => [part(3), part(4)].concat().into(),
            "getPort" => part(5).into(),
            "getEscapedPath" if is_plain(part(6)) => part(6).into(),
            _ => return Err(Doubt::Unsupported),
        })
    }
}
