//! What must hold between a cluster's charts and all else that it has.

use std::collections::{HashMap, HashSet};

use super::objects::is_exempt;
use crate::config::{Removal, Settings};
use crate::deployment::{Deployment, Item, HelmRole};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::kube::references;

pub fn check(deployment: &Deployment, settings: &Settings, faults: &mut Diagnostics) {
    if deployment.chart_objects().next().is_some() {
        check_owners(deployment, settings, faults);
    }
    if deployment.all_releases().any(|own| own.contents.is_some()) {
        check_removals(deployment, settings, faults);
    }
    if settings.delivery.is_none() {
        refuse_hooks_for_leaving(deployment, faults);
    }
    if !deployment.disabled.is_empty() {
        check_disabled(deployment, settings, faults);
    }
}

/// Helm refuses to install over an object that is not its release's. It makes no such claim to a
/// hook, or to a CRD in `crds/`.
fn check_owners(deployment: &Deployment, settings: &Settings, faults: &mut Diagnostics) {
    let kinds = &deployment.scopes;
    let mut owners = HashMap::new();
    for manifests in deployment.manifests() {
        let items = manifests
            .objects
            .iter()
            .map(|own| (kinds.identity(&own.id), Item::Object(own, &manifests.origin)));
        owners.extend(items);
    }
    let managed = deployment.chart_objects().filter(|(_, own)| own.role == HelmRole::Managed);
    for (release, object) in managed.filter(|(_, own)| !is_exempt(&own.manifest, settings)) {
        let id = &object.manifest.id;
        let Some(first) = owners.insert(kinds.identity(id), Item::ChartObject(object, release))
        else {
            continue;
        };
        let both = |other: String| {
            Diagnostic::error(format!(
                "{id} comes from both {other} and the release `{}` ({})",
                release.name, object.file
            ))
        };
        let fault = match first {
            Item::Object(_, origin) => both(origin.to_string())
                .hint("remove one; if the template only adds fields on purpose, name the id in `helmsynth.skip_validation`"),
            Item::ChartObject(_, other) if other.name != release.name => both(format!("the release `{}`", other.name))
                .hint("Helm lets only one release own it: switch it off, or rename it, in the values of one"),
            _ => Diagnostic::refusal(Code::DuplicateObject, format!("the release `{}` renders {id} twice", release.name))
                .hint("Helm 3 fails to install that: look for a value that adds it a second time"),
        };
        faults.push(fault.about(id).at(&release.span).also(first.span(), "the other one"));
    }
}

/// Pruning comes last, so it would delete what Helm has just installed.
fn check_removals(deployment: &Deployment, settings: &Settings, faults: &mut Diagnostics) {
    let kinds = &deployment.scopes;
    let removed = settings.removed.iter().filter_map(|removal| match &removal.value {
        Removal::Object(id) => Some((id, &removal.span, "`helmsynth.removed`")),
        Removal::Release(_) => None,
    });
    let off =
        deployment.switched_off.iter().map(|own| (&own.id, own.span(), "a template that is off"));
    let unwanted: HashMap<_, _> =
        removed.chain(off).map(|(id, span, what)| (kinds.identity(id), (span, what))).collect();
    let hydrated = deployment.hydrated.iter().flat_map(|release| {
        let steps =
            deployment.manifests().filter(|own| own.origin.release() == Some(&release.name));
        // Its Namespace may be ours, and not the chart's. None is ever pruned.
        steps
            .flat_map(|own| &own.objects)
            .filter(|own| !own.id.is("", "Namespace"))
            .map(move |own| (release, &own.id))
    });
    let installed = deployment.chart_objects().map(|(release, own)| (release, &own.manifest.id));
    for (release, id) in installed.chain(hydrated).filter(|_| !unwanted.is_empty()) {
        if let Some((span, what)) = unwanted.get(&kinds.identity(id)) {
            let error = format!("{what} names {id}, but the release `{}` renders it", release.name);
            faults.push(Diagnostic::error(error).at(span).also(&release.span, "the release").hint(
                "the object is the chart's now: take it out of here, or switch it off in the release's values",
            ));
        }
    }
}

/// Under `hooks: keep`, any tool but Argo CD would run a chart's clean-up on the first deploy.
fn refuse_hooks_for_leaving(deployment: &Deployment, faults: &mut Diagnostics) {
    for release in &deployment.hydrated {
        let steps =
            deployment.manifests().filter(|own| own.origin.release() == Some(&release.name));
        for object in steps.flat_map(|own| &own.objects) {
            let Some(events) = object.annotation("helm.sh/hook") else { continue };
            if !events.contains("install") && !events.contains("upgrade") {
                let error = format!(
                    "{} is a `{events}` hook, which a deploy would apply at once",
                    object.id
                );
                let hint = "delete it with a patch, set `hooks: skip`, or let Argo CD deliver";
                faults.push(Diagnostic::error(error).at(&release.span).hint(hint));
            }
        }
    }
}

fn check_disabled(deployment: &Deployment, settings: &Settings, faults: &mut Diagnostics) {
    let brought: HashSet<_> =
        deployment.all_objects().filter_map(|own| references::defined_by(own)).collect();
    let mut gone = HashMap::new();
    for release in &deployment.disabled {
        let kinds =
            release.objects().iter().filter_map(|own| references::defined_by(&own.manifest));
        gone.extend(kinds.filter(|kind| !brought.contains(kind)).map(|kind| (kind, release)));
    }
    let ours = deployment
        .manifests()
        .flat_map(|all| all.objects.iter().map(|own| (own, Item::Object(own, &all.origin))));
    let theirs = deployment
        .chart_objects()
        .map(|(release, own)| (&own.manifest, Item::ChartObject(own, release)));
    for (object, item) in ours.chain(theirs).filter(|(object, _)| !is_exempt(object, settings)) {
        let (id, with_kind) = (&object.id, format!("{}/{}", object.id.api_version, object.id.kind));
        let is_anothers = deployment.is_given_api_of(id);
        let Some(release) = gone.get(&(id.group(), &*id.kind)).filter(|_| !is_anothers) else {
            continue;
        };
        let is_leaving = settings.removes(&release.name);
        let state = if is_leaving { "is being uninstalled" } else { "is disabled" };
        let error =
            format!("the CRD of {item} comes from the release `{}`, which {state}", release.name);
        faults.push(Diagnostic::error(error).at(item.span()).also(&release.span, "the release").hint(format!(
            "enable the release, or switch the object off too; if someone else installs the CRD, add \
             \"{with_kind}\" to `helmsynth.api_versions`"
        )));
    }
}
