//! The answer of `explain NAME`, and its text.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use crate::base::{Span, words};
use crate::model::Cluster;
use crate::print::{BOLD, ClusterNames, DIM, group, paint};
use crate::redact::Redacted;
use crate::yaml::Node;

/// One cluster's answer.
#[derive(Serialize)]
pub struct Trace {
    #[serde(skip)]
    pub cluster: Arc<Cluster>,
    /// A token's state; for anything else `set` or `unset`.
    pub(super) state: &'static str,
    pub(super) value: Option<Redacted<Node>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) source: Option<String>,
    /// Lowest first.
    pub(super) layers: Vec<Setter>,
    pub(super) used_by: BTreeSet<String>,
    /// If the name means nothing here, those beside it that do.
    #[serde(skip)]
    pub(super) neighbours: Option<Vec<String>>,
}

/// One layer that gave the name a value, or had a say in it.
#[derive(Serialize)]
pub(super) struct Setter {
    pub(super) layer: String,
    pub(super) file: Option<String>,
    pub(super) line: Option<usize>,
    pub(super) value: Option<Redacted<Node>>,
}

impl Setter {
    pub fn new(layer: impl ToString, span: &Span, value: Option<Redacted<Node>>) -> Self {
        Self {
            layer: layer.to_string(),
            file: span.source().map(|source| source.name.clone()),
            line: span.line(),
            value,
        }
    }

    fn place(&self) -> String {
        let place = self.file.as_ref().zip(self.line);
        place.map_or("built in".to_owned(), |(file, line)| format!("{file}:{line}"))
    }
}

fn shown(value: &Redacted<Node>) -> String {
    format!("= {}", words::printable(&words::shorten(&value.typed(), 400)))
}

impl Trace {
    /// The answers for `name`, each once for the regions that share it, the commonest first.
    pub fn text(name: &str, traces: &[Self]) -> String {
        let names = ClusterNames::new(traces.iter().map(|trace| &trace.cluster));
        let mut variants = group(traces.iter().map(|trace| {
            let value = trace.value.as_ref().map_or(format!("is {}", trace.state), shown);
            ((value, trace.layer_lines()), trace.cluster.name.clone())
        }));
        variants.sort_by_key(|(_, regions)| Reverse(regions.len()));
        let name = paint(BOLD, words::printable(name));
        let mut text = String::new();
        for ((value, layers), regions) in variants {
            let place = paint(DIM, format!("in {}", names.name(&regions)));
            text += &format!("{name} {value}  {place}\n{layers}\n");
        }
        let users: BTreeSet<&String> = traces.iter().flat_map(|trace| &trace.used_by).collect();
        text += if users.is_empty() {
            "No template, token or release uses it.\n"
        } else {
            "Used by:\n"
        };
        text.extend(users.iter().map(|user| format!("  {}\n", words::printable(user))));
        text
    }

    fn layer_lines(&self) -> String {
        let widths = self.layers.iter().map(|setter| setter.place().chars().count());
        let width = widths.fold("built in".len(), usize::max);
        let line = |setter: &Setter| {
            let value = setter.value.as_ref().map(|value| format!(" {}", shown(value)));
            let (place, layer) = (setter.place(), &setter.layer);
            format!("  {:width$}  {layer}{}\n", words::printable(&place), value.unwrap_or_default())
        };
        self.layers.iter().map(line).collect()
    }
}
