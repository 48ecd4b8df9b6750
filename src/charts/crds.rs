//! Takes the `crds/` folder of each chart away from Helm, which would never upgrade it.

use std::collections::HashMap;
use std::sync::Arc;

use crate::deployment::{Deployment, Manifest, Manifests, Origin, Release, HelmRole, Step};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::yaml::Writer;

/// Moves those objects into an `apply` step before their release, unless it has `crds: install`.
/// A CRD that something else brings stays with Helm, which leaves one that exists alone.
pub fn apply_before_releases(
    deployment: &mut Deployment,
    writer: &Writer,
    faults: &mut Diagnostics,
) {
    let is_in_folder = |role: HelmRole| role == HelmRole::CrdFolder;
    if !deployment.chart_objects().any(|(_, object)| is_in_folder(object.role)) {
        deployment
            .releases_mut()
            .filter(|release| release.contents.is_some())
            .for_each(|release| release.applies_crds = false);
        return;
    }
    let mut providers = other_providers(deployment);
    for mut step in std::mem::take(&mut deployment.steps) {
        if let Step::Helm(release) = &mut step
            && release.applies_crds
            && release.hydration.is_none()
        {
            let objects = take_crds(release, &mut providers, faults);
            let origin = Origin::Crds { release: release.name.clone() };
            // A deployment that was read from a bundle has the step already.
            if !objects.is_empty() && !deployment.manifests().any(|step| step.origin == origin) {
                objects.iter().for_each(|object| _ = object.write_with(writer));
                deployment.steps.push(Step::Apply(Manifests { origin, objects }));
            }
        }
        deployment.steps.push(step);
    }
}

/// Who puts a CRD into the cluster.
enum Provider {
    /// A template, a group, or a chart's own templates.
    Other,
    /// The `crds/` folder of this release, with its copy.
    Folder(String, Arc<Manifest>),
}

/// By name, the CRDs that come from anywhere but a folder that is to be applied.
fn other_providers(deployment: &Deployment) -> HashMap<String, Provider> {
    let steps = deployment.manifests().filter(|step| !matches!(step.origin, Origin::Crds { .. }));
    let of_charts = deployment
        .chart_objects()
        .filter(|(release, object)| object.role == HelmRole::Managed || release.hydration.is_some());
    let objects =
        steps.flat_map(|step| &step.objects).chain(of_charts.map(|(_, object)| &object.manifest));
    let crds = objects.filter(|object| object.id.is_crd());
    crds.map(|crd| (crd.id.name.clone(), Provider::Other)).collect()
}

fn take_crds(
    release: &mut Release,
    providers: &mut HashMap<String, Provider>,
    faults: &mut Diagnostics,
) -> Vec<Arc<Manifest>> {
    let Release { name, span, applies_crds, contents: Some(contents), .. } = release else {
        return Vec::new();
    };
    *applies_crds = contents.objects.iter().any(|object| object.role == HelmRole::CrdFolder);
    let mut is_ours_to_apply = |object: &Arc<Manifest>| match providers.get(&object.id.name) {
        _ if !object.id.is_crd() => true,
        None => {
            providers
                .insert(object.id.name.clone(), Provider::Folder(name.clone(), object.clone()));
            true
        }
        Some(Provider::Folder(first, copy)) if copy.node.get("spec") != object.node.get("spec") => {
            let message = format!(
                "the releases `{first}` and `{name}` bring different copies of {}",
                object.id
            );
            let hint = "set `crds: install` on the release whose copy is older";
            let error = Diagnostic::refusal(Code::DuplicateObject, message).about(&object.id);
            faults.push(error.at(span).hint(hint));
            false
        }
        Some(_) => false,
    };
    let taken = contents.objects.extract_if(.., |object| {
        object.role == HelmRole::CrdFolder && is_ours_to_apply(&object.manifest)
    });
    taken.map(|object| object.manifest).collect()
}
