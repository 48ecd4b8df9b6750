//! `diff`: what changes, object by object.

use serde::Serialize;

use super::change::{ClusterDiff, Presence};
use crate::base::words;
use crate::deliver::Action;
use crate::model::ResourceId;
use crate::print::{ClusterNames, Digest, Operation, Unopened, escape, group};

/// The report of `diff`.
pub struct Diff(pub Vec<ClusterDiff>);

#[derive(Serialize)]
struct ChangeJson<'a> {
    region: &'a str,
    id: &'a ResourceId,
    action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    release: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hook: bool,
    patch: &'a [Operation],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
}

#[derive(Serialize)]
struct DiffJson<'a> {
    changes: Vec<ChangeJson<'a>>,
    summary: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Unopened::is_empty")]
    unopened: Unopened,
}

impl Diff {
    pub fn count(&self, action: Action) -> usize {
        self.0
            .iter()
            .flat_map(|region| &region.changes)
            .filter(|change| change.action == action)
            .count()
    }

    pub fn has_any(&self, actions: &[Action]) -> bool {
        actions.iter().any(|action| self.count(*action) > 0)
    }

    fn unopened(&self) -> Unopened {
        self.0.iter().map(|cluster| cluster.unopened.clone()).collect()
    }

    pub fn has_base(&self) -> bool {
        self.0.iter().any(|region| region.presence != Presence::New)
    }

    pub fn new_regions(&self) -> Vec<&str> {
        self.0
            .iter()
            .filter(|diff| diff.presence == Presence::New)
            .map(|diff| &*diff.cluster.name)
            .collect()
    }

    /// What could not be compared, each with the clusters that it concerns.
    pub fn notes(&self) -> Vec<String> {
        let notes =
            self.0.iter().filter_map(|diff| Some((diff.note.as_ref()?, diff.cluster.name.clone())));
        let names = self.names();
        group(notes)
            .into_iter()
            .map(|(note, clusters)| format!("in {}, {note}", names.name(&clusters)))
            .collect()
    }

    pub fn json(&self) -> impl Serialize {
        let changes = self.0.iter().flat_map(|region| {
            region.changes.iter().map(|change| ChangeJson {
                region: &region.cluster.name,
                id: &change.id,
                action: change.action,
                release: change.chart.as_ref().map(|chart| &*chart.release),
                hook: change.chart.as_ref().is_some_and(|chart| chart.is_hook),
                patch: &change.difference.patch,
                notes: &change.notes,
            })
        });
        let summary =
            Action::ALL.map(|action| (action.label().name.to_owned(), self.count(action).into()));
        DiffJson {
            changes: changes.collect(),
            summary: summary.into_iter().collect(),
            unopened: self.unopened(),
        }
    }

    pub fn names(&self) -> ClusterNames {
        ClusterNames::new(self.0.iter().map(|diff| &diff.cluster))
    }

    fn digest(&self) -> Digest {
        Digest::new(&self.names(), self.0.iter().flat_map(|diff| &diff.findings))
    }

    fn headline(&self) -> String {
        let total: usize = self.0.iter().map(|region| region.changes.len()).sum();
        let touched = self
            .0
            .iter()
            .filter(|region| !region.changes.is_empty() || region.presence != Presence::Both)
            .count();
        let regions = self.names().count(self.0.len());
        match touched {
            0 => format!("No changes in {regions}"),
            _ => format!("{} in {touched} of {regions}", words::count(total, "change")),
        }
    }

    pub fn text(&self) -> String {
        let totals = Action::ALL.into_iter().filter(|action| self.count(*action) > 0);
        let totals: Vec<String> = totals
            .map(|action| format!("{} {}", self.count(action), action.label().name))
            .collect();
        let colon = if totals.is_empty() { "" } else { ": " };
        let unopened =
            self.unopened().line("changed release").map(|line| line + "\n").unwrap_or_default();
        format!(
            "{}{}{colon}{}\n{unopened}",
            self.digest().text(),
            self.headline(),
            totals.join(", ")
        )
    }

    pub fn markdown(&self) -> String {
        let mut head = format!("### helmsynth diff\n\n**{}**\n\n", self.headline());
        if Action::ALL.iter().any(|action| self.count(*action) > 0) {
            head += "| Action | Total |\n|---|--:|\n";
            head.extend(
                Action::ALL.map(|action| {
                    format!("| {} | {} |\n", action.label().name, self.count(action))
                }),
            );
            head += "\n";
        }
        let notes = self.unopened().line("changed release").into_iter().chain(self.notes()).take(5);
        head.extend(notes.map(|note| format!("⚠️ {}\n\n", escape(&words::shorten(&note, 1000)))));
        self.digest().markdown(&head, "change")
    }
}
