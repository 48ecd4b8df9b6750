//! One region's changes, from its base bundle to its fresh plan.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Action, Change, Fate, RegionDiff};
use crate::argocd;
use crate::bundle::{self, Bundle, Index, Stored, release_id};
use crate::config::{Chart, IgnoreRule};
use crate::diagnostic::Result;
use crate::kube::secrets::Secrecy;
use crate::kube::{Object, ObjectId, immutable};
use crate::report::digest::Site;
use crate::report::edits::{Difference, without_ignored};
use crate::report::masker::Masker;
use crate::synth::Plan;
use crate::yaml::Node;

/// The base's files that have been parsed, by content, since most are the same in many regions.
#[derive(Default)]
pub struct Parsed(Mutex<HashMap<Content, Arc<Vec<Object>>>>);

/// A file's bytes, and the tokens that are holes in them.
type Content = (Arc<[u8]>, BTreeSet<String>);

impl Parsed {
    /// The objects in the files of the steps that `pick` takes.
    fn objects(
        &self,
        base: &Stored,
        pick: impl Fn(&bundle::Action) -> bool,
    ) -> Result<Vec<Arc<Vec<Object>>>> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let paths = base
            .index
            .steps
            .iter()
            .filter(|step| pick(&step.action))
            .filter_map(|step| step.action.file());
        let parse = |path: &str| {
            let content =
                (base.bytes(path).cloned().unwrap_or_default(), base.index.deferred.clone());
            if let Some(objects) = known().get(&content) {
                return Ok(objects.clone());
            }
            let objects = Arc::new(base.objects(path)?);
            known().insert(content, objects.clone());
            Ok(objects)
        };
        paths.map(parse).collect()
    }
}

struct Changes<'a> {
    list: Vec<Change>,
    ignore: &'a [IgnoreRule],
}

