//! Groups the texts of different clusters that differ only in the cluster's own names.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::words;
use crate::model::Cluster;
use crate::print::cluster_names::group;

/// Placeholders that no text can hold, since control characters in it are escaped.
const REGION: &str = "\u{1}";
const CLUSTER: &str = "\u{2}";

/// A text with placeholders in place of one cluster's names.
#[derive(Clone)]
pub struct GeneralText(Arc<str>);

impl GeneralText {
    /// Pass an empty name to leave that name in the text: it is unknown, or it is what changed.
    pub(super) fn new(cluster: &Cluster, text: &str) -> Self {
        let names = [(&cluster.cluster_name, CLUSTER), (&cluster.region, REGION)];
        let known = names.into_iter().filter(|(name, _)| !name.is_empty());
        let replace =
            |text: String, (name, mark): (&Arc<str>, _)| words::replace_word(&text, name, mark);
        Self(known.fold(text.to_owned(), replace).into())
    }
}

/// Stores each distinct text once. Otherwise a change to all clusters would fill the memory with
/// copies.
#[derive(Default)]
pub struct GeneralTexts(Mutex<HashSet<Arc<str>>>);

impl GeneralTexts {
    pub fn share(&self, forms: &mut [GeneralText]) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for GeneralText(text) in forms {
            match known.get(text) {
                Some(same) => *text = same.clone(),
                None => _ = known.insert(text.clone()),
            }
        }
    }
}

/// `text`, with `{region}` and `{cluster_name}` in place of the cluster's names.
pub fn with_placeholders(cluster: &Cluster, text: &str) -> String {
    spelled_out(&GeneralText::new(cluster, text).0)
}

fn particular(cluster: &Cluster, text: &str) -> String {
    text.replace(CLUSTER, &cluster.cluster_name).replace(REGION, &cluster.region)
}

fn spelled_out(form: &str) -> String {
    form.replace(CLUSTER, "{cluster_name}").replace(REGION, "{region}")
}

/// Groups texts that are the same, or the same but for their clusters' names, and gives each
/// group's text with the positions of its members.
pub fn alike(forms: &[(&Cluster, &GeneralText)]) -> Vec<(String, Vec<usize>)> {
    let texts: Vec<String> =
        forms.iter().map(|(cluster, form)| particular(cluster, &form.0)).collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for (text, (_, GeneralText(general))) in texts.iter().zip(forms) {
        for form in std::iter::once(&**text).chain((**general != **text).then_some(&**general)) {
            *counts.entry(form).or_default() += 1;
        }
    }
    let mut popular: Vec<(&str, usize)> =
        counts.iter().map(|(form, count)| (*form, *count)).collect();
    popular.retain(|(form, count)| *count > 1 && form.contains(['\u{1}', '\u{2}']));
    popular.sort_by_key(|(form, count)| (Reverse(*count), *form));
    popular.truncate(16);
    let form = |at: usize| {
        let (cluster, general, exact) = (forms[at].0, &*forms[at].1.0, &*texts[at]);
        // A text may name one fixed region in every cluster, as for a global table. In that region,
        // both the fixed name and the varying name became placeholders, so compare it with the
        // commonest text.
        let shared = popular
            .iter()
            .filter(|_| general != exact)
            .find(|(form, _)| particular(cluster, form) == exact);
        [shared.map_or(exact, |(form, _)| form), general, exact]
            .into_iter()
            .max_by_key(|form| counts[form])
            .unwrap_or(exact)
    };
    let groups = group((0..texts.len()).map(|at| (form(at), at))).into_iter();
    let shown = |form: &str, members: &[usize]| match members {
        [only] => texts[*only].clone(),
        _ => spelled_out(form),
    };
    groups.map(|(form, members)| (shown(form, &members), members)).collect()
}
