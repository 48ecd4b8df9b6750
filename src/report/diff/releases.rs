//! Matches a cluster's releases by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::change::Action;
use super::changes::Changes;
use super::delivery;
use crate::argocd;
use crate::config::Settings;
use crate::deployment::{Deployment, Part, Pruning, Release};
use crate::redact::Secrecy;
use crate::yaml::Node;

impl Changes<'_> {
    pub fn releases(&mut self, old: &Deployment, new: &Deployment, settings: &Settings) {
        let mut before: BTreeMap<&str, &Release> =
            old.releases().map(|own| (&*own.name, own)).collect();
        for now in new.releases() {
            match before.remove(&*now.name) {
                Some(old) if old.chart == now.chart && Arc::ptr_eq(&old.values, &now.values) => {}
                Some(old) => self.release(old, now, new),
                None => self.created(now.id(), &as_tree(now)),
            }
        }
        for uninstall in &new.uninstall {
            let name = &*uninstall.release;
            // Uninstalling from another namespace leaves the release where it is.
            let is_there =
                before.get(name).is_some_and(|old| old.chart.namespace == uninstall.namespace);
            let was = is_there.then(|| before.remove(name)).flatten();
            if old.uninstall.contains(uninstall) {
                continue;
            }
            let application =
                new.delivery.as_ref().and_then(|own| own.of(&Part::Release(name.to_owned())));
            if application.is_some() && old.delivery.is_none() {
                let note = "it stays in the cluster, because Argo CD has never applied it: remove it with Helm";
                self.orphaned(uninstall.id(), &Node::map([]), vec![note.to_owned()]);
            } else if application.is_some_and(|own| own.pruning == Pruning::Never) {
                let note = "it stays in the cluster, because its Application does not prune";
                self.orphaned(uninstall.id(), &Node::map([]), vec![note.to_owned()]);
            } else {
                let waits = application.is_some_and(|own| own.pruning == Pruning::Confirm);
                let notes = Vec::from_iter(waits.then(|| delivery::CONFIRM.to_owned()));
                let unknown = || Node::map([("namespace", uninstall.namespace.as_str().into())]);
                let was = was.map_or_else(unknown, |old| Node::of(&old.chart));
                self.one_sided(uninstall.id(), Action::Deleted, Some(&was), None, notes);
            }
        }
        for old in before.into_values().filter(|old| !new.hydrates(&old.name)) {
            let note = format!(
                "it stays in the cluster; to uninstall it, keep its catalog entry, disabled, \
                 and add \"{}\" to `helmsynth.removed`",
                old.id()
            );
            let is_pruned = settings.removes(&old.name)
                && new.uninstall.iter().all(|own| own.release != old.name);
            let note = if is_pruned {
                "Helm has installed it, so drop `hydrate` to have Helm uninstall it".to_owned()
            } else {
                note
            };
            self.orphaned(old.id(), &Node::of(&old.chart), vec![note]);
        }
    }

    fn release(&mut self, old: &Release, new: &Release, deployment: &Deployment) {
        // Helm would install a second release beside the first.
        let moved = |old: &Node, now: &Node| {
            Vec::from_iter(
                (old.get("namespace") != now.get("namespace")).then(|| "namespace".to_owned()),
            )
        };
        let trees = [old, new].map(as_tree);
        let Some(change) =
            self.compare_immutable(new.id(), trees.each_ref(), Secrecy::Public, moved)
        else {
            return;
        };
        if change.action == Action::Replaced && deployment.delivery.is_none() {
            let namespace = &old.chart.namespace;
            change
                .notes
                .push(format!("the release in {namespace} stays until it is uninstalled by hand"));
        }
        let values = [old, new].map(|release| &release.values.merged);
        change.notes.extend(argocd::note_on_upgrade(&new.name, values).map(str::to_owned));
    }
}

/// What to tell of the releases that Helm hands over to us, which changes no object.
pub fn note_on_hydration(old: &Deployment, new: &Deployment) -> Option<String> {
    let ids: Vec<String> = old
        .releases()
        .filter(|own| new.hydrates(&own.name))
        .map(|own| own.id().to_string())
        .collect();
    (!ids.is_empty() && old.delivery.is_none()).then(|| format!(
        "{} is hydrated now: its objects stay, and Helm must no longer touch them, so delete only \
         Helm's record, the Secrets with the labels `owner=helm` and `name=RELEASE`",
        ids.join(", ")
    ))
}

/// A release as one tree: its install options, and `values`.
fn as_tree(release: &Release) -> Node {
    Node::of(&release.chart).merged(&Node::map([("values", release.values.merged.clone())]))
}
