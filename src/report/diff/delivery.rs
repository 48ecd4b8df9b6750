//! What becomes of an object when Argo CD deploys. It prunes whatever leaves an Application, goes by
//! the marks on the live object, and knows nothing of `removed` or of Helm's records.

use super::Action;
use super::changes::Changes;
use super::placed::Placed;
use super::pruned::Pruned;
use crate::argocd::delivery::SyncMode;
use crate::argocd::{Treatment, application};
use crate::config::Settings;
use crate::deployment::{Applications, Deployment, Part, Pruning, ResourceId};
use crate::kube::ObjectId;
use crate::redact::Secrecy;
use crate::yaml::{Node, Path};

pub const CONFIRM: &str = "Argo CD holds this Application's sync until a person confirms the deletion \
                       (`argocd app confirm-deletion`)";

/// How the Application that had `then` treats its absence; or why that never prunes it.
fn pruning(then: Placed, old: &Deployment, new: &Deployment) -> Result<Pruning, &'static str> {
    let had = old
        .delivery
        .as_ref()
        .and_then(|own| own.of(&then.part()))
        .ok_or("Argo CD has never applied it")?;
    let applications = new.delivery.iter().flat_map(|own| &own.applications);
    let has = applications
        .into_iter()
        .find(|own| own.name == had.name && destination(old) == destination(new));
    // Until the root has updated or removed it, the old one reads the new commit with its old settings.
    let reads_git = then.by_helm.is_none_or(|(release, _)| release.is_local());
    let has_folder = new.delivery.iter().any(|own| own.of(&had.part).is_some())
        || new.manifests().any(|own| Part::of(&own.origin) == had.part)
        || new.releases().any(|own| own.is_local() && Part::Release(own.name.clone()) == had.part);
    let pruners = has.into_iter().chain((reads_git && has_folder).then_some(had));
    match (application::prune_option(then.object), pruners.map(|own| own.pruning).min()) {
        _ if then.object.id.is_crd() => Err("Argo CD never prunes a CRD"),
        _ if Treatment::of(then.object) != Treatment::Applied => Err("Argo CD never prunes a hook"),
        (_, None) => Err("its Application goes, and leaves all its objects"),
        (Some("false"), _) => Err("it has `Prune=false`: delete it by hand if it must go"),
        (Some("confirm"), _) => Ok(Pruning::Confirm),
        (_, Some(Pruning::Never)) => Err("its Application does not prune"),
        (Some(_), _) => Ok(Pruning::Always),
        (None, Some(pruning)) => Ok(pruning),
    }
}

/// Whether Argo CD decides what becomes of `then`. It may once more after `deliver` has gone.
pub fn decides(then: Placed, old: &Deployment, new: &Deployment) -> bool {
    new.delivery.is_some() || pruning(then, old, new).is_ok()
}

fn destination(deployment: &Deployment) -> Option<&str> {
    Some(deployment.delivery.as_ref()?.settings.destination_of(&deployment.cluster.cluster_name))
}

/// For an object that the new deployment lacks: whether it is deleted or orphaned, and why.
pub fn departure(
    then: Placed,
    old: &Deployment,
    new: &Deployment,
    settings: &Settings,
) -> (Action, Vec<String>) {
    let is_precious = settings.spares(then.object, &new.scopes);
    let pruning = match pruning(then, old, new) {
        Ok(pruning) => pruning,
        Err(why) => {
            return (Action::Orphaned, vec![format!("it stays in the cluster, because {why}")]);
        }
    };
    let loss = match then.by_helm {
        _ if !is_precious => None,
        Some(_) => Some(
            "Argo CD deletes it and all that it holds, even with `helm.sh/resource-policy: keep`; \
                         to spare it, first annotate the live object with `argocd.argoproj.io/sync-options: Prune=false`",
        ),
        None => Some(
            "the live object lacks `Prune=false`, so Argo CD deletes it; to spare it, use two \
                      merges: the first adds it to `helmsynth.retain`, and the second takes it out",
        ),
    };
    let notes = (pruning == Pruning::Confirm).then_some(CONFIRM).into_iter().chain(loss);
    (Action::Deleted, notes.map(str::to_owned).collect())
}

