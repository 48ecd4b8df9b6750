//! `explain NAME`: finds each layer that set one value, and what uses it.

use std::collections::BTreeSet;

use super::path::{lookup, neighbours, overlap};
use super::token;
use super::trace::{Setter, Trace};
use crate::base::{Diagnostic, Span};
use crate::model;
use crate::model::{Origin, Release, ResourceId, ValuesLayer};
use crate::project::{PathSettings, Project};
use crate::redact::{Redacted, Secrecy};
use crate::render::Rendered;
use crate::template::{self, Token, TokenSource};
use crate::yaml::Node;

/// The name to explain.
pub struct ExplainedName<'a> {
    pub name: &'a str,
    pub project: &'a Project,
}

impl ExplainedName<'_> {
    pub fn trace(&self, rendered: &Rendered) -> Trace {
        let mut trace = Trace {
            cluster: rendered.config.cluster.clone(),
            state: "unset",
            value: None,
            source: None,
            layers: Vec::new(),
            used_by: BTreeSet::new(),
            neighbours: None,
        };
        let in_context = lookup(&rendered.config.profile.context, self.name).is_some();
        match (rendered.config.scope.tokens.get(self.name), self.name.strip_prefix("values.")) {
            (Some(token), _) => self.token(token, rendered, &mut trace),
            (_, Some(path)) if !in_context => values(path, rendered, &mut trace),
            _ => self.key(rendered, &mut trace),
        }
        trace
    }

    fn token(&self, token: &Token, rendered: &Rendered, trace: &mut Trace) {
        let name = self.name;
        trace.state = token.state.name();
        trace.value = token::value(name, token, rendered);
        trace.source = Some(token::source(token));
        let setting =
            self.built_in_tokens().find(|(token, _)| *token == name).map(|(_, setting)| setting);
        let mut paths: Vec<&str> = setting.into_iter().collect();
        if token.origin == TokenSource::BuiltIn
            && name.starts_with("ARGOCD_")
            && token.state.value().is_none()
        {
            paths = vec!["helm.argocd.enabled"];
            paths.extend(name.contains("_GITOPS_").then_some("helm.argocd.gitops.repo_url"));
        }
        let declared = self.project.definition.inputs.declarations.get(name);
        let public = |text: &str| rendered.secrets().value(Secrecy::Public, &text.into());
        if let Some(declared) = declared {
            trace.layers.push(Setter::new(
                "declared",
                &declared.span,
                declared.description.as_deref().map(public),
            ));
            let default = declared.default.iter();
            trace.layers.extend(default.map(|value| {
                Setter::new("default", &value.span, Some(token::shown(name, value, rendered)))
            }));
            for (key, expression) in [("when", &declared.when), ("from", &declared.from)] {
                let Some(expression) = expression else { continue };
                trace.layers.push(Setter::new(
                    key,
                    &expression.span,
                    Some(public(&expression.text)),
                ));
                paths.extend(expression.paths.iter().map(String::as_str));
            }
        }
        let setting_path = format!("helmsynth.tokens.{name}");
        for path in paths.into_iter().chain([&*setting_path]) {
            let setters = context_layers(rendered, path).into_iter();
            trace.layers.extend(
                setters
                    .map(|setter| Setter { layer: format!("{}: {path}", setter.layer), ..setter }),
            );
        }
        trace.used_by = self.token_users(rendered);
    }

    /// Each with the key behind it. A cluster's names come from its own entry, and from no key.
    fn built_in_tokens(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let has_clusters = self.project.fleet.has_clusters;
        let tokens = self.project.definition.context.built_ins().tokens().iter().copied();
        tokens.filter(move |(name, _)| !has_clusters || !["REGION", "CLUSTER_NAME"].contains(name))
    }

    /// The places in templates, values and rules that name the token.
    fn token_users(&self, rendered: &Rendered) -> BTreeSet<String> {
        let name = self.name;
        let templates = self
            .project
            .templates
            .all()
            .filter_map(|(_, template)| template.tokens.get(name).cloned());
        let releases = rendered.config.profile.releases.iter();
        let values = releases
            .flat_map(|release| release.catalog_values.iter().chain(&release.pinned_values));
        let values = values.filter_map(|layer| template::tokens_in(&layer.values).remove(name));
        let rules = self.project.definition.inputs.rules.iter().map(|rule| &rule.assert);
        let rules = rules
            .filter(|rule| rule.names().any(|read| read == name))
            .map(|rule| rule.span.clone());
        templates.chain(values).chain(rules).map(|span| span.to_string()).collect()
    }

    fn key(&self, rendered: &Rendered, trace: &mut Trace) {
        let (path, profile) = (self.name, &rendered.config.profile);
        let tenancy = Node::of(&profile.settings.tenancy).nested(&["helmsynth", "tenancy"]);
        let mut defaults = Node::from(PathSettings::DEFAULT_OUT).nested(&["helmsynth", "out"]);
        if self.project.definition.context.built_ins().argocd {
            defaults = tenancy.merged(&defaults);
        }
        let context = defaults.merged(&profile.context);
        let Some(value) = lookup(&context, path) else {
            let tokens = rendered.config.scope.tokens.all().into_keys().map(str::to_owned);
            trace.neighbours =
                Some(neighbours(&context, "", path).into_iter().chain(tokens).collect());
            return;
        };
        trace.state = "set";
        trace.value = Some(shown_at(path, value, rendered));
        trace.layers = context_layers(rendered, path);
        if trace.layers.is_empty() {
            trace.layers.push(Setter::new("default", &Span::default(), trace.value.clone()));
        }
        trace.used_by = self.key_users(rendered);
    }

    /// The tokens, templates and releases that read the key, or one above or below it.
    fn key_users(&self, rendered: &Rendered) -> BTreeSet<String> {
        let (path, profile) = (self.name, &rendered.config.profile);
        let mut users = BTreeSet::new();
        let mut tokens: Vec<&str> = self
            .built_in_tokens()
            .filter(|(_, key)| overlap(key, path))
            .map(|(name, _)| name)
            .collect();
        let declared = self.project.definition.inputs.declarations.values();
        let readers = declared.filter(|token| {
            token.expressions().flat_map(|read| &read.paths).any(|read| overlap(read, path))
        });
        tokens.extend(readers.map(|token| token.name.as_str()));
        tokens.extend(
            profile
                .settings
                .tokens
                .keys()
                .map(String::as_str)
                .filter(|name| overlap(&format!("helmsynth.tokens.{name}"), path)),
        );
        for (file, template) in self.project.templates.all() {
            let by_token = tokens.iter().any(|name| template.tokens.contains_key(*name));
            if by_token || template.context_paths.iter().any(|read| overlap(read, path)) {
                users.insert(file.to_owned());
            }
        }
        users.extend(tokens.iter().map(|name| format!("token {name}")));
        for release in &profile.releases {
            let keys =
                ["helm.", "helmsynth.releases."].map(|start| format!("{start}{}", release.name));
            if overlap(&keys[0], &path.replace('_', "-")) || overlap(&keys[1], path) {
                users.insert(ResourceId::Release(release.name.clone()).to_string());
            }
        }
        users
    }

    /// An error if the name means nothing in any cluster.
    pub fn check(&self, traces: &[Trace]) -> Result<(), Diagnostic> {
        let neighbours: Option<Vec<&Vec<String>>> =
            traces.iter().map(|trace| trace.neighbours.as_ref()).collect();
        match neighbours {
            Some(names) => Err(Diagnostic::error(format!(
                "`{}` is no token, setting or value of an enabled release",
                self.name
            ))
            .hint(
                "name a token, a dotted key or values.RELEASE.PATH; `helmsynth explain` lists \
                 the tokens",
            )
            .suggest(self.name, names.into_iter().take(1).flatten())),
            None => Ok(()),
        }
    }
}

