//! `drift --watch`: looks again and again, and tells what changed.
//!
//! It polls. A watch stream would need list and watch rights on every kind, and would still
//! have to start over after a restart; an object that has not moved costs one read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::sync::Semaphore;

use super::expected::DriftSubject;
use super::inspector::{DriftSettings, Inspector, block_on};
use super::status::UNCHANGED;
use crate::base::{Diagnostic, words};
use crate::model::ResourceId;
use crate::print::{Resource, Status, Verdict};

/// One piece of news.
#[derive(Serialize)]
#[serde(untagged)]
pub enum WatchEvent {
    Resource {
        region: Arc<str>,
        #[serde(flatten)]
        resource: Box<Resource>,
        /// `None` at the first look.
        previous: Option<Status>,
    },
    /// The first look at a cluster, its loss, or its return.
    Region { region: Arc<str>, reachable: bool, message: String },
}

impl WatchEvent {
    pub fn text(&self) -> String {
        match self {
            Self::Region { region, message, .. } => format!("{region}: {message}\n"),
            Self::Resource { region, resource, previous } => {
                let was =
                    previous.map(|status| format!(" (was {})", status.name)).unwrap_or_default();
                let details: String =
                    resource.blocks().iter().map(|block| block.indented()).collect();
                format!(
                    "{region}: {} {}{was}\n{details}",
                    resource.status.name,
                    words::printable(&resource.id.to_string())
                )
            }
        }
    }
}

/// What has been told of one cluster.
#[derive(Default)]
struct LastReported {
    reachable: Option<bool>,
    /// Each resource's status, and all of it as JSON; by its id, and its release if it has one.
    resources: HashMap<(ResourceId, Option<String>), (Status, String)>,
}

impl LastReported {
    fn news(&mut self, verdict: &Verdict) -> Vec<WatchEvent> {
        let region = &verdict.cluster.name;
        let reachable = verdict.message.is_none();
        let mut events = Vec::new();
        // While the cluster is unreachable, keep what was last seen of its resources.
        for resource in verdict.resources.iter().filter(|_| reachable) {
            let now = (resource.status, serde_json::to_string(resource).unwrap_or_default());
            let key = (resource.id.clone(), resource.release.clone());
            let before = self.resources.insert(key, now.clone());
            if before.as_ref().map_or(resource.status != UNCHANGED, |before| *before != now) {
                events.push(WatchEvent::Resource {
                    region: region.clone(),
                    resource: resource.clone().into(),
                    previous: before.map(|(status, _)| status),
                });
            }
        }
        let message = match self.reachable.replace(reachable) {
            Some(before) if before == reachable => return events,
            Some(false) => format!("reachable again: {}", verdict.outcome()),
            _ => verdict.outcome(),
        };
        events.push(WatchEvent::Region { region: region.clone(), reachable, message });
        events
    }
}

/// Runs until `tell` fails, or says that no one listens.
pub fn watch(
    regions: &[DriftSubject],
    settings: &DriftSettings,
    interval: Duration,
    tell: impl Fn(&WatchEvent) -> Result<bool, Diagnostic>,
) -> Result<(), Diagnostic> {
    let turns = Semaphore::new(settings.parallel);
    let follow = async |subject| {
        let (mut inspector, mut reported) =
            (Inspector::new(subject, settings), LastReported::default());
        loop {
            let turn = turns.acquire().await;
            let verdict = inspector.look().await;
            drop(turn);
            for event in reported.news(&verdict) {
                if !tell(&event)? {
                    return Ok(());
                }
            }
            tokio::time::sleep(interval).await;
        }
    };
    block_on(async {
        futures::future::select_all(regions.iter().map(|subject| Box::pin(follow(subject)))).await.0
    })?
}
