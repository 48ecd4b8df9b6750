//! Counts the releases whose charts were not opened, so that no summary hides what was not checked.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::words;
use crate::model::Deployment;

/// By the release's name, the number of clusters in which its chart was not opened.
#[derive(Clone, Default, Serialize)]
pub struct Unopened(BTreeMap<String, usize>);

impl Unopened {
    pub fn of(deployment: &Deployment) -> Self {
        Self::named(
            deployment
                .releases()
                .filter(|release| release.contents.is_none())
                .map(|release| &*release.name),
        )
    }

    /// For one cluster.
    pub fn named<'a>(releases: impl Iterator<Item = &'a str>) -> Self {
        Self(releases.map(|name| (name.to_owned(), 1)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A line for a summary, if there is anything to say. `noun` is what to call a release.
    pub fn line(&self, noun: &str) -> Option<String> {
        let names: Vec<&String> = self.0.keys().collect();
        (!names.is_empty()).then(|| {
            format!(
                "Not opened, so not checked: {} ({}). `helmsynth lock` opens remote charts",
                words::count(names.len(), noun),
                words::some(&names, 6)
            )
        })
    }
}

impl Extend<Unopened> for Unopened {
    fn extend<I: IntoIterator<Item = Unopened>>(&mut self, others: I) {
        for (name, count) in others.into_iter().flat_map(|other| other.0) {
            *self.0.entry(name).or_default() += count;
        }
    }
}

impl FromIterator<Unopened> for Unopened {
    fn from_iter<I: IntoIterator<Item = Unopened>>(parts: I) -> Self {
        let mut all = Self::default();
        all.extend(parts);
        all
    }
}