impl Changes<'_> {
    /// Records something that only one side has, or that neither applies.
    fn one_sided(
        &mut self,
        id: String,
        action: Action,
        old: Option<&Node>,
        new: Option<&Node>,
        notes: Vec<String>,
    ) {
        if !self.ignore.iter().any(|rule| rule.hides_whole(&id)) {
            self.list.push(Change {
                id,
                action,
                difference: Difference::between(old, new, Secrecy::Public),
                notes,
            });
        }
    }

    /// Records a difference that is not ignored. `forcing` names the fields that need a replacement.
    fn compare(
        &mut self,
        id: String,
        [old, new]: [&Node; 2],
        secrecy: Secrecy,
        forcing: impl Fn(&Node, &Node) -> Vec<String>,
    ) -> Option<&mut Change> {
        let [old, new] =
            [old, new].map(|node| without_ignored(node, &id, self.ignore).unwrap_or_default());
        if old == new {
            return None;
        }
        let notes: Vec<String> = forcing(&old, &new)
            .iter()
            .map(|field| format!("{field} is immutable, which forces a replacement"))
            .collect();
        let action = if notes.is_empty() { Action::Updated } else { Action::Replaced };
        self.list.push(Change {
            id,
            action,
            difference: Difference::between(Some(&old), Some(&new), secrecy),
            notes,
        });
        self.list.last_mut()
    }

    /// `same` tells a file that both sides have alike, which needs no parsing.
    fn objects(
        &mut self,
        plan: &Plan,
        base: &Stored,
        same: &dyn Fn(&str) -> bool,
        parsed: &Parsed,
    ) -> Result<()> {
        let old = parsed
            .objects(base, |step| matches!(step, bundle::Action::Apply { file } if !same(file)))?;
        let pruned_before =
            parsed.objects(base, |step| matches!(step, bundle::Action::Prune { .. }))?;
        let old = || old.iter().flat_map(|file| file.iter());
        let before: HashMap<_, &Object> =
            old().map(|object| (object.id.identity(), object)).collect();

        let (untouched, touched): (Vec<_>, Vec<_>) =
            plan.files.iter().partition(|file| same(&file.path()));
        let mut seen: HashSet<_> = untouched
            .iter()
            .flat_map(|file| &file.objects)
            .map(|object| object.id.identity())
            .collect();
        for new in touched
            .iter()
            .flat_map(|file| &file.objects)
            .filter(|new| seen.insert(new.id.identity()))
        {
            match before.get(&new.id.identity()) {
                Some(old) if old.node == new.node => {}
                Some(old) => {
                    let forcing =
                        |old: &Node, now: &Node| immutable::forcing_fields(&new.id, old, now);
                    self.compare(
                        new.id.to_string(),
                        [&old.node, &new.node],
                        Secrecy::Public,
                        forcing,
                    );
                }
                None => self.one_sided(
                    new.id.to_string(),
                    Action::Created,
                    None,
                    Some(&new.node),
                    Vec::new(),
                ),
            }
        }
        let pruned_before: HashSet<_> = pruned_before
            .iter()
            .flat_map(|file| file.iter())
            .map(|stub| stub.id.identity())
            .collect();
        for id in plan
            .pruning
            .objects
            .iter()
            .filter(|id| seen.insert(id.identity()) && !pruned_before.contains(&id.identity()))
        {
            let old = before.get(&id.identity()).map_or_else(|| id.stub(), |old| old.node.clone());
            self.one_sided(id.to_string(), Action::Deleted, Some(&old), None, Vec::new());
        }
        for old in old().filter(|old| seen.insert(old.id.identity())) {
            self.one_sided(
                old.id.to_string(),
                Action::Orphaned,
                Some(&old.node),
                None,
                vec![way_out(&old.id, plan)],
            );
        }
        Ok(())
    }

    fn releases(&mut self, plan: &Plan, base: &Stored, same: &dyn Fn(&str) -> bool) -> Result<()> {
        let mut before: BTreeMap<&str, (&Chart, &str)> =
            base.index.releases().map(|(name, chart, file)| (name, (chart, file))).collect();
        for new in &plan.releases {
            let (id, now) = (release_id(&new.name), || release_node(&new.chart, &new.values));
            let Some((chart, file)) = before.remove(&*new.name) else {
                self.one_sided(id, Action::Created, None, Some(&now()), Vec::new());
                continue;
            };
            if *chart == new.chart && file == new.path() && same(file) {
                continue;
            }
            let (old, now) = (release_node(chart, &base.values(file)?), now());
            // Helm would install a second release beside the first.
            let moved = |old: &Node, now: &Node| {
                Vec::from_iter(
                    (old.get("namespace") != now.get("namespace")).then(|| "namespace".to_owned()),
                )
            };
            let scales = |release: &Node| {
                release.at("values.repoServer.autoscaling.enabled").and_then(Node::as_bool)
                    == Some(true)
            };
            if let Some(change) = self.compare(id, [&old, &now], Secrecy::Public, moved) {
                if change.action == Action::Replaced {
                    change.notes.push(format!(
                        "the release in {} stays until it is uninstalled by hand",
                        chart.namespace
                    ));
                }
                if new.name == argocd::RELEASE && !scales(&old) && scales(&now) {
                    change.notes.push("going from fixed replicas to the autoscaler drops the repo server to one replica until the autoscaler acts".to_owned());
                }
            }
        }
        let uninstalled_before: Vec<_> =
            base.index.steps.iter().filter_map(|step| step.action.uninstalls()).collect();
        for (name, namespace) in
            plan.pruning.uninstalls.iter().filter_map(bundle::Action::uninstalls)
        {
            // Uninstalling from another namespace leaves the release where it is.
            let old = before
                .get(name)
                .is_some_and(|(chart, _)| chart.namespace == namespace)
                .then(|| before.remove(name))
                .flatten();
            if !uninstalled_before.contains(&(name, namespace)) {
                let old = old
                    .map(|(chart, _)| Node::of(chart))
                    .unwrap_or_else(|| Node::map([("namespace", namespace.into())]));
                self.one_sided(release_id(name), Action::Deleted, Some(&old), None, Vec::new());
            }
        }
        for (name, (chart, _)) in before {
            let note = format!(
                "it stays in the cluster; to uninstall it, keep its catalog entry, disabled, and add \"release/{name}\" to `helmsynth.removed`"
            );
            self.one_sided(
                release_id(name),
                Action::Orphaned,
                Some(&Node::of(chart)),
                None,
                vec![note],
            );
        }
        Ok(())
    }

    /// An input that only one side declares immutable has changed nothing in the cluster.
    fn inputs(&mut self, plan: &Plan, base: &Index) {
        for (name, new) in &plan.immutable_inputs {
            let Some(old) = base.immutable_inputs.get(name).filter(|old| *old != new) else {
                continue;
            };
            let (old, new) = (Node::from(old), Node::from(new));
            let is_secret = crate::diagnostic::mask::is_secret_key(name)
                || Masker::new(plan).mask(name, &new) != new;
            let secrecy = if is_secret { Secrecy::Data } else { Secrecy::Public };
            self.compare(format!("input/{name}"), [&old, &new], secrecy, |_, _| vec![name.clone()]);
        }
    }
}

