//! Marks and rewrites the objects that Argo CD would otherwise treat differently from other deploy tools.

use std::sync::Arc;

use super::overlay;
use super::overlay::{COMPARE_OPTIONS, SYNC_OPTIONS};
use crate::kube::{Object, secret};
use crate::model::{Deployment, Manifest, Step};
use crate::yaml::{Node, Writer};

/// Makes Argo CD treat our objects as any deploy must: it spares what must stay, and a key that
/// leaves a Secret leaves the cluster.
pub fn adapted(deployment: Deployment) -> Deployment {
    let mut steps = deployment.steps.clone();
    for step in &mut steps {
        let Step::Apply(manifests) = step else { continue };
        for object in &mut manifests.objects {
            if object.node.get("stringData").is_some() && secret::is_secret(&object.node) {
                let node = secret::as_sent(&object.node);
                *object = Manifest::new(Object { id: object.id.clone(), node });
            }
            if deployment.spares(object) && overlay::prune_option(object).is_none() {
                *object = object.spared.get_or_init(|| spared(object)).clone();
            }
        }
    }
    Deployment { steps, ..deployment }
}

/// Without `IgnoreExtraneous`, its Application would be out of sync for ever once it has left.
pub fn spared(object: &Object) -> Arc<Manifest> {
    let with = |key: &'static str, option: &str| {
        let options: Vec<&str> = object.annotation(key).into_iter().chain([option]).collect();
        (key, Node::from(&*options.join(",")))
    };
    let annotations =
        Node::map([with(SYNC_OPTIONS, "Prune=false"), with(COMPARE_OPTIONS, "IgnoreExtraneous")]);
    let node = object.node.merged(&annotations.nested(&["metadata", "annotations"]));
    Manifest::written(Object { id: object.id.clone(), node }, &Writer::default())
}
