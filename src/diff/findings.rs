//! A cluster's changes as people read them. A chart's are summed up under its release, so that a
//! bump of a hundred objects fits a review.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::change::{Change, ChartChange, ClusterDiff, Presence};
use crate::base::words;
use crate::deliver::Action;
use crate::model::ResourceId;
use crate::print::{Block, ClusterNames, Edit, EditKind, Finding, Impact, Rank, group};

/// The labels and annotations that say only which version of a chart made an object.
const VERSION_KEYS: [&str; 7] = [
    "labels/helm.sh~1chart",
    "labels/app.kubernetes.io~1version",
    "labels/chart",
    "labels/version",
    "annotations/app.kubernetes.io~1version",
    "annotations/controller-gen.kubebuilder.io~1version",
    "annotations/operator.prometheus.io~1version",
];

impl ClusterDiff {
    pub(super) fn summed_up(&self) -> Vec<Finding> {
        let (count, noun) = (self.changes.len(), ClusterNames::new([&self.cluster]).noun());
        let items = words::count(count, "item");
        match self.presence {
            Presence::Both => self.each(),
            Presence::New => vec![self.finding(
                Action::Created,
                format!("a new {noun}'s bundle ({items})"),
                count,
                Vec::new(),
            )],
            Presence::Dropped => {
                let place = if self.cluster.is_named_cluster() { "it" } else { "its cluster" };
                let note = format!(
                    "the {noun} is no longer in the config, and all that it had stays in {place}"
                );
                vec![self.finding(
                    Action::Orphaned,
                    format!("a dropped {noun}'s bundle ({items})"),
                    count,
                    vec![Block::note(&note)],
                )]
            }
        }
    }

    fn finding(
        &self,
        action: Action,
        subject: String,
        weight: usize,
        blocks: Vec<Block>,
    ) -> Finding {
        Finding { weight, ..Finding::new(&self.cluster, action.label(), subject, &blocks) }
    }

    fn each(&self) -> Vec<Finding> {
        let of_charts = group(
            self.changes
                .iter()
                .filter_map(|change| Some((&*change.chart.as_ref()?.release, change))),
        );
        let (mut findings, mut releases) = (Vec::new(), HashMap::new());
        for change in self.changes.iter().filter(|change| change.chart.is_none()) {
            let blocks =
                notes(change).chain(change.difference.edits.iter().map(Block::of)).collect();
            let mut finding = self.finding(change.action, change.id.to_string(), 1, blocks);
            if let ResourceId::Release(name) = &change.id {
                releases.insert(&**name, change.action);
                finding.family = Some((change.id.to_string(), Rank::Head));
            }
            findings.push(finding);
        }
        for (release, changes) in of_charts {
            findings.extend(self.of_release(release, releases.get(release).copied(), &changes));
        }
        findings
    }

    /// The findings for one release: the change to the release itself, and those to its objects.
    fn of_release(
        &self,
        name: &str,
        release_action: Option<Action>,
        changes: &[&Change],
    ) -> Vec<Finding> {
        let release = ResourceId::Release(name.to_owned()).to_string();
        let mut findings = Vec::new();
        let mut add = |action, subject: String, rank, weight, blocks| {
            let finding = self.finding(action, format!("{subject} of {release}"), weight, blocks);
            findings.push(Finding { family: Some((release.clone(), rank)), ..finding });
        };
        let images = images(changes);
        if !images.is_empty() {
            add(Action::Updated, "images".to_owned(), Rank::Images, 0, images);
        }
        // If the release comes or goes as a whole, so do its objects, and their names will do.
        let is_whole = |change: &Change| {
            release_action.is_some_and(|action| action != Action::Updated)
                && ![Action::Updated, Action::Replaced].contains(&change.action)
        };
        let (whole, single): (Vec<&Change>, Vec<&Change>) =
            changes.iter().partition(|change| is_whole(change));
        for (_, all) in group(whole.into_iter().map(|change| (change.action.label(), change))) {
            let (action, mut block) = (all[0].action, Block::default());
            let sign = if action == Action::Created { '+' } else { '-' };
            all.iter().for_each(|change| block.names(sign, &subject(change)));
            let losses = all.iter().filter(|change| loses_data(change)).flat_map(|change| {
                change.notes.iter().map(|note| Block::note(&format!("{}: {note}", change.id)))
            });
            let blocks = losses.chain([block]).collect();
            add(action, "objects".to_owned(), rank(action, false), all.len(), blocks);
        }
        let (mut relabelled, mut said_of_crds) = (Vec::new(), HashSet::new());
        for change in single {
            let Some(chart) = &change.chart else { continue };
            match details(change, chart) {
                blocks
                    if !blocks.is_empty()
                        || change.action != Action::Updated
                        || is_only_a_note(change) =>
                {
                    let rank = rank(change.action, chart.summary.is_some());
                    // Show a note once, even if thirty CRDs of the chart have it.
                    let is_news = |note: &&String| {
                        rank != Rank::Crds || said_of_crds.insert(String::clone(note))
                    };
                    let notes = change.notes.iter().filter(is_news).map(|note| Block::note(note));
                    add(change.action, subject(change), rank, 1, notes.chain(blocks).collect());
                }
                _ if chart.images.is_empty() => relabelled.push(change),
                _ => {}
            }
        }
        if !relabelled.is_empty() {
            let restarts = relabelled
                .iter()
                .filter(|change| restarts_pods(change))
                .map(|change| subject(change));
            let blocks = restarts.map(|id| Block::note(&format!("{id} restarts its pods for it")));
            let has_checksums =
                relabelled.iter().any(|change| change.difference.edits.iter().any(is_checksum));
            let more = if has_checksums { " or checksums" } else { "" };
            let what = format!(
                "only the version labels{more} in {}",
                words::count(relabelled.len(), "object")
            );
            add(Action::Updated, what, Rank::Labels, relabelled.len(), blocks.collect());
        }
        findings
    }
}

