//! Checks that hold for the project as a whole: does what one file names exist in another?

use std::collections::{BTreeMap, BTreeSet};

use super::config::{pins, unread};
use super::loaded::Project;
use super::unfilled_tokens;
use crate::base::{Code, Diagnostic, Diagnostics, words};
use crate::redact::Secrets;
use crate::template::{self, Uses};
use crate::yaml::{Entry, Node, is_comment};

pub fn check(project: &Project, secrets: &mut Secrets, faults: &mut Diagnostics) {
    let Project { definition, templates, fleet, .. } = project;
    let read = templates.all().flat_map(|(_, template)| &template.context_paths);
    let switches = definition.groups.iter().flat_map(|group| &group.when);
    let switches = switches.flat_map(|when| &when.paths).map(String::as_str);
    let read: Vec<&str> =
        read.map(String::as_str).chain(definition.inputs.paths()).chain(switches).collect();
    let base = definition.context.base();
    definition.context.refuse_duplicates(&read, faults);
    pins::warn_of_redundant_pins(definition, fleet, faults);
    pins::warn_of_shadowed_versions(definition, fleet, faults);
    // A template that cannot be parsed may read any key.
    if templates.complete {
        unread::check_unread_keys(&read, &definition.context, fleet, faults);
    }
    for (release, values) in &templates.values {
        if definition.catalog.position(release).is_none() {
            faults.push(
                definition
                    .catalog
                    .unknown(release, format!("the template {}", values.name))
                    .at(&values.span),
            );
        }
    }

    let contexts = || std::iter::once(base).chain(fleet.all_overlays());
    let settings =
        contexts().filter_map(|context| context.at("helmsynth.tokens")).flat_map(Node::entries);
    let given: BTreeMap<&str, &Entry> = settings.map(|entry| (&*entry.key, entry)).collect();
    let declared = definition.inputs.declarations.keys().map(String::as_str);
    let built_in = definition.context.built_ins().tokens().iter().map(|(name, _)| *name);
    let mut known: BTreeSet<&str> = declared.chain(built_in).collect();

    let mut used = Uses::new();
    used.extend(templates.all().flat_map(|(_, template)| template.tokens.clone()));
    used.extend(definition.catalog.tokens().flat_map(|(_, tokens)| tokens));
    let pins = contexts().filter_map(|context| context.at("helmsynth.releases"));
    used.extend(pins.flat_map(|pins| template::tokens_in(&template::mark_strings(pins))));
    used.extend(
        definition.groups.iter().flat_map(|group| &group.application).flat_map(template::tokens_in),
    );
    let in_rules: BTreeSet<&str> =
        definition.inputs.rules.iter().flat_map(|rule| rule.assert.names()).collect();
    for (name, entry) in given.iter().filter(|(name, _)| templates.complete && !is_comment(name)) {
        if !known.contains(name) && !used.contains_key(*name) && !in_rules.contains(name) {
            // Mask its value: it may be a secret whose name is misspelt, or whose Secret was
            // removed.
            secrets.add_places_of(&entry.value);
            let candidates = known.iter().copied().chain(used.keys().map(String::as_str));
            let message = format!("nothing declares or uses `helmsynth.tokens.{name}`");
            let fault = Diagnostic::error(message).at(&entry.key_span).hint("remove it");
            faults.push(fault.refused_if_misspelt(Code::UnusedToken, name, candidates));
        }
    }

    known.extend(given.keys());
    for (_, template) in templates.all() {
        // Check every name in the code. A branch that no cluster takes, or a `| default`, would
        // hide a typo from the render.
        let unrendered =
            template.tokens.iter().filter(|_| template.plain_documents().next().is_none());
        for (name, span) in unrendered.filter(|(name, _)| !known.contains(name.as_str())) {
            if words::nearest(name, &known)
                .is_some_and(|near| strsim::osa_distance(name, near) <= 2)
            {
                faults.push(template::undeclared(name, span, &known));
            }
        }
    }
    unfilled_tokens::check(project, &read, &known, faults);
}
