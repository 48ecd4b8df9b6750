//! Matches a cluster's objects by identity, whichever file or chart holds them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet, HashSetExt};

use super::changes::Changes;
use super::placed::Placed;
use super::pruned::Pruned;
use super::{Action, delivery};
use crate::config::Settings;
use crate::deployment::{Deployment, Release, HelmRole};
use crate::kube::ObjectId;

impl Changes<'_> {
    pub fn objects(&mut self, old: &Deployment, new: &Deployment, settings: &Settings) {
        let kinds = &new.scopes;
        // With one side closed, all the objects of a chart would seem to come or go.
        let closed = old.releases().chain(new.releases()).filter(|own| own.contents.is_none());
        let closed: HashSet<&str> = closed.map(|own| &*own.name).collect();
        let [mut was, mut is] =
            [old, new].map(|side| Placed::all(side, |own: &Release| !closed.contains(&*own.name)));
        self.additions([&mut was, &mut is], new);
        let before: HashMap<_, _> =
            was.iter().rev().map(|own| (kinds.identity(&own.object.id), *own)).collect();
        let mut seen = HashSet::new();
        for now in is.iter().filter(|now| seen.insert(kinds.identity(&now.object.id))) {
            match before.get(&kinds.identity(&now.object.id)) {
                Some(then)
                    if then.release.is_some()
                        || now.release.is_some()
                        || new.delivery.is_some() =>
                {
                    self.stays(*then, *now, old, new)
                }
                // What had the same bytes is shared, and so is equal at a glance.
                Some(then)
                    if Arc::ptr_eq(then.object, now.object)
                        || then.object.node == now.object.node => {}
                Some(then) => self.object(then.object, now.object, new),
                None if is_made_by_helm(now, old) => {}
                None if now.release.is_some() => self.chart_object_comes(*now, old, new),
                None => self.created((&now.object.id).into(), &now.object.node),
            }
        }
        let pruned_before: HashSet<_> = old.prune.iter().map(|id| kinds.identity(id)).collect();
        for id in &new.prune {
            let identity = kinds.identity(id);
            if new.delivery.is_some() {
                if !before.contains_key(&identity) && !pruned_before.contains(&identity) {
                    self.pruned_unseen(id, new, settings);
                }
            } else if seen.insert(identity) && !pruned_before.contains(&identity) {
                let old =
                    before.get(&identity).map_or_else(|| id.stub(), |old| old.object.node.clone());
                let is_guess = !before.contains_key(&identity)
                    && Pruned::of(id, new, settings) == Pruned::WithItsRelease;
                let note = "the base does not apply it: it is what the chart renders today, so keep the \
                            release's version and values as they were deployed";
                let notes = Vec::from_iter(is_guess.then(|| note.to_owned()));
                self.one_sided(id.into(), Action::Deleted, Some(&old), None, notes);
            }
        }
        for then in was.iter().filter(|then| seen.insert(kinds.identity(&then.object.id))) {
            let id = &then.object.id;
            match then.release {
                // Nothing runs it any more, as `hooks: skip` asks, and nothing deletes it.
                Some(name) if then.role() == Some(HelmRole::Hook) && new.hydrates(name) => {}
                _ if delivery::decides(*then, old, new) => {
                    self.goes(*then, delivery::departure(*then, old, new, settings))
                }
                Some(_) => self.chart_object_goes(*then, new, || way_out(id, new, settings)),
                None => {
                    self.orphaned(id.into(), &then.object.node, vec![way_out(id, new, settings)])
                }
            }
        }
    }
}

/// Whether it is the bare Namespace of a hydrated release, which Helm has created already.
fn is_made_by_helm(now: &Placed, old: &Deployment) -> bool {
    let id = &now.object.id;
    let made = |own: &Release| own.chart.create_namespace && own.chart.namespace == id.name;
    id.is("", "Namespace")
        && now.release.is_some()
        && now.object.node.without(&["metadata", "annotations"]) == id.stub()
        && old.releases().any(made)
}

/// What to do about an object that no bundle has any more.
fn way_out(id: &ObjectId, new: &Deployment, settings: &Settings) -> String {
    if id.holds_data() {
        "it stays in the cluster: helmsynth never prunes what holds data, so delete it by hand \
         if it must go"
            .to_owned()
    } else if new.objects().any(|object| new.scopes.may_be_same(&object.id, id)) {
        "if its kind is cluster-scoped, it is the object that the bundle still applies; name its \
         CRD in `helmsynth.crds`, so that helmsynth can tell"
            .to_owned()
    } else if new.scopes.any_matches(&settings.retain, id) {
        "it stays in the cluster, because `helmsynth.retain` matches it".to_owned()
    } else {
        format!(
            "it stays in the cluster; to delete it, add {:?} to `helmsynth.removed`",
            id.to_string()
        )
    }
}
