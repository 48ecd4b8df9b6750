//! Which files of a folder an Application takes: its `spec.source`, with what the folder's own
//! `.argocd-source.yaml` lays over it.

use std::path::Path;

use regex::Regex;

use crate::base::{Diagnostic, Diagnostics, files};
use crate::fence::pattern;
use crate::yaml::{self, Dialect, Duplicates, Node};

/// The options of a plain directory.
#[derive(Default)]
pub struct DirectoryOptions {
    /// `directory` is set, so Argo CD does not look for a chart or a kustomization.
    pub is_plain: bool,
    pub recurse: bool,
    include: Option<Regex>,
    exclude: Option<Regex>,
}

/// Whether a file has options for some Application, and so is no manifest by design.
pub fn is_source_file(name: &str) -> bool {
    name == ".argocd-source.yaml" || name.starts_with(".argocd-source-") && name.ends_with(".yaml")
}

pub fn needs_a_build(because: &str, tool: &str, build: &str) -> Diagnostic {
    Diagnostic::error(format!("{because}, so Argo CD builds it with {tool}, and lint does not"))
        .hint(format!("pipe the built manifests in: {build} … | helmsynth lint -"))
}

/// Go matches a field's name in any case.
fn field<'a>(map: &'a Node, key: &str) -> Option<&'a Node> {
    let entry = map.entries().iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key))?;
    Some(&entry.value).filter(|value| !value.is_null())
}

fn wrong(node: &Node, key: &str, wanted: &str) -> Diagnostic {
    Diagnostic::error(format!("{key} must be {wanted}, found {}", node.describe()))
        .at(&node.span)
        .hint("write, for example, `directory: {recurse: true, exclude: \"{a.json,docs/*}\"}`")
}

impl DirectoryOptions {
    pub fn read(folder: &Path, application: &str, source: &Node) -> Result<Self, Diagnostics> {
        let mut options = Self::default();
        options.lay_over(source)?;
        // Argo CD treats an Application's `directory` as unset if all its options are the defaults.
        options.is_plain =
            options.recurse || options.include.is_some() || options.exclude.is_some();
        for name in [".argocd-source.yaml".into(), format!(".argocd-source-{application}.yaml")] {
            let path = folder.join(name);
            if !path.is_file() {
                continue;
            }
            let file = files::read(&path)?;
            let documents = yaml::read_marked(
                &file.text,
                &|range| file.span(range),
                Duplicates::LastWins,
                Dialect::Kubernetes,
            )?;
            options.lay_over(documents.first().ok_or_else(|| {
                Diagnostic::error(format!("{} is empty, which Argo CD refuses", file.name))
                    .hint("remove it")
            })?)?;
        }
        Ok(options)
    }

    /// Whether the file at this path below the folder passes `include` and `exclude`.
    pub fn takes(&self, relative: &str) -> bool {
        self.include.as_ref().is_none_or(|glob| glob.is_match(relative))
            && !self.exclude.as_ref().is_some_and(|glob| glob.is_match(relative))
    }

    fn lay_over(&mut self, source: &Node) -> Result<(), Diagnostic> {
        if !source.is_map() && !source.is_null() {
            return Err(wrong(source, "this file", "a map"));
        }
        for (key, tool, build) in [
            ("kustomize", "Kustomize", "kustomize build"),
            ("helm", "Helm", "helm template"),
            ("plugin", "a plugin", "PLUGIN"),
        ] {
            if let Some(block) = field(source, key) {
                let because = format!("the folder's source has `{key}`");
                return Err(needs_a_build(&because, tool, build).at(&block.span));
            }
        }
        let Some(directory) = field(source, "directory") else { return Ok(()) };
        if !directory.is_map() {
            return Err(wrong(directory, "`directory`", "a map"));
        }
        self.is_plain = true;
        if let Some(flag) = field(directory, "recurse") {
            self.recurse = flag.as_bool().ok_or_else(|| wrong(flag, "`recurse`", "a boolean"))?;
        }
        for (key, glob) in [("include", &mut self.include), ("exclude", &mut self.exclude)] {
            let Some(given) = field(directory, key) else { continue };
            let unread = || wrong(given, &format!("`{key}`"), "a glob that lint can read");
            *glob = match given.as_str().ok_or_else(unread)? {
                "" => None,
                text => Some(pattern::compile(text).ok_or_else(unread)?),
            };
        }
        Ok(())
    }
}
