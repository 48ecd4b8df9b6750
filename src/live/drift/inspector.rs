//! Inspects one cluster: connects, and compares each resource.

use futures::{StreamExt, TryStreamExt};

use super::expected::{DriftSubject, Expectation};
use super::objects::Applier;
use super::status::{FAILED, FORBIDDEN, STATUSES, UNCHANGED, UNKNOWN};
use super::{chart_objects, objects, releases};
use crate::base::{Diagnostic, words};
use crate::deliver;
use crate::live::api::{Api, RequestError};
use crate::live::failure::describe;
use crate::live::kubeconfig::{ClusterAccess, client_of, config_of};
use crate::model::ResourceId;
use crate::print::{Resource, Verdict};

/// Requests in flight to one cluster.
const REQUESTS: usize = 8;

/// What the flags of `drift` say.
pub struct DriftSettings {
    pub access: ClusterAccess,
    pub field_manager: String,
    /// Clusters at once.
    pub parallel: usize,
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Diagnostic> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime =
        runtime.map_err(|error| Diagnostic::error(format!("cannot start networking: {error}")))?;
    let result = runtime.block_on(work);
    // A credential plugin that hangs must not hold the exit up.
    runtime.shutdown_background();
    Ok(result)
}

/// Looks at one cluster, once or again and again.
pub struct Inspector<'a> {
    subject: &'a DriftSubject,
    settings: &'a DriftSettings,
    /// Whether the last look got as far as having credentials.
    is_logged_in: bool,
    /// The objects that were unchanged last time: one set for ours, and one for charts', which may
    /// have the same ids.
    settled: [objects::Settled; 2],
}

impl<'a> Inspector<'a> {
    pub fn new(subject: &'a DriftSubject, settings: &'a DriftSettings) -> Self {
        Self { subject, settings, is_logged_in: false, settled: Default::default() }
    }

    pub async fn look(&mut self) -> Verdict {
        let (cluster, limit) =
            (self.subject.committed.cluster.clone(), self.settings.access.timeout);
        let found = tokio::time::timeout(limit, self.resources()).await.unwrap_or_else(|_| {
            let (silent, fix) = match self.is_logged_in {
                true => ("no full answer", "check the network"),
                false => ("no answer from the credential plugin", "log in"),
            };
            Err(format!("{silent} within {}s; {fix}, or raise `--timeout`", limit.as_secs()))
        });
        match found {
            Ok(resources) => Verdict::new(cluster, &STATUSES, resources),
            Err(cause) => {
                self.settled = Default::default();
                let message = format!("cannot check the cluster {}: {cause}", cluster.cluster_name);
                let ids = self.subject.expectations().into_iter().map(|(id, _)| id);
                let resources = ids.map(|id| Resource::new(id, FAILED, &message)).collect();
                Verdict::new(cluster, &STATUSES, resources).failed(message)
            }
        }
    }

    async fn resources(&mut self) -> Result<Vec<Resource>, String> {
        // Connect anew each time. A cluster may come back with another address or token, and the
        // idle sockets of a whole fleet would exceed the limit on open files.
        self.is_logged_in = false;
        let name = &self.subject.committed.cluster.cluster_name;
        let connect = async { client_of(config_of(&self.settings.access, name).await?).await };
        let api = Api::new(connect.await.map_err(|error| describe(&*error))?);
        self.is_logged_in = true;
        api.probe().await?;
        futures::stream::iter(self.subject.expectations())
            .map(|(id, expectation)| self.resource(&api, id, expectation))
            .buffered(REQUESTS)
            .try_collect()
            .await
    }

    async fn resource(
        &self,
        api: &Api,
        id: ResourceId,
        expectation: Expectation<'_>,
    ) -> Result<Resource, String> {
        let (subject, [ours, of_charts]) = (self.subject, &self.settled);
        let release = match &expectation {
            Expectation::Rendered(release, ..) => Some(release.name.clone()),
            _ => None,
        };
        let found = match expectation {
            _ if subject.ignore.iter().any(|rule| rule.hides_whole(&id.to_string())) => {
                Ok(Resource::new(id.clone(), UNCHANGED, "`diff_ignore` hides all of it"))
            }
            Expectation::Unknown(tokens) => {
                let tokens = words::some(tokens, 4);
                Ok(Resource::new(
                    id.clone(),
                    UNKNOWN,
                    format!("it holds the deferred {tokens}; pass `--outputs`"),
                ))
            }
            Expectation::Applied(id, content) => {
                let applier = match deliver::controller_of(&subject.committed) {
                    Some(controller) => Applier::Controller { controller, volatile: &[] },
                    None => Applier::Ours(&self.settings.field_manager),
                };
                objects::applied(api, subject, id, &content, applier, ours).await
            }
            Expectation::Rendered(release, object, open) => {
                chart_objects::rendered(api, subject, release, object, open, of_charts).await
            }
            Expectation::Pruned(id) => objects::pruned(api, id).await,
            Expectation::Installed(name, chart, values) => {
                releases::installed(api, subject, name, chart, &values).await
            }
            Expectation::Uninstalled(uninstall) => releases::uninstalled(api, uninstall).await,
        };
        let found = found.or_else(|trouble| match trouble {
            RequestError::Unreachable(cause) => Err(cause),
            RequestError::Refused(refusal) => {
                let status = if refusal.is_about_permission() { FORBIDDEN } else { FAILED };
                Ok(Resource::new(
                    id,
                    status,
                    refusal.reason(|text| subject.literals.foreign_text(text).to_string()),
                ))
            }
        });
        found.map(|resource| resource.of_release(release))
    }
}
