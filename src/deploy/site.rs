//! What every part of one cluster's deploy works with.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};

use super::settings::DeploySettings;
use super::subject::DeploySubject;
use crate::live::{Api, Custody, RequestError};
use crate::model::{Deployment, ResourceId};
use crate::print::{Impact, Resource, Status};
use crate::yaml::Node;

pub const UPGRADED: Status = Status { name: "upgraded", impact: Some(Impact::Changing) };
pub const REPLACED: Status = Status { name: "replaced", impact: Some(Impact::Destructive) };

/// Requests in flight to one cluster.
const REQUESTS: usize = 16;

/// One cluster, and the bundle that goes into it.
pub struct Site<'a> {
    pub api: &'a Api,
    pub deployment: &'a Deployment,
    pub subject: &'a DeploySubject,
    pub settings: &'a DeploySettings,
    pub custody: Custody<'a>,
    /// The kubeconfig's context, for Helm.
    pub context: &'a str,
    pub helm_major: u64,
    /// Prints one line of the log.
    pub log: &'a dyn Fn(&str),
    /// What has happened to each object and release so far.
    pub resources: &'a RefCell<Vec<Resource>>,
}

impl Site<'_> {
    pub fn report(&self, id: impl Into<ResourceId>, status: Status, message: &str) {
        self.resources.borrow_mut().push(Resource::new(id, status, message));
    }

    /// The error of a request that sent `object`. The server's message may quote its values.
    pub fn masked(&self, error: RequestError, object: &Node) -> anyhow::Error {
        match error {
            RequestError::Refused(refusal) => {
                let secrets = self.subject.secrets_in(object);
                anyhow::anyhow!(refusal.reason(|text| secrets.foreign_text(text).to_string()))
            }
            unreachable => unreachable.into(),
        }
    }
}

/// Runs `work` on each of `items`, several at a time. The results are in the order of the items.
pub async fn for_each<I, T>(
    items: impl IntoIterator<Item = I>,
    work: impl AsyncFn(I) -> anyhow::Result<T>,
) -> anyhow::Result<Vec<T>> {
    futures::stream::iter(items).map(|item| work(item)).buffered(REQUESTS).try_collect().await
}

/// The pauses of a loop that waits for something, which grow from short to long.
pub struct Patience {
    deadline: Instant,
    pause: Duration,
}

impl Patience {
    pub fn of(timeout: Duration) -> Self {
        Self { deadline: Instant::now() + timeout, pause: Duration::from_millis(20) }
    }

    /// Pauses, and returns true; or returns false if the time is up.
    pub async fn waits(&mut self) -> bool {
        if Instant::now() >= self.deadline {
            return false;
        }
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 2).min(Duration::from_millis(500));
        true
    }
}
