//! The Helm releases of a deployment.

use std::sync::{Arc, OnceLock};

use super::ChartFiles;
use super::contents::{ChartObject, RenderedChart};
use super::resource_id::ResourceId;
use crate::config::{Chart, Hydration, ValuesLayer};
use crate::diagnostic::{Diagnostics, Located, Span};
use crate::template;
use crate::yaml::{Node, Writer};

/// A release to install or upgrade. One that is disabled is no part of a deployment.
#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub chart: Chart,
    pub values: Arc<Values>,
    /// Its entry in the catalog.
    pub span: Span,
    /// The place that decided its version.
    pub version_span: Span,
    /// Whether the chart's `crds/` folder is applied in a step of its own, before the release.
    pub applies_crds: bool,
    /// Where the project has its chart, if that is local. A bundle holds only the `files`.
    pub path: Option<Located<String>>,
    /// Those of a local chart, once they have been read.
    pub files: Option<Arc<ChartFiles>>,
    /// Set if its objects are to take its place, with the tokens of its patches filled in.
    pub hydration: Option<Hydration>,
    /// What its chart renders, once that has been opened.
    pub contents: Option<RenderedChart>,
}

impl Release {
    pub fn is_local(&self) -> bool {
        self.path.is_some() || self.files.is_some()
    }

    pub fn set_files(&mut self, files: Arc<ChartFiles>) {
        (self.chart.chart, self.chart.version) = (files.name.clone(), files.version.clone());
        self.files = Some(files);
    }

    /// Nothing, unless its chart has been opened.
    pub fn objects(&self) -> &[ChartObject] {
        self.contents.as_ref().map_or(&[], |contents| &contents.objects)
    }

    pub fn id(&self) -> ResourceId {
        ResourceId::Release(self.name.clone())
    }
}

/// A release's Helm values, shared by all the clusters that have the same.
pub struct Values {
    /// What Helm is given.
    pub merged: Node,
    /// What that was merged from, lowest first. A bundle does not hold them.
    pub layers: Vec<ValuesLayer>,
    /// `merged` as one YAML document.
    pub text: String,
    /// The deferred tokens in it.
    pub deferred: Vec<String>,
    /// Whether deploy-time values have been filled in, so that nothing made of these may be stored.
    pub is_finalized: bool,
    /// Whether Helm would print one of them otherwise than it was typed.
    pub has_spellings: bool,
    /// What `validate` found in them.
    pub checked: OnceLock<Diagnostics>,
}

impl Values {
    pub fn new(merged: Node, layers: Vec<ValuesLayer>, writer: &Writer) -> Self {
        let mut has_spellings = false;
        merged.walk(&mut |_, node| has_spellings |= node.loses_its_spelling_in_helm());
        Self {
            has_spellings,
            text: writer.document(&merged),
            deferred: template::tokens_in(&merged).into_keys().collect(),
            is_finalized: false,
            checked: OnceLock::new(),
            merged,
            layers,
        }
    }
}

/// A release to take out of the cluster.
#[derive(Clone, PartialEq, Eq)]
pub struct Uninstall {
    pub release: String,
    pub namespace: String,
}

impl Uninstall {
    pub fn id(&self) -> ResourceId {
        ResourceId::Release(self.release.clone())
    }
}
