//! A path in `values_files`, which may name a cluster's label, region or name in braces.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::{Span, pattern};
use crate::model::Cluster;
use crate::project::config::path_pattern::pattern::pattern;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{([^{}]*)\}"));

/// Such as `values/app.{env}.yaml`.
#[derive(Clone)]
pub struct PathPattern {
    pub text: String,
    pub span: Span,
}

impl PathPattern {
    /// What stands in braces.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        PLACEHOLDER.captures_iter(&self.text).map(|found| found.extract::<1>().1[0])
    }

    /// The path for one cluster; `None` if that lacks a label in it.
    pub fn path_for(&self, cluster: &Cluster) -> Option<String> {
        let mut fixed = PLACEHOLDER.split(&self.text);
        let mut path = fixed.next()?.to_owned();
        for (name, after) in self.placeholders().zip(fixed) {
            path += match name {
                "region" => &cluster.region,
                "cluster_name" => &cluster.cluster_name,
                label => cluster.labels.get(label)?.as_str(),
            };
            path += after;
        }
        Some(path)
    }

    /// A glob of the paths that any cluster could have.
    pub fn glob(&self) -> String {
        let fixed: Vec<String> = PLACEHOLDER.split(&self.text).map(glob::Pattern::escape).collect();
        fixed.join("?*")
    }
}
