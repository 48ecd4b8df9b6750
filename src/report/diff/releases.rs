//! Matches a region's releases by name.

use std::collections::BTreeMap;

use super::Action;
use super::changes::Changes;
use crate::argocd;
use crate::bundle::{self, Stored, release_id};
use crate::config::Chart;
use crate::diagnostic::Result;
use crate::kube::secrets::Secrecy;
use crate::synth::Plan;
use crate::yaml::Node;

impl Changes<'_> {
    pub fn releases(
        &mut self,
        plan: &Plan,
        base: &Stored,
        same: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let mut before: BTreeMap<&str, (&Chart, &str)> =
            base.index.releases().map(|(name, chart, file)| (name, (chart, file))).collect();
        for new in &plan.releases {
            let (id, now) = (release_id(&new.name), || release_node(&new.chart, &new.values));
            let Some((chart, file)) = before.remove(&*new.name) else {
                self.created(id, &now());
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
                    change.notes.push(
                        "going from fixed replicas to the autoscaler drops the repo server to \
                         one replica until the autoscaler acts"
                            .to_owned(),
                    );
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
                self.deleted(release_id(name), &old);
            }
        }
        for (name, (chart, _)) in before {
            let note = format!(
                "it stays in the cluster; to uninstall it, keep its catalog entry, disabled, \
                 and add \"release/{name}\" to `helmsynth.removed`"
            );
            self.orphaned(release_id(name), &Node::of(chart), vec![note]);
        }
        Ok(())
    }
}

/// A release as one tree: its install options, and `values`.
pub fn release_node(chart: &Chart, values: &Node) -> Node {
    Node::of(chart).merged(&Node::map([("values", values.clone())]))
}
