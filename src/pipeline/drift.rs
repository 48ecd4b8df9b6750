//! `drift`: what is committed for each cluster. Nothing is rendered.

use super::Pipeline;
use crate::deployment::Deployment;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::layout::BundleReader;
use crate::redact::{Deferred, Secrecy};
use crate::report::drift::DriftSubject;
use crate::store::Folder;
use crate::yaml::Node;

pub fn subjects(
    pipeline: &Pipeline,
    outputs: Option<&Node>,
    faults: &mut Diagnostics,
) -> Vec<DriftSubject> {
    let project = pipeline.project;
    let Some(folder) = faults.take(Folder::open(&project.out)) else { return Vec::new() };
    let reader = BundleReader::default();
    pipeline.in_batches(
        "reading",
        faults,
        |_| (),
        |(), config, faults| {
            let name = &config.cluster.name;
            let place = folder.path.join(&**name).display().to_string();
            let committed =
                faults.take(reader.read(&place, &|path| folder.file(name, path), None))?;
            let mut committed = faults.take(committed.ok_or_else(|| {
                Diagnostic::error(format!("there is no bundle at {place}"))
                    .hint("drift compares what is committed: run `helmsynth synth` first")
            }))?;
            let deferred = committed.deferred();
            let tokens = outputs.map(|outputs| {
                project.definition.deferred_tokens(&config, &deferred, outputs, faults)
            });
            let (mut secrets, mut given) =
                (project.secret_sources.secrets_of(&config), Deferred::default());
            let values = deferred.iter().filter_map(|name| tokens.as_ref()?.state(name)?.value());
            values.for_each(|value| given.add(value, &mut secrets));
            let mut literals = secrets.clone();
            let trees = committed
                .objects()
                .map(|own| &own.node)
                .chain(committed.releases().map(|own| &own.values.merged));
            trees.for_each(|tree| literals.add_found_in(Secrecy::Public, tree));
            let open = |deployment: &mut Deployment, faults: &mut Diagnostics| {
                if let Some(charts) = pipeline.charts.as_ref().filter(|_| !faults.has_errors()) {
                    charts.expand(deployment, faults);
                    charts.find_volatile(deployment, |_| true, faults);
                }
            };
            open(&mut committed, faults);
            let closed = committed.releases().find(|own| own.contents.is_none());
            if let Some(release) = closed.filter(|_| committed.delivery.is_some() && !faults.has_errors()) {
                let error = format!("under Argo CD, only its objects can tell the state of {}, but there is no lock file", release.id());
                faults.push(Diagnostic::error(error).hint("run `helmsynth lock`"));
            }
            let mut filled = committed.clone();
            if let Some(tokens) = tokens {
                filled = committed.filled(&tokens, faults);
                open(&mut filled, faults);
            }
            filled.add_secrets_of_values(&mut secrets);
            faults.censor(&secrets);
            filled
                .chart_objects()
                .for_each(|(_, own)| literals.add_found_in(Secrecy::Public, &own.manifest.node));
            Some(DriftSubject {
                committed,
                filled,
                ignore: config.profile.settings.diff_ignore.clone(),
                secrets,
                literals,
                deferred: given,
            })
        },
    )
}
