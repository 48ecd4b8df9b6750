//! Compares an object with the live one, by asking the server for a dry run.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::expected::{Content, DriftSubject};
use super::status::{CREATED, DELETED, FAILED, UNCHANGED};
use crate::deliver;
use crate::deliver::Controller;
use crate::kube::{ObjectId, kinds, secret};
use crate::live::api::{Api, RequestError};
use crate::live::{Custody, DeletionCause, LiveObject, ORPHANED, Takeover, apply, content};
use crate::model::Origin;
use crate::print::Resource;
use crate::redact::Deferred;
use crate::yaml::{Node, Path};

/// How often to try to get a read and a dry run of the same version of an object that keeps
/// changing.
const ATTEMPTS: usize = 3;

fn version(object: &Node) -> &str {
    object.str_at("metadata.resourceVersion").unwrap_or("")
}

/// The `resourceVersion` at which each object was last unchanged, which saves its dry run.
pub type Settled = Mutex<HashMap<ObjectId, String>>;

/// Who deploys an object.
#[derive(Clone, Copy)]
pub enum Applier<'a> {
    /// The deploy tool, as this field manager. `origin` is `None` if a chart has the object too.
    Ours { manager: &'a str, custody: &'a Custody<'a>, origin: Option<&'a Origin> },
    /// Helm, from a chart that generates these fields anew on each render.
    Helm { volatile: &'a [Path] },
    /// A controller such as Argo CD, which ignores these fields.
    Controller { controller: Controller, volatile: &'a [Path] },
}

/// `object`, with whatever the cluster has in its `volatile` fields.
fn as_it_was_generated(object: &Node, volatile: &[Path], live: Option<&Node>) -> Node {
    let Some(live) = live else { return object.clone() };
    // The cluster has a Secret's `stringData` in `data`.
    let stored = |path: &Path| match path.split_first() {
        Some((first, rest)) if first == "stringData" => [&["data".to_owned()], rest].concat(),
        _ => path.clone(),
    };
    volatile
        .iter()
        .map(stored)
        .fold(secret::as_sent(object), |object, path| object.replaced(&path, live.at_path(&path)))
}

/// `object`, with the tracking annotations that the controller has put on the live one.
fn with_tracking(object: Node, live: Option<&Node>, controller: Controller) -> Node {
    let mark = |key: &'static str| Some((key, live?.at("metadata.annotations")?.get(key)?.clone()));
    match Node::map(controller.annotations.iter().copied().filter_map(mark)) {
        marks if marks.has_children() => object.merged(&marks.nested(&["metadata", "annotations"])),
        _ => object,
    }
}

pub async fn applied(
    api: &Api,
    subject: &DriftSubject,
    id: &ObjectId,
    wanted: &Content<'_>,
    applier: Applier<'_>,
    settled: &Settled,
) -> Result<Resource, RequestError> {
    let Some(path) = api.locate(id, id.version()).await? else {
        return Ok(
            match (kinds::find(id.group(), &id.kind), api.locate_at_any_version(id).await?) {
                (None, None) => Resource::new(id, CREATED, "its CRD does not exist yet"),
                _ => Resource::new(
                    id,
                    FAILED,
                    format!("the server does not serve {} in {}", id.kind, id.api_version),
                ),
            },
        );
    };
    let settled = || settled.lock().unwrap_or_else(PoisonError::into_inner);
    let mut attempt = 0;
    loop {
        attempt += 1;
        let live = api.get(&path).await?;
        if live.as_ref().is_some_and(|live| live.at("metadata.deletionTimestamp").is_some()) {
            let message = "it is being deleted, and no deploy restores it until that ends";
            return Ok(Resource::new(id, FAILED, message));
        }
        if live
            .as_ref()
            .is_some_and(|live| settled().get(id).is_some_and(|known| known == version(live)))
        {
            return Ok(Resource::new(id, UNCHANGED, ""));
        }
        let deployed = match applier {
            Applier::Ours { manager, custody, origin } => {
                let from_helm = match live.clone().zip(origin) {
                    Some((live, origin)) => {
                        custody
                            .takes_over_from_helm(&LiveObject::new(path.clone(), id, live), origin)
                            .await?
                    }
                    None => false,
                };
                let takeover =
                    Takeover { manager, from_kubectl: true, from_helm, from_manifests: false };
                apply::predict(api, &path, wanted.filled, live.as_ref(), takeover).await
            }
            Applier::Controller { controller, volatile } => {
                let tracked = with_tracking(
                    as_it_was_generated(wanted.filled, volatile, live.as_ref()),
                    live.as_ref(),
                    controller,
                );
                let manager = controller.field_manager;
                let takeover = Takeover {
                    manager,
                    from_kubectl: true,
                    from_helm: false,
                    from_manifests: false,
                };
                apply::predict(api, &path, &tracked, live.as_ref(), takeover).await
            }
            Applier::Helm { volatile } => {
                apply::predict_overlay(
                    api,
                    &path,
                    &as_it_was_generated(wanted.filled, volatile, live.as_ref()),
                )
                .await
            }
        };
        let Some(live) = live else {
            return match deployed {
                Ok(_) => Ok(Resource::new(id, CREATED, "")),
                Err(RequestError::Refused(refusal)) if refusal.lacks_dependency() => {
                    Ok(Resource::new(
                        id,
                        CREATED,
                        format!(
                            "after what it needs: {}",
                            refusal.reason(|text| subject.literals.foreign_text(text).to_string())
                        ),
                    ))
                }
                Err(trouble) => Err(trouble),
            };
        };
        let deployed = deployed.map_err(|mut trouble| {
            if let RequestError::Refused(refusal) = &mut trouble {
                let old = Deferred::secrets_of_live(wanted.committed, &content(&live));
                refusal.message = old.foreign_text(&refusal.message).to_string();
            }
            trouble
        })?;
        let resource =
            subject.compare(id.into(), wanted.committed, &content(&live), &content(&deployed));
        if resource.status == UNCHANGED {
            settled().insert(id.clone(), version(&live).to_owned());
            return Ok(resource);
        }
        if version(&live) == version(&deployed) || attempt == ATTEMPTS {
            return Ok(resource);
        }
    }
}

/// An object whose CRD is absent is gone by definition.
pub async fn pruned(custody: &Custody<'_>, id: &ObjectId) -> Result<Resource, RequestError> {
    let Some(live) = custody.api.look_up(id).await? else {
        return Ok(Resource::new(id, UNCHANGED, "pruned, and absent"));
    };
    let is_by_deploy_tool = deliver::controller_of(custody.deployment).is_none();
    // A reader that may not list claims still learns that the object exists.
    Ok(match custody.why_it_stays(&live, DeletionCause::Pruned).await {
        Ok(Some(reason)) if is_by_deploy_tool => {
            Resource::new(id, ORPHANED, format!("it stays, because {reason}"))
        }
        _ => Resource::new(id, DELETED, "it still exists, and prune.yaml lists it"),
    })
}
