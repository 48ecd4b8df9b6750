//! Compares an object of a chart with the live one.

use std::sync::Arc;

use super::expected::{Content, DriftSubject};
use super::objects;
use super::objects::{Applier, Settled};
use super::status::{CREATED, UNKNOWN, UPDATED};
use crate::deliver;
use crate::live::api::{Api, RequestError};
use crate::model::{ChartObject, HelmRole, Release};
use crate::print::Resource;
use crate::yaml::{Hole, HolePart, Node, Value};

const FROZEN_CRDS: &str =
    "Helm never upgrades a chart's `crds/` folder: set `crds: apply` on the release";

/// `open` is the same object as it is rendered with stand-ins for deferred tokens.
pub async fn rendered(
    api: &Api,
    subject: &DriftSubject,
    release: &Release,
    object: &ChartObject,
    open: Option<&ChartObject>,
    settled: &Settled,
) -> Result<Resource, RequestError> {
    let id = &object.manifest.id;
    if object.steady.id != *id {
        return Ok(Resource::new(&object.steady.id, UNKNOWN, "its name differs on each render"));
    }
    let mut filled = object.manifest.node.clone();
    let controller = deliver::controller_of(&subject.committed);
    let by_helm = controller.is_none();
    if by_helm && object.role == HelmRole::Managed {
        filled = filled.merged(&Node::from("Helm").nested(&[
            "metadata",
            "labels",
            "app.kubernetes.io/managed-by",
        ]));
    }
    // A field that changes with the deferred values may hold an older secret in the cluster, so
    // make it a hole to mask.
    let hole = Node::from(Value::Hole(Arc::new(Hole {
        bare: true,
        parts: vec![HolePart::Name(release.name.clone())],
    })));
    let committed = match open {
        Some(open) => {
            let places = object.steady.node.places_unlike(&open.steady.node);
            places.iter().fold(filled.clone(), |node, path| node.replaced(path, Some(&hole)))
        }
        None => hole,
    };
    let (content, applier) = (
        Content { committed: &committed, filled: &filled },
        match controller {
            Some(controller) => Applier::Controller { controller, volatile: &object.volatile },
            None => Applier::Helm { volatile: &object.volatile },
        },
    );
    let mut resource = objects::applied(api, subject, id, &content, applier, settled).await?;
    if by_helm
        && object.role == HelmRole::CrdFolder
        && [CREATED, UPDATED].contains(&resource.status)
    {
        (resource.message, resource.remark) = (FROZEN_CRDS.into(), Some(FROZEN_CRDS));
    }
    Ok(resource)
}
