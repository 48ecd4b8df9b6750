//! `finalize`: one committed bundle with its deferred values filled in.

use std::collections::BTreeSet;
use std::path::Path;

use super::Pipeline;
use crate::deployment::Deployment;
use crate::diagnostic::{Diagnostic, Diagnostics, Result, words};
use crate::layout::{self, Bundle, BundleReader, INDEX, Index};
use crate::project::{Project, files, git_ignored, real_path};
use crate::store::Folder;
use crate::synth::Rendered;
use crate::validate;
use crate::yaml::Node;

/// The bundle to write to `to`, and the tokens that were filled in.
pub fn run(
    pipeline: &Pipeline,
    outputs: Option<&Node>,
    to: &Path,
    faults: &mut Diagnostics,
) -> Option<(Bundle, BTreeSet<String>)> {
    let project = pipeline.project;
    faults.take(pipeline.require_one("finalize takes"))?;
    faults.take(check_destination(project, to));
    let outputs = outputs.filter(|_| !faults.has_errors());
    let finalize = |rendered: Rendered, faults: &mut Diagnostics| {
        let outputs = outputs?;
        let committed = faults.take(committed_if_older(project, &rendered.deployment)).flatten();
        if committed.is_none() {
            faults.take(check_committed(project, &rendered));
        }
        let mut secrets = rendered.secrets().clone();
        let Rendered { config, deployment, .. } = rendered;
        let deployment = committed.unwrap_or(deployment);
        let deferred = deployment.deferred();
        let tokens = project.definition.deferred_tokens(&config, &deferred, outputs, faults);
        let mut filled = deployment.filled(&tokens, faults);
        // Argo CD reads Git, and never this copy.
        filled.delivery = None;
        let has_new_values =
            filled.releases().any(|own| own.values.is_finalized) && !faults.has_errors();
        if let Some(charts) = pipeline.charts.as_ref().filter(|_| has_new_values) {
            charts.expand(&mut filled, faults);
        }
        validate::check_filled([&deployment, &filled], &tokens, &config.profile.settings, faults);
        deferred
            .iter()
            .filter_map(|name| tokens.state(name)?.value())
            .for_each(|value| secrets.add(value));
        faults.censor(&secrets);
        Some((layout::finalized_bundle(&filled), deferred))
    };
    pipeline.each(faults, finalize).pop()
}

/// The committed bundle, if an earlier release wrote it. Today's render may differ from it although
/// the sources have not changed, and it is the committed one that was reviewed.
fn committed_if_older(project: &Project, rendered: &Deployment) -> Result<Option<Deployment>> {
    let (folder, name) = (Folder::open(&project.out)?, &*rendered.cluster.name);
    let place = project.out.join(name).display().to_string();
    let file = |path: &str| folder.file(name, path);
    let index = Index::read(&place, &file).ok().flatten();
    if index.is_none_or(|index| index.retain.is_some()) {
        return Ok(None);
    }
    BundleReader::default().read(&place, &file, None)
}

/// Only what was reviewed is deployed.
fn check_committed(project: &Project, rendered: &Rendered) -> Result<(), Diagnostic> {
    let bundle = layout::bundle(&rendered.deployment, |_, text| text.into());
    let survey = Folder::open(&project.out)?.survey(&bundle.name, Some(&bundle))?;
    if survey.is_current() {
        return Ok(());
    }
    let paths: Vec<&str> = survey.findings.iter().map(|(path, _)| path.as_str()).collect();
    let problem = match survey.exists {
        true => format!("is stale: {}", words::some(&paths, 3)),
        false => "is missing".to_owned(),
    };
    let error = format!("the committed bundle {} {problem}", survey.folder.display());
    Err(Diagnostic::error(error).hint(
        "only what was reviewed is deployed: run `helmsynth synth` and commit, or pass the flags \
         that it had",
    ))
}

/// Deferred values must not land among committed bundles, this environment's or another's.
fn check_destination(project: &Project, to: &Path) -> Result<(), Diagnostic> {
    let (destination, out) = (real_path(to), real_path(&project.out));
    let index = std::fs::read(destination.join(INDEX)).ok();
    let index = index.and_then(|bytes| serde_json::from_slice::<Index>(&bytes).ok());
    let problem = if destination.starts_with(&out) {
        format!("is inside the output folder {}", project.out.display())
    } else if out.starts_with(&destination) {
        format!("holds the output folder {}", project.out.display())
    } else if index.is_none() && destination.join(INDEX).symlink_metadata().is_ok() {
        let error =
            format!("`--to {}` holds a bundle.json that `finalize` did not write", to.display());
        return Err(
            Diagnostic::error(error).hint("choose an empty folder, such as one from `mktemp -d`")
        );
    } else if index.is_some_and(|index| index.is_committed()) {
        "holds a bundle that `synth` wrote".to_owned()
    } else if let Some(other) = destination.ancestors().find(|folder| holds_committed_bundles(folder)) {
        format!("is in {}, which holds bundles that `synth` wrote", other.display())
    } else if git_ignored::tracked_in(&destination).contains(INDEX) {
        "holds a bundle that Git tracks".to_owned()
    } else {
        return Ok(());
    };
    let error = Diagnostic::error(format!(
        "`--to {}` {problem}, so deferred values could reach Git",
        to.display()
    ));
    Err(error.hint("choose a scratch folder, such as one from `mktemp -d`"))
}

/// Whether `folder` is some environment's output folder.
fn holds_committed_bundles(folder: &Path) -> bool {
    files::list(folder).unwrap_or_default().iter().any(|entry| {
        let index =
            files::read(&entry.path().join(INDEX)).ok().and_then(|own| Index::parse(&own.text));
        index.is_some_and(|index| index.is_committed() && entry.file_name() == *index.cluster().name)
    })
}
