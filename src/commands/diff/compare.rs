//! `diff`: pairs each cluster with its bundle in the base, and compares the two.

use std::collections::{HashMap, HashSet};

use crate::base::{Code, Diagnostic, Diagnostics, Result, Source};
use crate::bundle::{Base, Batch, BundleReader};
use crate::charts::{Address, Charts};
use crate::commands::diff::words;
use crate::commands::pipeline::{BATCH, Pipeline};
use crate::deliver::Action;
use crate::diff;
use crate::diff::{ClusterDiff, Comparer, DeferredSource, Diff};
use crate::model::{Cluster, Deployment, Plan, Release, ReleaseSpec};
use crate::print::Unopened;
use crate::project::{Inputs, Project};
use crate::render::Rendered;

/// What the flags of `diff` ask for.
pub struct DiffRequest<'a> {
    /// A folder or a Git revision; `None` for the output folder.
    pub base: Option<&'a str>,
    /// The actions of `--fail-on`.
    pub fail_on: &'a [Action],
    /// Whether the report is JSON, which has every patch whole.
    pub wants_patches: bool,
}

impl DiffRequest<'_> {
    /// Whether the result decides a CI job, so that nothing may be taken on trust.
    fn is_gate(&self) -> bool {
        !self.fail_on.is_empty()
    }
}

/// The changes, and a note if the base holds none of the clusters.
pub fn run(
    pipeline: &Pipeline,
    request: &DiffRequest,
    faults: &mut Diagnostics,
) -> Option<(Diff, Option<String>)> {
    let project = pipeline.project;
    let mut base = faults.take(match request.base {
        Some(name) => Base::named(name, &project.out, request.is_gate()),
        None => Base::folder(&project.out),
    })?;
    let unlisted = faults.take(unlisted(project, &mut base)).unwrap_or_default();
    let (renamed, gone): (Vec<_>, Vec<_>) =
        unlisted.into_iter().partition(|old| project.fleet.has_cluster_named(&old.cluster_name));
    let (diffs, unopened): (Vec<_>, Vec<_>) =
        compare(pipeline, &mut base, &renamed, request, faults).into_iter().unzip();
    let mut diff = Diff(diffs);
    if faults.has_errors() {
        return None;
    }
    diff.0.extend(faults.take(dropped(&gone, &mut base))?);
    // `--fail-on` must not pass a release whose chart was not opened. If it fails for another
    // change already, the report is more useful than that error.
    if request.is_gate() && !diff.has_any(request.fail_on) {
        unopened.into_iter().flatten().for_each(|error| faults.push(error));
    }
    let mut note = None;
    if let Some(name) = request.base.filter(|_| !diff.has_base()) {
        let place = match base {
            Base::Folder(_) => format!("the folder {name}"),
            Base::Git(_) => format!("{name}:{}", project.out.display()),
        };
        if request.is_gate() {
            faults.take(base.prove_empty(&place))?;
        }
        note = Some(format!(
            "{place} holds no bundle of these {}s, so all is new",
            diff.names().noun()
        ));
    }
    if request.is_gate() && !diff.new_regions().is_empty() {
        faults.take(base.prove_new(&diff.new_regions()))?;
    }
    Some((diff, note))
}

/// The deferred tokens whose source differs in the base's inputs file. Only a revision has one.
fn deferred_sources(project: &Project, base: &mut Base) -> Option<Vec<DeferredSource>> {
    let Base::Git(revision) = base else { return None };
    let inputs = &project.definition.inputs;
    let file = project.inputs_file.as_ref().filter(|_| !inputs.deferred().is_empty())?;
    let old = Source::decode("", &revision.file(file)?).ok()?;
    let old = Inputs::new(&old, &project.definition.context, &mut Diagnostics::default())?;
    Some(DeferredSource::changed(&old, inputs))
}

fn read(
    reader: &BundleReader,
    batch: &Batch,
    name: &str,
    like: Option<&Deployment>,
) -> Result<Option<Plan>> {
    reader.read(&batch.place(name), &|path| batch.file(name, path), like)
}

/// The clusters of the base's bundles whose folders the config does not name.
fn unlisted(project: &Project, base: &mut Base) -> Result<Vec<Cluster>> {
    let names = base.bundles(|name| project.fleet.contains(name))?;
    let mut clusters = Vec::new();
    for names in names.iter().map(String::as_str).collect::<Vec<_>>().chunks(BATCH) {
        let batch = base.open(names)?;
        for name in names {
            clusters.extend(batch.cluster(name)?);
        }
    }
    Ok(clusters)
}

