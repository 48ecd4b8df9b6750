//! What becomes of an object that a chart has, or had, as Helm treats it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::change::{Action, Change, ChartChange};
use super::changes::Changes;
use super::crds::{self, Compared};
use super::delivery;
use super::placed::Placed;
use crate::deployment::{Deployment, Manifest, Part, Release, HelmRole, Step};
use crate::redact::{Redacted, Secrecy};
use crate::report::digest::Block;
use crate::report::ignore::without_ignored;
use crate::yaml::Node;

const FROZEN_CRDS: &str = "Helm never upgrades a chart's `crds/` folder, so no change there reaches a cluster \
                           that has the release: remove its `crds: install`";
const CRDS_NOW_APPLIED: &str = "the deploy now applies the chart's `crds/` folder, which Helm only installed. If a \
                                cluster has newer CRDs than these, set `crds: install` on the release";

impl Changes<'_> {
    pub fn chart_object_comes(&mut self, now: Placed, old: &Deployment, new: &Deployment) {
        let count = self.list.len();
        self.created((&now.object.id).into(), &now.object.node);
        let is_upgrade =
            new.delivery.is_none() && old.releases().any(|own| Some(&*own.name) == now.release);
        if let Some(change) = self.describe(count, [None, Some(now)], None) {
            change.notes.extend(
                (is_upgrade && now.role() == Some(HelmRole::CrdFolder)).then(|| FROZEN_CRDS.to_owned()),
            );
        }
    }

    /// `way_out` is the advice for an object that was ours to apply.
    pub fn chart_object_goes(
        &mut self,
        then: Placed,
        new: &Deployment,
        way_out: impl Fn() -> String,
    ) {
        let stays = |why: &str| Some(format!("it stays in the cluster, because {why}"));
        let note = match then.by_helm {
            None => Some(way_out()),
            Some((release, _)) if !is_upgraded(release, new) && !is_uninstalled(release, new) => {
                stays("its release does")
            }
            Some((_, object)) if !object.is_kept() => None,
            Some((_, object)) => stays(match object.role {
                HelmRole::Managed => "it has `helm.sh/resource-policy: keep`",
                HelmRole::Hook => "Helm does not delete a hook that has left its chart",
                HelmRole::CrdFolder => "Helm never deletes from `crds/`",
            }),
        };
        let loss = then
            .object
            .id
            .holds_data()
            .then(|| "Helm deletes it, and all that it holds".to_owned());
        self.goes(
            then,
            match note {
                Some(note) => (Action::Orphaned, vec![note]),
                None => (Action::Deleted, Vec::from_iter(loss)),
            },
        );
    }

    /// Records that an object is orphaned, or else deleted.
    pub fn goes(&mut self, then: Placed, (action, notes): (Action, Vec<String>)) {
        let count = self.list.len();
        self.one_sided((&then.object.id).into(), action, Some(&then.object.node), None, notes);
        self.describe(count, [Some(then), None], None);
    }

    /// For an object that both sides have, though perhaps from other owners.
    pub fn stays(&mut self, then: Placed, now: Placed, old: &Deployment, new: &Deployment) {
        let (count, sides) = (self.list.len(), [then.object, now.object]);
        let mut summary = None;
        let is_same = Arc::ptr_eq(then.object, now.object);
        // Where a rule could hide part of it, the outcome is this cluster's alone.
        let is_ignored =
            || self.ignore.iter().any(|rule| rule.id.matches(&now.object.id.to_string()));
        if !is_same
            && now.object.id.is_crd()
            && now.release.or(then.release).is_some()
            && !is_ignored()
        {
            summary = self.crd(sides, new);
        } else if !is_same && now.role() == Some(HelmRole::Hook) {
            // Helm deletes a hook before it creates it again, so no field of it is immutable.
            self.compare((&now.object.id).into(), sides.map(|side| &side.node), Secrecy::Public);
        } else if !is_same {
            self.object(then.object, now.object, new);
        }
        let moved = match new.delivery {
            Some(_) => delivery::move_between(then, now, old, new),
            None if then.role() == Some(HelmRole::CrdFolder) && matches!(now.part(), Part::Crds(_)) => {
                let action = self.list.get(count).map_or(Action::Updated, |change| change.action);
                let mut notes =
                    self.list.get(count).map_or_else(Vec::new, |change| change.notes.clone());
                notes.push(CRDS_NOW_APPLIED.to_owned());
                Some((action, notes.join("; ")))
            }
            None => change_of_owner(then, now, new),
        };
        if moved.is_some() && self.list.len() == count {
            let (id, action) = ((&now.object.id).into(), Action::Updated);
            self.list.push(Change {
                id,
                action,
                difference: Arc::default(),
                notes: Vec::new(),
                chart: None,
            });
            summary = now.object.id.is_crd().then(Block::default);
        }
        let Some(change) = self.describe(count, [Some(then), Some(now)], summary) else { return };
        match (moved, now.role()) {
            (Some((action, note)), _) => (change.action, change.notes) = (action, vec![note]),
            (_, Some(HelmRole::Hook)) => (change.action, change.notes) = (Action::Updated, Vec::new()),
            (_, Some(HelmRole::CrdFolder)) if new.delivery.is_none() => {
                (change.action, change.notes) = (Action::Updated, vec![FROZEN_CRDS.to_owned()])
            }
            _ => {}
        }
        change
            .notes
            .extend(new.delivery.as_ref().and_then(|_| delivery::note_on_ignored(then, now)));
    }

    /// Records the change of a CRD, if there is one, and returns its summary.
    fn crd(&mut self, [old, now]: [&Arc<Manifest>; 2], new: &Deployment) -> Option<Block> {
        let crds = self.crds;
        let Compared { action, difference, notes, summary } = crds.get([old, now], || {
            let count = self.list.len();
            self.object(old, now, new);
            let Change { action, difference, notes, .. } = self.list.split_off(count).pop()?;
            Some(Compared {
                action,
                difference,
                notes,
                summary: crds::summary([Some(&old.node), Some(&now.node)]),
            })
        })?;
        self.list.push(Change { id: (&now.id).into(), action, difference, notes, chart: None });
        Some(summary)
    }

    /// Marks the change that was recorded after the first `count`, unless it was ignored, as a
    /// chart's, if it is one.
    fn describe(
        &mut self,
        count: usize,
        sides: [Option<Placed>; 2],
        summary: Option<Block>,
    ) -> Option<&mut Change> {
        let change = self.list.get_mut(count)?;
        let latest = sides[1].or(sides[0])?;
        let Some(release) = sides.iter().rev().flatten().find_map(|side| side.release) else {
            return Some(change);
        };
        let nodes = sides.map(|side| side.map(|own| &own.object.node));
        let is_crd = latest.object.id.is_crd();
        let shown = |image: Option<&&str>| image.map(|image| (self.secrets)().text(image));
        let both = nodes.map(|node| node.filter(|_| !is_crd).cloned().unwrap_or_default());
        let visible = without_ignored(both.each_ref(), &change.id.to_string(), self.ignore);
        let [old, new] = visible.each_ref().map(images);
        let places = old.keys().chain(new.keys().filter(|place| !old.contains_key(*place)));
        let images: Vec<[Option<Redacted<String>>; 2]> = places
            .filter(|place| old.get(*place) != new.get(*place))
            .map(|place| [shown(old.get(place)), shown(new.get(place))])
            .collect();
        change.chart = Some(ChartChange {
            release: release.to_owned(),
            is_hook: latest.role() == Some(HelmRole::Hook),
            images,
            summary: summary.or_else(|| is_crd.then(|| crds::summary(nodes))),
        });
        Some(change)
    }
}