fn release_node(chart: &Chart, values: &Node) -> Node {
    Node::of(chart).merged(&Node::map([("values", values.clone())]))
}

/// What to do about an object that no bundle has any more.
fn way_out(id: &ObjectId, plan: &Plan) -> String {
    if id.holds_data() {
        "it stays in the cluster: helmsynth never prunes what holds data, so delete it by hand if it must go".to_owned()
    } else if crate::kube::IdGlob::any_matches(&plan.region.profile.settings.retain, id) {
        "it stays in the cluster, because `helmsynth.retain` matches it".to_owned()
    } else {
        format!(
            "it stays in the cluster; to delete it, add {:?} to `helmsynth.removed`",
            id.to_string()
        )
    }
}

/// `fresh` is the bundle of `plan`.
pub fn region(
    plan: &Plan,
    fresh: &Bundle,
    base: Option<&Stored>,
    parsed: &Parsed,
) -> Result<RegionDiff> {
    let mut site = Site::of(&plan.region);
    let mut changes =
        Changes { list: Vec::new(), ignore: &plan.region.profile.settings.diff_ignore };
    let Some(base) = base else {
        let mut seen = HashSet::new();
        for object in plan.objects().filter(|object| seen.insert(object.id.identity())) {
            changes.one_sided(
                object.id.to_string(),
                Action::Created,
                None,
                Some(&object.node),
                Vec::new(),
            );
        }
        for release in &plan.releases {
            let node = release_node(&release.chart, &release.values);
            changes.one_sided(
                release_id(&release.name),
                Action::Created,
                None,
                Some(&node),
                Vec::new(),
            );
        }
        return Ok(RegionDiff { site, fate: Fate::New, changes: changes.list });
    };
    let same = |path: &str| {
        base.bytes(path)
            .zip(fresh.files.get(path))
            .is_some_and(|(old, new)| **old == *new.get().as_bytes())
    };
    changes.objects(plan, base, &same, parsed)?;
    changes.releases(plan, base, &same)?;
    changes.inputs(plan, &base.index);
    let names =
        [&base.index.cluster_name, &plan.region.cluster_name].map(|name| name.as_str().into());
    let id = "cluster_name".to_owned();
    if let Some(change) = changes.compare(id, names.each_ref(), Secrecy::Public, |_, _| Vec::new())
    {
        change.notes.push("the bundle is now for another cluster".to_owned());
        site = Site::without_cluster(&plan.region.name);
    }
    Ok(RegionDiff { site, fate: Fate::Kept, changes: changes.list })
}

/// A region that only the base has: nothing will deploy to its cluster again.
pub fn dropped_region(region: &str, base: &Stored, parsed: &Parsed) -> Result<RegionDiff> {
    let mut changes = Changes { list: Vec::new(), ignore: &[] };
    let files = parsed.objects(base, |step| matches!(step, bundle::Action::Apply { .. }))?;
    let mut seen = HashSet::new();
    let objects =
        files.iter().flat_map(|file| file.iter()).filter(|old| seen.insert(old.id.identity()));
    let releases = base.index.releases().map(|(name, ..)| release_id(name));
    for id in objects.map(|old| old.id.to_string()).chain(releases) {
        changes.one_sided(id, Action::Orphaned, Some(&Node::map([])), None, Vec::new());
    }
    let site =
        Site { region: region.into(), cluster_name: base.index.cluster_name.as_str().into() };
    Ok(RegionDiff { site, fate: Fate::Dropped, changes: changes.list })
}
