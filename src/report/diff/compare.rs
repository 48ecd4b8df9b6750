//! One region's changes, from its base bundle to its fresh plan.

use std::collections::HashSet;

use super::changes::Changes;
use super::releases::release_node;
use super::{Fate, Parsed, RegionDiff};
use crate::bundle::{self, Bundle, Index, Stored, release_id};
use crate::diagnostic::{Result, mask};
use crate::kube::secrets::Secrecy;
use crate::report::digest::Site;
use crate::report::masker::Masker;
use crate::synth::Plan;
use crate::yaml::Node;

impl Changes<'_> {
    /// An input that only one side declares immutable has changed nothing in the cluster.
    fn inputs(&mut self, plan: &Plan, base: &Index) {
        for (name, new) in &plan.immutable_inputs {
            let Some(old) = base.immutable_inputs.get(name).filter(|old| *old != new) else {
                continue;
            };
            let (old, new) = (Node::from(old), Node::from(new));
            let is_secret = mask::is_secret_key(name) || Masker::new(plan).mask(name, &new) != new;
            let secrecy = if is_secret { Secrecy::Data } else { Secrecy::Public };
            self.compare(format!("input/{name}"), [&old, &new], secrecy, |_, _| vec![name.clone()]);
        }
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
            changes.created(object.id.to_string(), &object.node);
        }
        for release in &plan.releases {
            let node = release_node(&release.chart, &release.values);
            changes.created(release_id(&release.name), &node);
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
        changes.orphaned(id, &Node::map([]), Vec::new());
    }
    let site =
        Site { region: region.into(), cluster_name: base.index.cluster_name.as_str().into() };
    Ok(RegionDiff { site, fate: Fate::Dropped, changes: changes.list })
}