fn is_upgraded(old: &Release, new: &Deployment) -> bool {
    new.releases().any(|own| own.name == old.name && own.chart.namespace == old.chart.namespace)
}

fn is_uninstalled(old: &Release, new: &Deployment) -> bool {
    new.uninstall.iter().any(|own| own.release == old.name && own.namespace == old.chart.namespace)
}

/// What it means for an object that Helm gains it or loses it, if that does harm.
fn change_of_owner(then: Placed, now: Placed, new: &Deployment) -> Option<(Action, String)> {
    let [before, after] =
        [then, now].map(|side| side.owner().map(|own| (&own.name, &own.chart.namespace)));
    if before == after {
        return None;
    }
    let loser = then.by_helm.filter(|(release, object)| {
        before.is_some()
            && !object.is_kept()
            && (is_upgraded(release, new) || is_uninstalled(release, new))
    });
    let goes_first = loser.is_some_and(|(old, _)| {
        new.steps[..now.step]
            .iter()
            .any(|step| matches!(step, Step::Helm(own) if own.name == old.name))
    });
    let keep = "first deploy it with `helm.sh/resource-policy: keep`";
    match (loser, after) {
        (Some((old, _)), _) if goes_first => Some((
            Action::Replaced,
            format!("{} deletes it, and it is then created anew; to spare it, {keep}", old.id()),
        )),
        (_, Some((name, _)))
            if then.object.annotation("meta.helm.sh/release-name") != Some(name) =>
        {
            Some((
                Action::Replaced,
                format!(
                    "Helm refuses to install over an object that is not its release's: delete it before the deploy, \
                 or first give it Helm's `managed-by` label and `meta.helm.sh` annotations for `{name}`"
                ),
            ))
        }
        (Some((old, _)), _) => Some((
            Action::Deleted,
            format!("{} deletes it after it has been applied; to spare it, {keep}", old.id()),
        )),
        _ => None,
    }
}

/// Each text under a key `image`, by where it stands and the `name` beside it.
fn images(object: &Node) -> BTreeMap<String, &str> {
    let mut found = BTreeMap::new();
    object.walk(&mut |keys, node| {
        if let Some(image) =
            node.str_at("image").filter(|_| !matches!(keys.first(), Some(&"data" | &"stringData")))
        {
            let mut place = format!("{}/{}", keys.join("."), node.str_at("name").unwrap_or(""));
            while found.contains_key(&place) {
                place.push('+');
            }
            found.insert(place, image);
        }
    });
    found
}
