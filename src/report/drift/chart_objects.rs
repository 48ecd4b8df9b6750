//! An object of a chart against its live twin.

use std::sync::Arc;

use super::expected::{Content, DriftSubject};
use super::objects::{self, Applier, Settled};
use super::status::{CREATED, UNKNOWN, UPDATED};
use crate::cluster::{Api, RequestError};
use crate::deployment::{ChartObject, Release, HelmRole};
use crate::report::verdicts::Resource;
use crate::yaml::{Hole, Node, HolePart, Value};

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
    let by_helm = subject.committed.delivery.is_none();
    if by_helm && object.role == HelmRole::Managed {
        filled = filled.merged(&Node::from("Helm").nested(&[
            "metadata",
            "labels",
            "app.kubernetes.io/managed-by",
        ]));
    }
    // Wherever the real values make a difference, the cluster may have older ones.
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
        if by_helm {
            Applier::Helm { volatile: &object.volatile }
        } else {
            Applier::ArgoCd { volatile: &object.volatile }
        },
    );
    let mut resource = objects::applied(api, subject, id, &content, applier, settled).await?;
    if by_helm && object.role == HelmRole::CrdFolder && [CREATED, UPDATED].contains(&resource.status) {
        (resource.message, resource.remark) = (FROZEN_CRDS.into(), Some(FROZEN_CRDS));
    }
    Ok(resource)
}