fn notes(change: &Change) -> impl Iterator<Item = Block> {
    change.notes.iter().map(|note| Block::note(note))
}

/// Whether the object stays as it is, and the change lies in how it is deployed.
fn is_only_a_note(change: &Change) -> bool {
    change.difference.edits.is_empty() && !change.notes.is_empty()
}

fn loses_data(change: &Change) -> bool {
    change.action == Action::Deleted
        && matches!(&change.id, ResourceId::Object(id) if id.holds_data())
}

fn subject(change: &Change) -> String {
    let is_hook = change.chart.as_ref().is_some_and(|chart| chart.is_hook);
    format!("{}{}", change.id, if is_hook { " (hook)" } else { "" })
}

fn rank(action: Action, is_crd: bool) -> Rank {
    match (action.label().impact, is_crd) {
        (Impact::Destructive, _) => Rank::Destructive,
        (_, true) => Rank::Crds,
        _ => Rank::Fields,
    }
}

fn is_version_label(edit: &Edit) -> bool {
    let rest = edit.pointer.rsplit_once("/metadata/").map_or("", |(_, rest)| rest);
    matches!(edit.kind, EditKind::Changed(..)) && VERSION_KEYS.contains(&rest)
}

/// A hash of some other object, whose own change is shown. It is there to restart the pods.
fn is_checksum(edit: &Edit) -> bool {
    matches!(edit.kind, EditKind::Changed(..))
        && edit.pointer.starts_with("/spec/template/metadata/annotations/checksum")
}

fn restarts_pods(change: &Change) -> bool {
    let is_hook = change.chart.as_ref().is_some_and(|chart| chart.is_hook);
    !is_hook
        && change
            .difference
            .edits
            .iter()
            .any(|edit| edit.pointer.starts_with("/spec/template/metadata/"))
}

/// What is left to say of an object, beside its images and version labels.
fn details(change: &Change, chart: &ChartChange) -> Vec<Block> {
    let is_listed_image = |edit: &Edit| {
        !chart.images.is_empty()
            && edit.pointer.ends_with("/image")
            && matches!(&edit.kind, EditKind::Changed(_, new) if chart.images.iter().any(|[_, image]| image.as_deref().map(String::as_str) == new.as_str()))
    };
    let is_said = |edit: &&Edit| {
        change.action == Action::Updated
            && (is_version_label(edit) || is_checksum(edit) || is_listed_image(edit))
    };
    let edits = change.difference.edits.iter().filter(|edit| !is_said(edit));
    let Some(summary) = &chart.summary else { return edits.map(Block::of).collect() };
    let (in_versions, outside): (Vec<&Edit>, Vec<_>) = edits
        .partition(|edit| edit.pointer.is_empty() || edit.pointer.starts_with("/spec/versions"));
    let mut blocks: Vec<Block> = outside.into_iter().map(Block::of).collect();
    if !summary.is_empty() {
        blocks.push(summary.clone());
    } else if !in_versions.is_empty() {
        let mut block = Block::default();
        let count = words::count(in_versions.len(), "change");
        block.remark(&format!("no field comes or goes; {count} to descriptions and the like"));
        blocks.push(block);
    }
    blocks
}

/// Each distinct change of an image, with the objects that it is in.
fn images(changes: &[&Change]) -> Vec<Block> {
    let mut users: BTreeMap<_, (_, Vec<String>)> = BTreeMap::new();
    for change in changes {
        let (ResourceId::Object(id), Some(chart)) = (&change.id, &change.chart) else { continue };
        for pair in chart.images.iter().filter(|_| change.action != Action::Orphaned) {
            let user =
                format!("{} {}{}", id.kind, id.name, if chart.is_hook { " (hook)" } else { "" });
            let (_, all) = users
                .entry(pair.each_ref().map(|image| image.as_deref()))
                .or_insert((pair, Vec::new()));
            all.extend((!all.contains(&user)).then_some(user));
        }
    }
    let block = |([old, new], users): (&[Option<_>; 2], Vec<String>)| {
        let mut block = Block::default();
        old.iter().for_each(|image| block.excerpt('-', image));
        new.iter().for_each(|image| block.excerpt('+', image));
        block.remark(&format!("  in {}", words::some(&users, 4)));
        block
    };
    users.into_values().map(block).collect()
}
