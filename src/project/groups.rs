//! Reads the files of `helmsynth.manifests`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::config::groups::Group;
use super::template_files;
use super::template_files::{Ignored, is_partial};
use super::templates::ManifestTemplate;
use crate::base;
use crate::base::{Diagnostic, Diagnostics, Result, Source, files, inside};
use crate::model::Stage;
use crate::template::{self, FileReader, Library, Template};
use crate::yaml::{self, Node, json};

/// A group's files in the order of their paths. Those that are no manifests go to `ignored`.
pub fn load(
    root: &Path,
    group: &Group,
    out: &Path,
    readable: &Arc<dyn FileReader>,
    ignored: &mut Vec<Ignored>,
    faults: &mut Diagnostics,
) -> Vec<ManifestTemplate> {
    let setting = format!("helmsynth.manifests.{}.path", group.name);
    let inside_root = |path: &Path| inside::resolve(root, path.strip_prefix(root).unwrap_or(path));
    let mut paths: Vec<PathBuf> = Vec::new();
    for glob in &group.paths {
        let is_manifest = |file: &str| why_ignored(file, group).is_none();
        let (found, rest) =
            base::find(root, &setting, std::slice::from_ref(glob), out, is_manifest, faults);
        if let Some(file) = rest.iter().find(|path| is_overlay(path)) {
            let message = format!(
                "the group `{}` is a kustomization ({}), whose files are not whole objects",
                group.name,
                file.display()
            );
            let hint = "commit what `kustomize build` prints, and name that file";
            faults.push(Diagnostic::error(message).at(&glob.span).hint(hint));
            continue;
        }
        let is_inside = |path: &PathBuf| {
            faults.take(inside_root(path).map_err(|fault| fault.at(&glob.span))).is_some()
        };
        paths.extend(found.into_iter().filter(is_inside));
        ignored.extend(rest.iter().filter_map(|path| {
            let reason = why_ignored(&files::file_name(path), group)?;
            if !group.is_raw && !is_kustomization(&files::file_name(path)) {
                template_files::refuse_if_meant(path, faults);
            }
            Some(Ignored { file: path.display().to_string(), reason })
        }));
    }
    paths.sort_by_cached_key(|path| files::from_root(root, path));
    paths.dedup_by_key(|path| files::from_root(root, path));

    let read = |path: &PathBuf| {
        let source = files::read(path).map_err(|fault| fault.at(&group.span))?;
        let plain = (!source.name.ends_with(".j2")).then(|| plain(&source, group)).transpose()?;
        Ok((source, plain))
    };
    let read: Vec<Result<_>> = paths.par_iter().map(read).collect();
    let mut manifests = Vec::new();
    for (path, result) in paths.iter().zip(read) {
        let Some((source, plain)) = faults.take(result) else { continue };
        let span = source.span(0..0);
        let inner = files::from_root(root, path);
        let name = files::slashed(&inner);
        let template = plain.or_else(|| jinja(path, source, readable, faults));
        manifests.extend(template.map(|template| ManifestTemplate {
            name,
            stage: Stage::PreHelm,
            span,
            is_fallback: false,
            is_raw: group.is_raw,
            template,
        }));
    }
    manifests
}

/// A minijinja file that stands outside `helmsynth.templates`, and so includes no other.
pub fn jinja(
    path: &Path,
    source: Arc<Source>,
    readable: &Arc<dyn FileReader>,
    faults: &mut Diagnostics,
) -> Option<Template> {
    let file = files::file_name(path);
    Template::jinja(&Library::new(vec![(file.clone(), source)], readable, faults), &file)
}

fn is_kustomization(file: &str) -> bool {
    ["kustomization.yaml", "kustomization.yml", "Kustomization"].contains(&file)
}

/// Whether the file is a kustomization that does more than list the files beside it.
fn is_overlay(path: &Path) -> bool {
    if !is_kustomization(&files::file_name(path)) {
        return false;
    }
    let is_beside = |resource: &Node| {
        resource.as_str().is_some_and(|name| !name.contains("..") && !name.contains(':'))
    };
    let only_lists = |root: &Node| {
        root.entries().iter().all(|entry| match &*entry.key {
            "apiVersion" | "kind" => true,
            "resources" => entry.value.items().iter().all(is_beside),
            _ => false,
        })
    };
    let documents =
        files::read(path).ok().and_then(|source| yaml::read_template(&source, |_| false).ok());
    !documents.is_some_and(|documents| documents.iter().all(only_lists))
}

fn why_ignored(file: &str, group: &Group) -> Option<&'static str> {
    let name = file.strip_suffix(".j2").filter(|_| !group.is_raw && !is_partial(file));
    match name.unwrap_or(file) {
        name if name.starts_with('.') => Some("hidden"),
        name if is_kustomization(name) => Some("it is kustomize's, and no object"),
        name if [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end)) => None,
        _ => Some("not *.yaml, *.yml or *.json"),
    }
}

fn plain(source: &Arc<Source>, group: &Group) -> Result<Template> {
    if !source.name.ends_with(".json") {
        return Ok(Template::of_documents(yaml::read_template(source, |_| !group.is_raw)?));
    }
    let document = json::read(source)?;
    if let Some(duplicate) = document.duplicates.first() {
        return Err(duplicate.error().into());
    }
    let root = if group.is_raw { document.root } else { template::mark_strings(&document.root) };
    Ok(Template::of_documents(vec![root]))
}
