//! Naming sets of regions in few words.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use crate::diagnostic::words;

/// The most names to list.
const LISTED: usize = 6;

/// All the regions of a report, against which a subset is named.
pub struct RegionNames(pub Vec<Arc<str>>);

impl RegionNames {
    pub fn distinct(regions: impl IntoIterator<Item = Arc<str>>) -> Self {
        let mut seen = HashSet::new();
        Self(regions.into_iter().filter(|region| seen.insert(region.clone())).collect())
    }

    /// "all 30 regions", "all but eu-west-1", "eu-* (4 regions)" or a list.
    pub fn name(&self, some: &[Arc<str>]) -> String {
        let all = &self.0;
        if some.len() == all.len() && all.len() > 1 {
            let few = (all.len() <= 3).then(|| format!(" ({})", all.join(", ")));
            return format!("all {} regions{}", all.len(), few.unwrap_or_default());
        }
        if some.len() <= 3 {
            return some.join(", ");
        }
        let inside: HashSet<&str> = some.iter().map(|region| &**region).collect();
        let others: Vec<&str> =
            all.iter().map(|region| &**region).filter(|region| !inside.contains(region)).collect();
        if others.len() <= LISTED && others.len() < some.len() {
            return format!("{} regions (all but {})", some.len(), others.join(", "));
        }
        // A family such as `eu-*` stands for its members if none of them is left out.
        let family = |region: &'_ str| region.split_inclusive('-').next().unwrap_or("").to_owned();
        let broken: HashSet<String> = others.iter().map(|region| family(region)).collect();
        let mut names = Vec::new();
        for (family, members) in group(some.iter().map(|region| (family(region), &**region))) {
            match members.len() > 2 && !broken.contains(&family) {
                true => names.push(format!("{family}*")),
                false => names.extend(members.into_iter().map(str::to_owned)),
            }
        }
        format!("{} regions ({})", some.len(), words::some(&names, LISTED))
    }

    /// " in …" for a subset, and nothing for all.
    pub fn unless_all(&self, some: &[Arc<str>]) -> String {
        if some.len() == self.0.len() { String::new() } else { format!(" in {}", self.name(some)) }
    }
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
