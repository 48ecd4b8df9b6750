//! `check`: compares the output folder with what `synth` would write.

use std::sync::Arc;

use super::unlisted::Unlisted;
use super::{Pipeline, delivery};
use crate::deployment::Cluster;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::layout;
use crate::pipeline::uncommitted;
use crate::project::Project;
use crate::redact::Secrets;
use crate::report::check::{self, Check, Problem};
use crate::report::unopened::Unopened;
use crate::store::Folder;

pub fn run(pipeline: &Pipeline, faults: &mut Diagnostics) -> Option<Check> {
    let project = pipeline.project;
    let folder = faults.take(Folder::open(&project.out))?;
    let results = pipeline.each(faults, |rendered, faults| {
        uncommitted::refuse_secret_flags(project, &rendered, faults);
        let cluster = &rendered.config.cluster;
        let bundle = layout::bundle(&rendered.deployment, |_, text| text.into());
        let survey = faults.take(folder.survey(&cluster.name, Some(&bundle)))?;
        let problems = check::problems(cluster, &|| rendered.secrets().clone(), &survey);
        Some(((cluster.clone(), Unopened::of(&rendered.deployment)), problems))
    });
    uncommitted::refuse_ignored_inputs(project, faults);
    let ((clusters, unopened), problems): ((Vec<_>, Unopened), Vec<_>) = results.into_iter().unzip();
    let others = faults.take(other_problems(project, &folder))?;
    Some(Check::new(clusters, unopened, problems.into_iter().flatten().chain(others).collect()))
}

/// Where the config and the folders disagree, outside the clusters that were rendered.
fn other_problems(project: &Project, folder: &Folder) -> Result<Vec<Problem>, Diagnostic> {
    let cluster = |name: &str| {
        let (region, cluster_name) =
            if project.fleet.has_clusters { ("", name) } else { (name, "") };
        Arc::new(Cluster {
            name: name.into(),
            region: region.into(),
            cluster_name: cluster_name.into(),
            ..Cluster::default()
        })
    };
    let mut problems = Vec::new();
    for (position, Cluster { name, .. }) in project.fleet.clusters.iter().enumerate() {
        let path = folder.path.join(&**name);
        if project.selected.binary_search(&position).is_err() && !folder.has_index(name) {
            problems.push(Problem::no_bundle(&cluster(name), &path));
        }
    }
    for name in folder.bundles(|name| project.fleet.contains(name))? {
        let (cluster, path) = (cluster(&name), folder.path.join(&name));
        let noun = project.fleet.noun();
        let foreign = |what: &str| Problem::foreign(&cluster, &path, what);
        problems.push(match Unlisted::identify(folder, &name, project) {
            Unlisted::Dropped => {
                Problem::stale(&cluster, &path, &format!("this {noun} is no longer in the config"))
            }
            Unlisted::Copy => foreign(&format!("a copy of another {noun}'s bundle")),
            Unlisted::OfAnotherProject(cluster_name) => {
                foreign(&format!("another project's bundle, for {cluster_name}"))
            }
            Unlisted::Unproven => foreign("a part of a bundle, without a readable bundle.json"),
        });
    }
    let root = folder.survey_file(layout::ARGOCD_ROOT, delivery::hub_root(project))?;
    problems.extend(check::problems(&cluster(layout::ARGOCD_ROOT), &Secrets::default, &root));
    for name in folder.leftovers()? {
        problems.push(Problem::stale(
            &cluster(&name),
            &folder.path.join(&name),
            "a killed run left this",
        ));
    }
    Ok(problems)
}
