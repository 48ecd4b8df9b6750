//! The context: the config, the context files and each `-c`, merged.

use std::sync::Arc;

use super::assignment::Assignment;
use super::blanks;
use super::built_in::BuiltIns;
use super::file::{holes_as_text, read_layer};
use super::keys::RESERVED_KEYS;
use super::stack::{Layer, Stack, value_in};
use crate::base::{Diagnostics, Source};
use crate::fence;
use crate::fence::DEFAULT_PREFIX;
use crate::kube::names;
use crate::yaml::json::Duplicate;
use crate::yaml::{Node, is_comment};

const CLUSTERS: &[&str] = &["helmsynth", "clusters"];

/// The layers that all clusters share. A cluster's own, its *overlays*, go between the files and
/// the flags: the overrides that pick it, and then its cluster's `context`.
pub struct Context {
    /// The config and context files, merged. `helmsynth.clusters` is left out, so that it is not
    /// merged again for each cluster.
    files: Stack,
    /// Each `-c`, with the layer that it makes where there is no overlay.
    assignments: Vec<(Assignment, Node)>,
    /// The files and the flags, merged, without defaults.
    base: Node,
    /// `helmsynth.clusters`, if there is one, and `helmsynth.overrides`, as templates see them.
    clusters: Option<Node>,
    overrides: Node,
    built_ins: BuiltIns,
    duplicates: Vec<Duplicate>,
}

impl Context {
    /// `flags` are the values of `-c`, and `forced` those of `--enable`.
    pub fn new(
        config: &Arc<Source>,
        extra: &[Arc<Source>],
        flags: &[String],
        forced: &[String],
        faults: &mut Diagnostics,
    ) -> Option<Self> {
        let mut duplicates = Vec::new();
        let mut read = |source, is_config| {
            let layer = read_layer(source, is_config, &mut duplicates, faults);
            faults.take(layer)
        };
        let mut files = vec![read(config, true)];
        files.extend(extra.iter().map(|source| read(source, false)));
        let assignments: Vec<Assignment> =
            flags.iter().filter_map(|flag| faults.take(Assignment::parse(flag))).collect();
        let files: Vec<Node> = files.into_iter().collect::<Option<_>>()?;

        let flags: Vec<Node> =
            assignments.iter().map(|flag| flag.layer(&Node::default())).collect();
        let has_clusters =
            value_in(files.iter().chain(&flags), CLUSTERS).is_some_and(|node| !node.is_null());
        let mut stack =
            Stack { layers: Vec::new(), merged: Node::map([]).with_span(&files[0].span) };
        for (position, node) in files.into_iter().enumerate() {
            blanks::refuse_replacing(&node, &stack.merged, faults);
            stack.push(if position == 0 { "config" } else { "context file" }, node);
        }
        let mut files = stack.clone();
        if has_clusters {
            files.merged = files.merged.without(CLUSTERS);
        }
        let mut assign = |assignment: Assignment| {
            let layer = assignment.layer(&stack.merged);
            stack.push("-c", layer.clone());
            (assignment, layer)
        };
        let assignments = assignments.into_iter().map(&mut assign).collect();

        let base = stack.merged;
        let as_text = |path| base.at(path).map(holes_as_text);
        Some(Self {
            files,
            assignments,
            clusters: as_text("helmsynth.clusters").filter(|_| has_clusters),
            overrides: as_text("helmsynth.overrides").unwrap_or_default(),
            built_ins: BuiltIns { argocd: !has_clusters || asks_for_argocd(&base, forced) },
            base,
            duplicates,
        })
    }

    /// The files and the flags, merged: the context without any default or overlay.
    pub fn base(&self) -> &Node {
        &self.base
    }

    /// The files, merged: what lies below the overlays.
    pub fn files(&self) -> &Node {
        &self.files.merged
    }

    /// Each file and each `-c`, by itself.
    pub fn layers(&self) -> impl Iterator<Item = &Node> {
        self.file_layers().chain(self.flags())
    }

    /// Whether the project lists `helmsynth.clusters` rather than regions.
    pub fn has_clusters(&self) -> bool {
        self.clusters.is_some()
    }

    /// The layer of each `-c`.
    pub fn flags(&self) -> impl Iterator<Item = &Node> {
        self.assignments.iter().map(|(_, layer)| layer)
    }

    /// The config by itself, and then each context file.
    pub fn file_layers(&self) -> impl Iterator<Item = &Node> {
        self.files.layers.iter().map(|layer| &layer.node)
    }

    pub fn built_ins(&self) -> BuiltIns {
        self.built_ins
    }

