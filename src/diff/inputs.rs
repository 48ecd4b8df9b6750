//! Changes to tokens that show in no object.

use super::changes::Changes;
use crate::model::{Deployment, ResourceId};
use crate::project::Inputs;
use crate::redact::Secrecy;
use crate::render::Rendered;
use crate::yaml::Node;

impl Changes<'_> {
    /// An input that only one side declares immutable has changed nothing in the cluster.
    pub fn inputs(&mut self, base: &Deployment, rendered: &Rendered) {
        for (name, new) in &rendered.deployment.metadata.immutable_inputs {
            let Some(old) = base.metadata.immutable_inputs.get(name).filter(|old| *old != new)
            else {
                continue;
            };
            let (old, new) = (Node::from(old), Node::from(new));
            let is_secret = rendered.is_secret_token(name);
            let secrecy = if is_secret { Secrecy::Data } else { Secrecy::Public };
            self.compare_immutable(
                ResourceId::Input(name.clone()),
                [&old, &new],
                secrecy,
                |_, _| vec![name.clone()],
            );
        }
    }

    /// A bundle says only that a token is deferred, so a new source for it shows in no file.
    pub fn deferred_sources(&mut self, sides: [&Deployment; 2], sources: &[DeferredSource]) {
        for source in sources {
            if sides.iter().all(|side| side.deferred().contains(&source.token)) {
                let id = ResourceId::Input(source.token.clone());
                self.compare(id, [&source.old, &source.new], Secrecy::Public);
            }
        }
    }
}

/// Where a deferred token gets its value at deploy time, in the base and now.
pub struct DeferredSource {
    token: String,
    old: Node,
    new: Node,
}

impl DeferredSource {
    /// Those that differ between two inputs files.
    pub fn changed(old: &Inputs, new: &Inputs) -> Vec<Self> {
        let source = |inputs: &Inputs, token: &str| {
            let declared = inputs.declarations.get(token).filter(|declared| declared.deferred)?;
            let from =
                declared.from.as_ref().map_or(format!("outputs.{token}"), |from| from.text.clone());
            Some((from, declared.default.clone()))
        };
        let changes = new.declarations.keys().filter_map(|token| {
            let (old, new) = (source(old, token)?, source(new, token)?);
            let same_default = old.1 == new.1;
            // A default stands in for a secret, so only that it changes is shown.
            let shown = |(from, default): &(String, Option<Node>), label: &str| {
                let default =
                    default.as_ref().filter(|_| !same_default).map(|_| ("default", label.into()));
                Node::map([("from", from.as_str().into())].into_iter().chain(default))
            };
            (old != new).then(|| Self {
                token: token.clone(),
                old: shown(&old, "*** (old)"),
                new: shown(&new, "*** (new)"),
            })
        });
        changes.collect()
    }
}
