//! Naming sets of clusters in few words.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use crate::base::words;
use crate::model::Cluster;

/// The most names to list.
const LISTED: usize = 6;

/// Up to this many names are always listed, and never summed up.
const FEW: usize = 3;

/// All the clusters of a report, against which a subset is named.
pub struct ClusterNames {
    all: Vec<Arc<str>>,
    clusters: HashMap<Arc<str>, Arc<Cluster>>,
    /// The clusters that have each label, by its key and value.
    labelled: HashMap<(String, String), Vec<Arc<Cluster>>>,
    /// How many names have each start that ends in a dash.
    prefixed: HashMap<String, usize>,
    noun: &'static str,
}

impl ClusterNames {
    /// Of two clusters with one name, the first counts.
    pub fn new<'a>(clusters: impl IntoIterator<Item = &'a Arc<Cluster>>) -> Self {
        let (all, labelled, prefixed) = Default::default();
        let mut names = Self { all, clusters: HashMap::new(), labelled, prefixed, noun: "region" };
        for cluster in clusters {
            if names.clusters.contains_key(&cluster.name) {
                continue;
            }
            names.clusters.insert(cluster.name.clone(), cluster.clone());
            names.all.push(cluster.name.clone());
            for (key, value) in &cluster.labels {
                names
                    .labelled
                    .entry((key.clone(), value.clone()))
                    .or_default()
                    .push(cluster.clone());
            }
            for prefix in prefixes(&cluster.name) {
                *names.prefixed.entry(prefix.to_owned()).or_default() += 1;
            }
            if cluster.is_named_cluster() {
                names.noun = "cluster";
            }
        }
        names
    }

    /// "region", or "cluster" for a project that lists clusters.
    pub fn noun(&self) -> &'static str {
        self.noun
    }

    /// "3 regions".
    pub fn count(&self, number: usize) -> String {
        words::count(number, self.noun)
    }

    /// "all 30 regions", "6 clusters (env=prod)", "4 regions (eu-*)", or a list.
    pub fn name(&self, some: &[Arc<str>]) -> String {
        let count = self.count(some.len());
        if some.len() == self.all.len() && some.len() > 1 {
            let few = (some.len() <= FEW).then(|| format!(" ({})", self.all.join(", ")));
            return format!("all {count}{}", few.unwrap_or_default());
        }
        match (self.shared_by(some), some.len() <= FEW) {
            (Some(shared), true) => format!("{shared} ({})", some.join(", ")),
            (Some(shared), false) => format!("{shared} ({count})"),
            (None, true) => some.join(", "),
            (None, false) => format!("{count} ({})", self.listed(some)),
        }
    }

    /// A label selector or a glob that picks these clusters and no others.
    fn shared_by(&self, some: &[Arc<str>]) -> Option<String> {
        let members: Vec<&Cluster> = some
            .iter()
            .filter_map(|name| self.clusters.get(name))
            .map(|cluster| &**cluster)
            .collect();
        let first = members.first().filter(|first| first.is_named_cluster() && some.len() > 1)?;
        let having = |key: &str, value: &str| &self.labelled[&(key.to_owned(), value.to_owned())];
        let is_common = |(key, value): &(&String, &String)| {
            members.iter().all(|member| member.labels.get(*key) == Some(value))
        };
        let common: Vec<_> = first.labels.iter().filter(is_common).collect();
        let by_label = || {
            let (key, value) =
                common.iter().find(|(key, value)| having(key, value).len() == some.len())?;
            Some(format!("{key}={value}"))
        };
        let by_prefix = || {
            let is_exact = |prefix: &&str| {
                self.prefixed[*prefix] == some.len()
                    && some.iter().all(|name| name.starts_with(prefix))
            };
            prefixes(&first.name).find(is_exact).map(|prefix| format!("{prefix}*"))
        };
        let by_two_labels = || {
            let mut pairs = common.iter().flat_map(|a| common.iter().map(move |b| (a, b)));
            let ((a, x), (b, y)) = pairs.find(|((a, x), (b, y))| {
                let both = having(a, x).iter().filter(|cluster| cluster.labels.get(*b) == Some(y));
                a < b && both.take(some.len() + 1).count() == some.len()
            })?;
            Some(format!("{a}={x},{b}={y}"))
        };
        let by_values = || {
            first.labels.keys().find_map(|key| {
                let values =
                    members.iter().map(|member| member.labels.get(key).map(String::as_str));
                let values: BTreeSet<&str> = values.collect::<Option<_>>()?;
                let total: usize = values.iter().map(|value| having(key, value).len()).sum();
                (total == some.len() && values.len() <= FEW && values.len() < some.len())
                    .then(|| format!("{key} in ({})", Vec::from_iter(values).join(",")))
            })
        };
        by_label().or_else(by_prefix).or_else(by_two_labels).or_else(by_values)
    }

    fn listed(&self, some: &[Arc<str>]) -> String {
        let left_out = self.all.len().saturating_sub(some.len());
        if left_out <= LISTED && left_out < some.len() {
            let inside: HashSet<&Arc<str>> = some.iter().collect();
            let others = self.all.iter().filter(|name| !inside.contains(name)).cloned();
            return format!("all but {}", others.collect::<Vec<_>>().join(", "));
        }
        // A family such as `eu-*` stands for its members if none of them is left out.
        let mut names = Vec::new();
        for (family, members) in group(some.iter().map(|name| (prefixes(name).next(), &**name))) {
            match family
                .filter(|prefix| members.len() > 2 && self.prefixed[*prefix] == members.len())
            {
                Some(family) => names.push(format!("{family}*")),
                None => names.extend(members.into_iter().map(str::to_owned)),
            }
        }
        words::some(&names, LISTED)
    }

    /// " in …" for a subset, and nothing for all.
    pub fn unless_all(&self, some: &[Arc<str>]) -> String {
        if some.len() == self.all.len() {
            String::new()
        } else {
            format!(" in {}", self.name(some))
        }
    }
}

/// `prod-` and `prod-eu-`, for `prod-eu-1`.
fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('-').map(|(at, _)| &name[..=at])
}

/// The values of each key, with the keys in the order in which they first appear.
pub fn group<K: Hash + Eq + Clone, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut positions = HashMap::new();
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        let position = *positions.entry(key).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(value);
    }
    groups
}