    /// All the layers of a cluster that has these overlays.
    pub(super) fn stack(&self, overlays: &[Layer]) -> Stack {
        let mut stack = self.files.clone();
        if let Some(name) = self.default_project_name(overlays) {
            let node = Node::map([("project_name", name)]);
            stack.merged = node.merged(&stack.merged);
            stack.layers.insert(0, Layer { name: "default", node });
        }
        for layer in overlays {
            stack.push(layer.name, layer.node.clone());
        }
        for (assignment, layer) in &self.assignments {
            match self.has_clusters() && layer.at("helmsynth.clusters").is_some() {
                true => stack.push_without("-c", layer.clone(), Some(CLUSTERS)),
                false => stack.push("-c", assignment.layer(&stack.merged)),
            }
        }
        stack
    }

    /// The merged layers as templates see them. Holes become text, because a value is data.
    pub(super) fn as_data(&self, merged: &Node) -> Node {
        let as_text = |key: Option<&str>, node: &Node| match key {
            Some("releases") => Some(holes_as_text(node)),
            Some("overrides") => Some(self.overrides.clone()),
            _ => Some(node.clone()),
        };
        let data = merged.map_children(|key, node| {
            Some(if key == Some("helmsynth") { node.map_children(as_text) } else { node.clone() })
        });
        match &self.clusters {
            Some(clusters) => data.merged(&clusters.clone().nested(CLUSTERS)),
            None => data,
        }
    }

    /// The text of one string setting for a cluster with these overlays, at its place.
    pub(super) fn setting(&self, overlays: &[Layer], path: &[&str]) -> Option<Node> {
        let overlays = overlays.iter().map(|layer| &layer.node);
        let flags = self.assignments.iter().map(|(_, layer)| layer);
        let node = value_in([self.files()].into_iter().chain(overlays).chain(flags), path)?;
        Some(Node::from(node.as_str().or(node.spelling())?).with_span(&node.span))
    }

    /// The `project_name` of a cluster with these overlays, if it has one.
    pub fn project_name(&self, overlays: &[Layer]) -> Option<String> {
        let name = self.setting(overlays, &["project_name"]).map(|name| name.text());
        let name = name.filter(|name| is_project_name(name));
        name.or_else(|| Some(self.default_project_name(overlays)?.text()))
    }

    fn default_project_name(&self, overlays: &[Layer]) -> Option<Node> {
        let prefix = self.setting(overlays, &["helmsynth", "tenancy", "prefix"]);
        let prefix = prefix.filter(|prefix| names::is_dns_label(&prefix.text()));
        prefix.or_else(|| self.built_ins.argocd.then(|| DEFAULT_PREFIX.into()))
    }

    /// Refuses duplicates of our own keys, and of the dotted paths that templates and inputs read.
    pub fn refuse_duplicates(&self, also_read: &[&str], faults: &mut Diagnostics) {
        for duplicate in &self.duplicates {
            let overlaps = |path: &&str| {
                let keys = path.split('.').filter(|key| !key.is_empty());
                keys.zip(&duplicate.path).all(|(read, written)| read == &**written)
            };
            let is_token_data = duplicate.path.len() > 3 && &*duplicate.path[1] == "tokens";
            let in_comment = !is_token_data && duplicate.path.iter().any(|key| is_comment(key));
            if !in_comment && RESERVED_KEYS.iter().chain(also_read).any(overlaps) {
                faults.push(duplicate.error());
            }
        }
    }
}

pub fn is_project_name(name: &str) -> bool {
    !name.is_empty() && names::is_label_value(name)
}

/// Whether any cluster's context has a `helm.argocd` block, or gets one by being forced on.
fn asks_for_argocd(base: &Node, forced: &[String]) -> bool {
    let names_it = |list: &str| list.split(',').any(|key| key.trim() == fence::RELEASE);
    let asks = |context: &Node| {
        let lists = context.get("helm_enabled_overrides").into_iter();
        let lists = lists.flat_map(|node| node.items().iter().chain([node]));
        context.at("helm.argocd").is_some() || lists.filter_map(Node::as_str).any(names_it)
    };
    let clusters = base.entries_at("helmsynth.clusters").iter();
    let clusters = clusters.filter(|entry| !is_comment(&entry.key)).map(|entry| &entry.value);
    let owners = base.items_at("helmsynth.overrides").iter().chain(clusters);
    asks(base)
        || owners.filter_map(|owner| owner.get("context")).any(asks)
        || forced.iter().any(|list| names_it(list))
}
