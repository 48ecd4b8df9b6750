//! What a bundle takes out of the cluster: only what a switch or `removed` says.

use std::collections::HashSet;
use std::sync::Arc;

use super::{PlannedFile, Rendered};
use crate::bundle::Action;
use crate::config::{Catalog, Region, Removal};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::kube::{IdGlob, ObjectId};

#[derive(Clone, Default)]
pub struct Pruning {
    pub objects: Vec<ObjectId>,
    pub retained: Vec<ObjectId>,
    pub uninstalls: Vec<Action>,
}

pub fn plan(
    region: &Region,
    catalog: &Catalog,
    files: &[PlannedFile],
    switched_off: &[Arc<Rendered>],
    faults: &mut Diagnostics,
) -> Pruning {
    let (settings, releases) = (&region.profile.settings, &region.profile.releases);
    let (mut removed, mut unwanted) = (Vec::new(), HashSet::new());
    for removal in &settings.removed {
        let name = match &removal.value {
            Removal::Object(id) => {
                removed.push(id);
                continue;
            }
            Removal::Release(name) => name,
        };
        match releases.iter().find(|release| release.name == *name) {
            None => faults.push(catalog.unknown(name, "`helmsynth.removed`").at(&removal.span)),
            Some(release) if !release.enabled.value && release.chart.namespace.is_empty() => faults
                .push(
                    Diagnostic::error(format!(
                        "`charts.{name}.namespace` is missing, and uninstalling needs it"
                    ))
                    .at(&release.span)
                    .hint("add the namespace that the release was installed in"),
                ),
            Some(_) => drop(unwanted.insert(name)),
        }
    }

    let mut pruning = Pruning::default();
    let mut seen: HashSet<_> =
        files.iter().flat_map(|file| &file.objects).map(|object| object.id.identity()).collect();
    let candidates = switched_off.iter().rev().map(|object| &object.id).chain(removed);
    for id in candidates.filter(|id| seen.insert(id.identity())) {
        let keep = id.holds_data() || IdGlob::any_matches(&settings.retain, id);
        if keep { &mut pruning.retained } else { &mut pruning.objects }.push(id.clone());
    }
    for release in releases
        .iter()
        .rev()
        .filter(|release| !release.enabled.value && unwanted.contains(&release.name))
    {
        let (release, namespace) = (release.name.clone(), release.chart.namespace.clone());
        pruning.uninstalls.push(Action::Uninstall { release, namespace });
    }
    pruning
}