/// `value`, which the context or one of its layers has at `path`, as it may be shown.
fn shown_at(path: &str, value: &Node, rendered: &Rendered) -> Redacted<Node> {
    let secrecy = rendered.secrecy_of_key(path);
    // A key further down may be secret only because of the token that is made of it.
    let value = value.map_children(|key, child| match key {
        Some(key) => Some(Node::clone(&shown_at(&format!("{path}.{key}"), child, rendered))),
        None => Some(child.clone()),
    });
    let is_switch = value.as_bool().is_some();
    rendered.secrets().value(if is_switch { Secrecy::Public } else { secrecy }, &value)
}

fn context_layers(rendered: &Rendered, path: &str) -> Vec<Setter> {
    let layers = rendered.config.profile.layers.iter();
    let set: Vec<_> =
        layers.filter_map(|layer| Some((layer.name, lookup(&layer.node, path)?))).collect();
    let Some((_, last)) = set.last() else { return Vec::new() };
    let setter = |(layer, value): &(&str, &Node)| {
        let [shown, _] =
            rendered.secrets().change(Secrecy::Public, [&shown_at(path, value, rendered), last]);
        Setter::new(
            layer,
            &value.span,
            Some(if value == last { shown_at(path, value, rendered) } else { shown }),
        )
    };
    set.iter().map(setter).collect()
}

fn with_defaults(release: &Release) -> Node {
    let merged = &release.values.merged;
    release
        .contents
        .as_ref()
        .map_or_else(|| merged.clone(), |contents| contents.defaults.merged(merged))
}

/// `path` is a release's name, and then a path in its values.
fn values(path: &str, rendered: &Rendered, trace: &mut Trace) {
    // Mask the whole tree first: whether a value is secret depends on the keys above and beside it.
    let masked = |tree: Node| rendered.secrets().value(Secrecy::Public, &tree);
    let releases = rendered.deployment.all_releases();
    let all = masked(Node::map(releases.map(|release| (&*release.name, with_defaults(release)))));
    let Some(value) = all.part(|all| lookup(all, path)) else {
        trace.neighbours = Some(neighbours(&all, "values.", path));
        return;
    };
    trace.state = "set";
    trace.value = Some(value);
    for release in rendered.deployment.all_releases() {
        let defaults = release.contents.iter().map(|contents| ValuesLayer {
            name: "chart default",
            values: contents.defaults.clone(),
        });
        for layer in defaults.chain(release.values.layers.iter().cloned()) {
            let tree = Node::map([(&*release.name, layer.values.clone())]);
            if let Some(value) = lookup(&tree, path) {
                let shown = masked(tree.clone()).part(|tree| lookup(tree, path));
                trace.layers.push(Setter::new(layer.name, &value.span, shown));
                let file = match release.hydration {
                    Some(_) => model::path_of(&Origin::Hydrated { release: release.name.clone() }),
                    None => model::values_path(&release.name),
                };
                trace.used_by.insert(format!("{} ({file})", release.id()));
            }
        }
    }
}