/// Each cluster's changes, with the errors that a gate must give for its unopened charts.
/// `renamed` are the clusters that the base has in another folder than they have now.
fn compare(
    pipeline: &Pipeline,
    base: &mut Base,
    renamed: &[Cluster],
    request: &DiffRequest,
    faults: &mut Diagnostics,
) -> Vec<(ClusterDiff, Vec<Diagnostic>)> {
    let sources = deferred_sources(pipeline.project, base).unwrap_or_default();
    let comparer = Comparer::new(sources, request.wants_patches);
    let old_names: HashMap<&str, &str> =
        renamed.iter().map(|old| (&*old.cluster_name, &*old.name)).collect();
    let old_name = |cluster: &Cluster| old_names.get(&*cluster.cluster_name).copied();
    let open = |clusters: &[&Cluster]| {
        let names = clusters.iter().flat_map(|cluster| [Some(&*cluster.name), old_name(cluster)]);
        (base.open(&names.flatten().collect::<Vec<_>>()), BundleReader::default())
    };
    pipeline.in_batches("comparing", faults, open, |(batch, reader), config, faults| {
        let rendered = pipeline.render(config, &|_| false, faults)?;
        let batch = faults.take(batch.as_ref().map_err(Clone::clone))?;
        let (cluster, like) = (&rendered.config.cluster, Some(&rendered.deployment));
        let name = &cluster.name;
        let old = match (faults.take(read(reader, batch, name, like))?, old_name(cluster)) {
            (None, Some(old_name)) => faults.take(read(reader, batch, old_name, like))?,
            (plan, _) => plan,
        };
        if old.is_none() && request.is_gate() && batch.has_files(name) {
            let error =
                Diagnostic::error(format!("the base has files of {name}, but not its bundle.json"));
            faults.push(
                error.hint("commit that file in the base: without it, nothing can be compared"),
            );
        }
        let Sides { old, new: rendered, note } =
            open_both(&pipeline.charts, old, rendered, request.is_gate(), faults);
        let can_open = |release: &Release| pipeline.charts.sources.can_open(release);
        let unopened: Vec<&Release> = (old.iter().flat_map(|old| pairs(old, &rendered.deployment)))
            .filter(|(then, now)| !has_same_inputs(then, now))
            .filter(|(then, now)| !can_open(then) || !can_open(now))
            .map(|(_, now)| now)
            .collect();
        let diff = ClusterDiff {
            unopened: Unopened::named(unopened.iter().map(|release| &*release.name)),
            ..faults.take(comparer.between(old.as_ref(), &rendered, note))?
        };
        let allow = &rendered.config.profile.settings.allow;
        let errors = unopened.into_iter().map(unopened_error).filter(|error| !allow.covers(error));
        Some((diff, errors.collect()))
    })
}

/// One cluster in the base and now, ready to compare.
struct Sides {
    /// `None` for a cluster that is new.
    old: Option<Deployment>,
    new: Rendered,
    /// What could not be compared.
    note: Option<String>,
}

/// Opens the base's charts, and renders each changed release as the upgrade that a deploy would run.
/// Each release whose objects differ is rendered twice on both sides, so
/// that a generated password does not count as a change.
fn open_both(
    charts: &Charts,
    base: Option<Plan>,
    new: Rendered,
    is_gate: bool,
    faults: &mut Diagnostics,
) -> Sides {
    let mut base_faults = Diagnostics::default();
    // Under a controller, every release of the new side has been rendered twice already.
    let is_gitops = new.config.profile.settings.deploy_method.is_gitops();
    let old = base.map(|plan| charts.open(plan, &|_| is_gitops, &mut base_faults));
    let old = old.map(|old| {
        if is_gitops && !old.metadata.delivery.fields.is_empty() {
            charts.with_objects_for_any_api(old, &new.deployment)
        } else {
            old
        }
    });
    let unchanged = old
        .iter()
        .flat_map(|old| pairs(old, &new.deployment))
        .filter(|(then, now)| has_same_objects(then, now));
    let unchanged: HashSet<String> = unchanged.map(|(then, _)| then.name.clone()).collect();
    let changed = old.iter().flat_map(|old| pairs(old, &new.deployment)).filter(|(then, now)| {
        let is_same = has_same_inputs(then, now)
            && then.chart.digest == now.chart.digest
            && unchanged.contains(&now.name);
        !is_gitops && !is_same && then.chart.namespace == now.chart.namespace
    });
    let changed: HashSet<String> = changed.map(|(_, now)| now.name.clone()).collect();
    let mut unchecked = Vec::new();
    let new = new.map_deployment(|new| {
        let (upgraded, refused) =
            charts.as_upgrades(new, &|release| changed.contains(&release.name), faults);
        unchecked = refused;
        upgraded
    });
    let as_upgrade = new
        .deployment
        .releases()
        .filter(|release| release.contents.as_ref().is_some_and(|chart| chart.is_upgrade));
    let as_upgrade: HashSet<String> = as_upgrade.map(|release| release.name.clone()).collect();
    let twice = |release: &ReleaseSpec| {
        !is_gitops && (!unchanged.contains(&release.name) || as_upgrade.contains(&release.name))
    };
    let old = old.map(|old| charts.with_volatile_fields(old, &twice, &mut base_faults));
    let new = new.map_deployment(|new| charts.with_volatile_fields(new, &twice, faults));
    let note = old
        .as_ref()
        .and_then(|old| why_not_compared(charts, old, &new, base_faults, is_gate, faults));
    let unchecked = (!unchecked.is_empty()).then(|| {
        format!(
            "the upgrade of {} is not checked: the chart refuses it without a cluster, which its `lookup` may prevent",
            words::some(&unchecked, 4)
        )
    });
    let note =
        note.into_iter().chain(unchecked).reduce(|first, second| format!("{first}; {second}"));
    Sides { old, new, note }
}

