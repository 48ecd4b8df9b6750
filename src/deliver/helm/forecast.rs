//! What becomes of an object when a deploy tool applies our manifests and runs Helm.

use crate::deliver::action::Action;
use crate::deliver::forecast::{DeliverySetting, Fate, Forecast};
use crate::kube::ObjectId;
use crate::model::{Deployment, HelmRole, Part, Placed, Release, Step, Uninstall};

const FROZEN_CRDS: &str = "Helm never upgrades a chart's `crds/` folder, so no change there reaches a cluster \
                           that has the release: remove its `crds: install`";
const CRDS_NOW_APPLIED: &str = "the deploy now applies the chart's `crds/` folder, which Helm only installed. If a \
                                cluster has newer CRDs than these, set `crds: install` on the release";

/// The forecast for a cluster that a deploy tool deploys.
pub struct HelmForecast<'a> {
    pub old: &'a Deployment,
    pub new: &'a Deployment,
}

impl Forecast for HelmForecast<'_> {
    fn arrival(&self, now: Placed) -> Vec<String> {
        let is_upgrade = || self.old.releases().any(|release| Some(&*release.name) == now.release);
        Vec::from_iter(
            (now.role() == Some(HelmRole::CrdFolder) && is_upgrade())
                .then(|| FROZEN_CRDS.to_owned()),
        )
    }

    fn continuation(&self, then: Placed, now: Placed, by_fields: Option<Fate>) -> Option<Fate> {
        if then.role() == Some(HelmRole::CrdFolder) && matches!(now.part(), Part::Crds(_)) {
            let Fate { action, notes } = by_fields.unwrap_or(Fate::plain(Action::Updated));
            return Some(Fate::new(
                action,
                [notes, vec![CRDS_NOW_APPLIED.to_owned()]].concat().join("; "),
            ));
        }
        self.change_of_owner(then, now).or(match now.role() {
            Some(HelmRole::CrdFolder) => by_fields.map(|_| Fate::new(Action::Updated, FROZEN_CRDS)),
            _ => by_fields,
        })
    }

    fn departure(&self, then: Placed) -> Fate {
        let Some((release, object)) = then.by_helm else {
            return Fate::new(Action::Orphaned, self.advice_on_orphan(&then.object.id));
        };
        if !self.is_upgraded(release) && !self.is_uninstalled(release) {
            return Fate::stays("its release does");
        }
        match object.role {
            _ if !object.is_kept() && then.object.id.holds_data() => {
                Fate::new(Action::Deleted, "Helm deletes it, and all that it holds")
            }
            _ if !object.is_kept() => Fate::plain(Action::Deleted),
            HelmRole::Managed => Fate::stays("it has `helm.sh/resource-policy: keep`"),
            HelmRole::Hook => Fate::stays("Helm does not delete a hook that has left its chart"),
            HelmRole::CrdFolder => Fate::stays("Helm never deletes from `crds/`"),
        }
    }

    fn pruning(&self, _: &ObjectId, _: bool) -> Option<Fate> {
        Some(Fate::plain(Action::Deleted))
    }

    fn uninstall(&self, _: &Uninstall) -> Fate {
        Fate::plain(Action::Deleted)
    }

    fn moved_release(&self, old: &Release) -> Option<String> {
        Some(format!(
            "the release in {} stays until it is uninstalled by hand",
            old.chart.namespace
        ))
    }

    fn can_recreate(&self) -> bool {
        true
    }

    fn settings(&self) -> Vec<DeliverySetting> {
        Vec::new()
    }

    fn notes(&self, _: bool) -> Vec<String> {
        let hydrated = self.old.releases().filter(|release| self.new.hydrates(&release.name));
        let ids: Vec<String> = hydrated.map(|release| release.id().to_string()).collect();
        Vec::from_iter((!ids.is_empty()).then(|| {
            format!(
                "{} is hydrated now: its objects stay, and Helm must no longer touch them, so delete only \
                 Helm's record, the Secrets with the labels `owner=helm` and `name=RELEASE`",
                ids.join(", ")
            )
        }))
    }
}

impl HelmForecast<'_> {
    fn is_upgraded(&self, old: &Release) -> bool {
        self.new
            .releases()
            .any(|new| new.name == old.name && new.chart.namespace == old.chart.namespace)
    }

    fn is_uninstalled(&self, old: &Release) -> bool {
        let mut uninstalls = self.new.removals.uninstall.iter();
        uninstalls.any(|uninstall| {
            uninstall.release == old.name && uninstall.namespace == old.chart.namespace
        })
    }

    /// The harm that it does to an object if a release gains or loses it.
    fn change_of_owner(&self, then: Placed, now: Placed) -> Option<Fate> {
        let [before, after] = [then, now]
            .map(|side| side.owner().map(|release| (&release.name, &release.chart.namespace)));
        if before == after {
            return None;
        }
        let deleter = then.by_helm.filter(|(release, object)| {
            before.is_some()
                && !object.is_kept()
                && (self.is_upgraded(release) || self.is_uninstalled(release))
        });
        let earlier_steps = &self.new.steps[..now.step];
        let goes_first = deleter.is_some_and(|(old, _)| {
            earlier_steps.iter().filter_map(Step::release).any(|new| new.name == old.name)
        });
        let keep = "first deploy it with `helm.sh/resource-policy: keep`";
        match (deleter, after) {
            (Some((old, _)), _) if goes_first => Some(Fate::new(
                Action::Replaced,
                format!(
                    "{} deletes it, and it is then created anew; to spare it, {keep}",
                    old.id()
                ),
            )),
            (_, Some((name, _)))
                if then.object.annotation("meta.helm.sh/release-name") != Some(name) =>
            {
                Some(Fate::new(
                    Action::Replaced,
                    format!(
                        "Helm refuses to install over an object that is not its release's: delete it before the deploy, \
                     or first give it Helm's `managed-by` label and `meta.helm.sh` annotations for `{name}`"
                    ),
                ))
            }
            (Some((old, _)), _) => Some(Fate::new(
                Action::Deleted,
                format!("{} deletes it after it has been applied; to spare it, {keep}", old.id()),
            )),
            _ => None,
        }
    }

    fn advice_on_orphan(&self, id: &ObjectId) -> String {
        if id.holds_data() {
            "it stays in the cluster: helmsynth never prunes what holds data, so delete it by hand if it must go".to_owned()
        } else if self.new.objects().any(|object| self.new.scopes.may_be_same(&object.id, id)) {
            "if its kind is cluster-scoped, it is the object that the bundle still applies; name its \
             CRD in `helmsynth.crds`, so that helmsynth can tell".to_owned()
        } else if self.new.retains(id) {
            "it stays in the cluster, because `helmsynth.retain` matches it".to_owned()
        } else {
            format!(
                "it stays in the cluster; to delete it, add {:?} to `helmsynth.removed`",
                id.to_string()
            )
        }
    }
}
