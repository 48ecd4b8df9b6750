//! Installs or upgrades a release, so that Helm deletes nothing that must stay.
//!
//! An upgrade deletes each object that has left the chart, unless the live object is marked `keep`.

use std::collections::HashSet;

use serde_json::json;

use super::{helm, hooks};
use crate::deploy::site::{Site, for_each};
use crate::kube::{ObjectId, ObjectKey};
use crate::live::{DeletionCause, KEEP_MANAGER, RESOURCE_POLICY};
use crate::model::{ChartObject, HelmRole, ReleaseSpec};
use crate::redact::Secrecy;
use crate::yaml::Node;

/// One run of `helm upgrade --install`.
pub struct UpgradeOrder<'a> {
    pub release: &'a ReleaseSpec,
    /// What Helm's record has; `None` if the release is not installed.
    pub stored: Option<&'a [ChartObject]>,
    /// What the chart is expected to render.
    pub rendered: &'a [ChartObject],
    /// Whether `rendered` is sure to be what Helm will render.
    pub is_certain: bool,
    /// Whether some part of the bundle other than this release has the object.
    pub is_wanted_elsewhere: &'a dyn Fn(&ObjectKey) -> bool,
    /// Whether it takes in objects that exist. A rollback would delete those.
    pub adopts_objects: bool,
    pub flags: Vec<String>,
}

/// Returns the objects that it has marked `keep`.
pub async fn upgrade(site: &Site<'_>, order: UpgradeOrder<'_>) -> anyhow::Result<Vec<ObjectId>> {
    let key = order.release.key();
    site.custody.forget_claims().await;
    let event = if order.stored.is_some() { "-upgrade" } else { "-install" };
    hooks::refuse_hooks_that_delete(site, &key, order.rendered, event).await?;

    let is_managed = |object: &&ChartObject| object.role == HelmRole::Managed;
    let staying: HashSet<ObjectKey> = order
        .rendered
        .iter()
        .filter(is_managed)
        .filter(|_| order.is_certain)
        .map(|object| object.manifest.id.key())
        .collect();
    let stored = order.stored.unwrap_or(&[]).iter().filter(is_managed);
    let marked = for_each(
        stored.filter(|object| !staying.contains(&object.manifest.id.key())),
        async |object| {
            let Some(live) = site.api.look_up(&object.manifest.id).await? else { return Ok(None) };
            let must_stay = (order.is_wanted_elsewhere)(&live.id.key())
                || site.custody.why_it_stays(&live, DeletionCause::ByHelm(&key)).await?.is_some();
            // Helm compares the text exactly, so `Keep` is not enough.
            if must_stay && live.annotation(RESOURCE_POLICY) != Some("keep") {
                let mark = json!({"metadata": {"annotations": {RESOURCE_POLICY: "keep"}}});
                site.api.patch(&live.path, &Node::from(&mark), KEEP_MANAGER).await?;
            }
            Ok(must_stay.then(|| live.id.clone()))
        },
    )
    .await?;

    let (mut flags, users) = (order.flags, &site.settings.helm_flags);
    match order.adopts_objects {
        true => flags.extend(users.without_rollback().cloned()),
        false => flags.extend(users.for_upgrade.iter().cloned()),
    }
    let mut secrets = site.subject.secrets_in(&order.release.values.merged);
    for object in order.rendered.iter().chain(order.stored.unwrap_or(&[])) {
        secrets.add_found_in(Secrecy::Public, &object.manifest.node);
    }
    helm::upgrade(site, order.release, flags, &secrets).await?;
    Ok(marked.into_iter().flatten().collect())
}
