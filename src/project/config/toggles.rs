//! `helm.<key>.enabled` and `--enable`: which releases they switch.

use std::collections::HashMap;

use super::catalog::Catalog;
use super::stack::{Stack, dashed};
use crate::base::{Code, Diagnostic, Diagnostics, Located, Source, words};
use crate::fence;
use crate::yaml::{Field, Node, Value};

/// The releases that each `helm` key switches, by the key's dashed spelling.
pub struct Toggles<'a> {
    catalog: &'a Catalog,
    releases: HashMap<String, Vec<&'a str>>,
}

impl<'a> Toggles<'a> {
    pub fn read(field: &Field, catalog: &'a Catalog) -> Self {
        let mut releases: HashMap<_, _> =
            catalog.names().map(|name| (name.to_owned(), vec![name])).collect();
        for (key, list) in field.entries() {
            let names = match list.node.and_then(Node::as_str) {
                Some(_) => list.text().into_iter().collect(),
                None => list.texts(),
            };
            let mut switched = Vec::new();
            for name in names {
                match catalog.entry(&name.value).map(|entry| entry.name.as_str()) {
                    Some(known) if catalog.is_built_in(known) != catalog.is_built_in(key) => list
                        .report(
                            list.error("cannot tie Argo CD to another release")
                                .hint("`helm.argocd.enabled` switches Argo CD, and nothing else"),
                        ),
                    Some(known) => switched.push(known),
                    None => list.report(
                        catalog.unknown(&name.value, format!("`{}`", list.path)).at(&name.span),
                    ),
                }
            }
            // A key that is a release's name goes on switching that release too.
            releases.entry(dashed(key)).or_default().extend(switched);
        }
        Self { catalog, releases }
    }

    fn keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = self.releases.keys().map(|key| key.replace('-', "_")).collect();
        keys.sort();
        keys
    }

    /// Adds a layer for each forced key, and returns the releases that they force on.
    pub fn force(
        &self,
        flags: &[String],
        stack: &mut Stack,
        faults: &mut Diagnostics,
    ) -> HashMap<&'a str, Located<bool>> {
        let flags = flags.iter().map(|key| {
            Located::new(
                key.clone(),
                &Source::new("command line", format!("--enable {key}")).whole(),
            )
        });
        let lists = Field::read(&stack.merged, faults, |context| {
            let field = context.get("helm_enabled_overrides").nullable();
            match field.node.and_then(Node::as_str) {
                Some(list) => vec![Located::new(list.to_owned(), &field.span)],
                None => field.texts(),
            }
        });
        let mut forced = HashMap::new();
        for list in lists.into_iter().chain(flags) {
            for key in list.value.split(',').map(str::trim).filter(|key| !key.is_empty()) {
                // Expressions read the key as the config spells it, even one with no release.
                let written = stack.merged.entries_at("helm").iter();
                let written = written
                    .filter(|entry| entry.value.is_map())
                    .map(|entry| entry.key.clone())
                    .find(|other| dashed(other) == dashed(key));
                let releases = self.releases.get(&dashed(key));
                if releases.is_none() && written.is_none() {
                    let error = Diagnostic::error(format!(
                        "cannot enable `{key}`: there is no such `helm` toggle"
                    ));
                    let known = format!("the toggles are {}", words::some(&self.keys(), 20));
                    faults.push(error.at(&list.span).hint(known).suggest(key, self.keys()));
                    continue;
                }
                forced.extend(
                    releases
                        .into_iter()
                        .flatten()
                        .map(|release| (*release, Located::new(true, &list.span))),
                );
                let path = ["helm", written.as_deref().unwrap_or(key), "enabled"];
                stack.push("--enable", Node::new(Value::from(true), &list.span).nested(&path));
            }
        }
        forced
    }

    /// What the `helm` block says of each release, with `forced` on top.
    pub fn switches(
        &self,
        helm: &Field,
        forced: HashMap<&'a str, Located<bool>>,
    ) -> HashMap<&'a str, Located<bool>> {
        let mut switches: HashMap<&str, Located<bool>> = HashMap::new();
        for (key, field) in helm.entries().into_iter().filter(|(key, _)| *key != fence::RELEASE) {
            let Some(releases) = self.releases.get(&dashed(key)) else {
                if self.catalog.is_custom || words::nearest(key, [fence::RELEASE]).is_some() {
                    let hint = "name the releases that it switches in `helmsynth.toggles`";
                    field.report(
                        field.key_error("matches no release").hint(hint).refused_if_misspelt(
                            Code::UnmatchedToggle,
                            key,
                            self.keys(),
                        ),
                    );
                }
                continue;
            };
            let Some(switch) = switch(&field) else { continue };
            for release in releases.iter().filter(|release| !forced.contains_key(*release)) {
                let other = switches.insert(release, switch.clone());
                if let Some(other) = other.filter(|other| other.value != switch.value) {
                    let error = field
                        .error(format!("disagrees with another toggle of the release `{release}`"));
                    field.report(
                        error
                            .at(&switch.span)
                            .also(&other.span, "the other toggle")
                            .hint("remove one of the two"),
                    );
                }
            }
        }
        switches.extend(forced);
        switches
    }
}

/// Keys beside `enabled` may be another tool's, unless one is `enabled` misspelt.
fn switch(field: &Field) -> Option<Located<bool>> {
    let enabled = field.get("enabled");
    for (key, other) in field.entries() {
        if words::nearest(key, ["enabled"]).is_some() && !key.starts_with("dis") {
            other.report(other.key_error("is not read").hint("did you mean `enabled`?"));
        }
    }
    Some(Located::new(enabled.boolean()?, &enabled.span))
}