/// A note if the objects of some chart cannot be compared. In a gate, that is an error too.
fn why_not_compared(
    charts: &Charts,
    old: &Deployment,
    new: &Rendered,
    mut base_faults: Diagnostics,
    is_gate: bool,
    faults: &mut Diagnostics,
) -> Option<String> {
    if !base_faults.is_empty() {
        let mut secrets = new.secrets().clone();
        old.add_secrets_of_values(&mut secrets);
        base_faults.censor(&secrets);
    }
    let (error, message, hint) = match base_faults.iter().find(|fault| fault.is_error()) {
        Some(error) => (
            error.clone(),
            format!(
                "the base's charts cannot be opened, so their objects are not compared: {}",
                error.words().0
            ),
            "a gate must see both sides; if the base itself is broken, review this change without \
             `--fail-on`",
        ),
        None => {
            let release = changed_but_closed(charts, old, &new.deployment)?;
            (
                Diagnostic::error("").at(&release.span),
                format!(
                    "the chart of {} refuses a deferred token's stand-in, so its objects are not \
                     compared",
                    release.id()
                ),
                "a gate must see both sides: declare `examples` that the chart takes",
            )
        }
    };
    if is_gate {
        faults.push(error.reworded(message.clone()).hint(hint));
    }
    Some(message)
}

fn unopened_error(release: &Release) -> Diagnostic {
    let message = format!(
        "{} changes, but its chart is not opened, so the gate cannot tell what that deletes",
        release.id()
    );
    let error = Diagnostic::refusal(Code::UnopenedChart, message).about(&release.id());
    error.at(&release.span).hint("run `helmsynth lock` and `helmsynth synth`, and commit both")
}

/// Whether Helm is given the same chart, namespace and values for both.
fn has_same_inputs(then: &Release, now: &Release) -> bool {
    let files = |release: &Release| release.files.as_ref().map(|files| files.hash.clone());
    Address::of(&then.chart) == Address::of(&now.chart)
        && then.chart.namespace == now.chart.namespace
        && files(then) == files(now)
        && then.values.merged == now.values.merged
}

/// The releases that have changed, but whose chart is not open on one of the sides.
fn changed_but_closed<'a>(
    charts: &Charts,
    old: &Deployment,
    new: &'a Deployment,
) -> Option<&'a Release> {
    let found = pairs(old, new).find(|&(then, now)| {
        let is_same = has_same_inputs(then, now)
            && then.chart.digest == now.chart.digest
            && old.cluster.kube_version == new.cluster.kube_version;
        !is_same
            && [then, now]
                .iter()
                .any(|release| release.contents.is_none() && charts.sources.can_open(release))
    });
    found.map(|(_, now)| now)
}

/// Each release that both sides have, as it was and as it is.
fn pairs<'a, 'b>(
    old: &'a Deployment,
    new: &'b Deployment,
) -> impl Iterator<Item = (&'a Release, &'b Release)> {
    let before: HashMap<&str, &Release> =
        old.releases().map(|release| (&*release.name, release)).collect();
    new.releases().filter_map(move |now| Some((*before.get(&*now.name)?, now)))
}

/// Equal documents are shared, so this is quick for the many releases that have not changed.
fn has_same_objects(old: &Release, new: &Release) -> bool {
    let mut pairs = old.objects().iter().zip(new.objects());
    old.objects().len() == new.objects().len()
        && pairs.all(|(old, new)| old.manifest.node == new.manifest.node)
}

/// The clusters that only the base has. Every job of a split fleet reports them, whichever clusters
/// it selects: the job for a dropped cluster may have gone with it.
fn dropped(gone: &[Cluster], base: &mut Base) -> Result<Vec<ClusterDiff>> {
    let mut dropped = Vec::new();
    for names in gone.iter().map(|cluster| &*cluster.name).collect::<Vec<_>>().chunks(BATCH) {
        let (batch, reader) = (base.open(names)?, BundleReader::default());
        for name in names {
            dropped.extend(
                read(&reader, &batch, name, None)?
                    .map(Deployment::unopened)
                    .as_ref()
                    .map(diff::dropped),
            );
        }
    }
    Ok(dropped)
}
