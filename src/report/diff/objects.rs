//! Matches a region's objects by identity, whichever file holds them.

use std::collections::{HashMap, HashSet};

use super::Parsed;
use super::changes::Changes;
use crate::bundle::{self, Stored};
use crate::diagnostic::Result;
use crate::kube::secrets::Secrecy;
use crate::kube::{IdGlob, Object, ObjectId, immutable};
use crate::synth::Plan;
use crate::yaml::Node;

impl Changes<'_> {
    /// `same` tells a file that both sides have alike, which needs no parsing.
    pub fn objects(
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
                None => self.created(new.id.to_string(), &new.node),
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
            self.deleted(id.to_string(), &old);
        }
        for old in old().filter(|old| seen.insert(old.id.identity())) {
            self.orphaned(old.id.to_string(), &old.node, vec![way_out(&old.id, plan)]);
        }
        Ok(())
    }
}

/// What to do about an object that no bundle has any more.
fn way_out(id: &ObjectId, plan: &Plan) -> String {
    if id.holds_data() {
        "it stays in the cluster: helmsynth never prunes what holds data, so delete it by hand \
         if it must go"
            .to_owned()
    } else if IdGlob::any_matches(&plan.region.profile.settings.retain, id) {
        "it stays in the cluster, because `helmsynth.retain` matches it".to_owned()
    } else {
        format!(
            "it stays in the cluster; to delete it, add {:?} to `helmsynth.removed`",
            id.to_string()
        )
    }
}