/// What it means for an object that another Application gets it, if that does harm.
pub fn move_between(
    then: Placed,
    now: Placed,
    old: &Deployment,
    new: &Deployment,
) -> Option<(Action, String)> {
    let name = |side: Placed, deployment: &Deployment| {
        Some(deployment.delivery.as_ref()?.of(&side.part())?.name.clone())
    };
    let (from, to) = (name(then, old)?, name(now, new)?);
    (then.part() != now.part() && pruning(then, old, new).is_ok()).then(|| {
        let note = format!(
            "it moves from the Application {from} to {to}, and the first may prune it before the second \
             has it; to spare it, first merge it with `Prune=false`, which `helmsynth.retain` gives a manifest"
        );
        (Action::Replaced, note)
    })
}

impl Changes<'_> {
    /// For an id that is newly to be pruned, and that the base does not apply.
    pub fn pruned_unseen(&mut self, id: &ObjectId, new: &Deployment, settings: &Settings) {
        match Pruned::of(id, new, settings) {
            Pruned::ByName => {
                let note = "if it exists, it stays: Argo CD does not read `helmsynth.removed`, so delete it by hand";
                self.orphaned(id.into(), &id.stub(), vec![note.to_owned()]);
            }
            Pruned::WithItsTemplate => {}
            // An empty Application uninstalls that.
            Pruned::WithItsRelease => self.deleted(id.into(), &id.stub()),
        }
    }

    /// The settings, and what the project adds to the Applications. All else in those follows from
    /// changes that are shown anyway.
    pub fn delivery(&mut self, old: &Deployment, new: &Deployment) {
        let settings =
            [old, new].map(|side| Node::of(&side.delivery.as_ref().map(|own| &own.settings)));
        let id = ResourceId::Cluster("deliver");
        let is_elsewhere =
            destination(old).zip(destination(new)).is_some_and(|(old, new)| old != new);
        let note = "if that is another cluster, the old one keeps all that it had";
        let why_replaced =
            |_: &Node, _: &Node| Vec::from_iter(is_elsewhere.then(|| note.to_owned()));
        if let Some(change) = self.record(id, settings.each_ref(), Secrecy::Public, why_replaced) {
            if new.delivery.is_none() {
                let note = "before the merge, delete the root and its Applications with `--cascade=false`, or they go on syncing";
                change.notes.push(note.to_owned());
            }
        }
        let Some((before, after)) = old.delivery.as_ref().zip(new.delivery.as_ref()) else {
            return;
        };
        for now in &after.applications {
            let Some(then) = before.of(&now.part) else { continue };
            let id = ObjectId::new(
                "argoproj.io/v1alpha1",
                "Application",
                &after.settings.namespace,
                &now.name,
            );
            self.compare((&id).into(), [&then.overlay, &now.overlay], Secrecy::Public);
        }
    }
}

/// For an object whose change lies in a field that its Application ignores as a whole.
pub fn note_on_ignored(then: Placed, now: Placed) -> Option<String> {
    let differs = |path: &&Path| {
        then.object.node.at_path(path).is_some_and(|old| Some(old) != now.object.node.at_path(path))
    };
    let path = now.by_helm?.1.volatile.iter().find(differs)?;
    Some(format!(
        "part of `{}` is generated, so Argo CD ignores all of it, and this change does not reach the cluster",
        path.join(".")
    ))
}

/// What to tell of a cluster that has changes, beyond those of its objects.
pub fn notes(old: &Deployment, delivery: &Applications) -> Vec<String> {
    let mut notes = Vec::new();
    if delivery.settings.sync == SyncMode::Manual {
        let was_manual = old.delivery.as_ref().is_none_or(|own| own.settings.sync == SyncMode::Manual);
        notes.push(match was_manual {
            true => "nothing moves until a person syncs, with pruning, since `sync` is `manual`",
            false => "`sync` becomes `manual`, but an Application may sync this very merge before it learns that",
        }.to_owned());
    }
    for (release, object) in old.chart_objects() {
        let had =
            old.delivery.as_ref().and_then(|own| own.of(&Part::Release(release.name.clone())));
        let goes =
            had.is_some_and(|had| delivery.applications.iter().all(|own| own.name != had.name));
        if goes
            && object
                .manifest
                .annotation("helm.sh/hook")
                .is_some_and(|events| events.contains("-delete"))
        {
            notes.push(format!(
                "the Application of {} goes, so Argo CD may run its delete hook {}; to prevent that, \
                 first take the finalizers off the live Application",
                release.id(),
                object.steady.id
            ));
        }
    }
    notes
}
