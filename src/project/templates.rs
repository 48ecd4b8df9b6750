//! Finds templates, and gives each the role that its name says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::files;
use crate::diagnostic::{Diagnostic, Diagnostics, Located, Source, Span};
use crate::template::{Library, Template};

macro_rules! built_in {
    ($name:literal) => {
        ($name, include_str!(concat!("../../templates/", $name)))
    };
}

const TENANT_NAMESPACES: (&str, &str) = built_in!("00-tenant-namespaces.yaml.j2");
const DERIVED_VALUES: (&str, &str) = built_in!("derived-values-argocd.yaml.j2");
const MANIFESTS: [(&str, &str); 3] = [
    TENANT_NAMESPACES,
    built_in!("post-helm-argocd-access.yaml.j2"),
    built_in!("post-helm-argocd-gitops.yaml.j2"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    PreHelm,
    PostHelm,
}

impl Stage {
    pub fn folder(self) -> &'static str {
        match self {
            Self::PreHelm => "pre-helm",
            Self::PostHelm => "post-helm",
        }
    }
}

pub struct Manifest {
    /// The file's base name, less `.j2`.
    pub name: String,
    pub stage: Stage,
    /// The start of its file.
    pub span: Span,
    /// Its objects give way to the project's own of the same identity.
    pub is_fallback: bool,
    pub template: Template,
}

pub struct ValuesTemplate {
    pub name: String,
    pub span: Span,
    pub template: Template,
}

/// A file that a glob matched but that is no template.
#[derive(serde::Serialize)]
pub struct Ignored {
    pub file: String,
    pub reason: &'static str,
}

pub struct Templates {
    /// In the order of application.
    pub manifests: Vec<Manifest>,
    /// By release.
    pub values: BTreeMap<String, ValuesTemplate>,
    pub derived_values: Template,
    pub ignored: Vec<Ignored>,
    /// Whether every file could be read and parsed.
    pub complete: bool,
}

/// A template's name less `.j2`, and less its extension.
fn split(file: &str) -> Option<(&str, &str)> {
    let name = file.strip_suffix(".j2").unwrap_or(file);
    Some((name, name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))?))
}

fn is_partial(file: &str) -> bool {
    file.starts_with('_')
}

impl Templates {
    pub fn load(
        root: &Path,
        globs: &[Located<String>],
        out: &Path,
        faults: &mut Diagnostics,
    ) -> Self {
        let wanted =
            |file: &str| !file.starts_with('.') && (split(file).is_some() || is_partial(file));
        let mut own = Diagnostics::default();
        let (paths, rest) = files::find(root, "helmsynth.templates", globs, out, wanted, &mut own);
        let mut sources = read_all(&paths, &mut own);
        let embedded = |(file, text): (&str, &str)| {
            (file.to_owned(), Source::new(format!("<built-in>/{file}"), text))
        };
        let name = |file: &str| split(file).map(|(name, _)| name.to_owned());
        let kept = MANIFESTS
            .into_iter()
            .filter(|(file, _)| !sources.iter().any(|(own, _)| name(own) == name(file)));
        let kept: Vec<_> = kept.map(embedded).collect();
        let has_fallback = kept.iter().any(|(file, _)| file == TENANT_NAMESPACES.0);
        sources.extend(kept);

        let is_jinja = |file: &str| file.ends_with(".j2") || is_partial(file);
        let library = Library::new(
            sources.iter().filter(|(file, _)| is_jinja(file)).cloned().collect(),
            &mut own,
        );
        let derived =
            Library::new(vec![embedded(DERIVED_VALUES)], &mut own).template(DERIVED_VALUES.0);
        let mut templates = Self {
            manifests: Vec::new(),
            values: BTreeMap::new(),
            derived_values: derived.expect("the built-in template compiles"),
            ignored: rest.iter().map(|path| ignored(path, &mut own)).collect(),
            complete: false,
        };
        let parse = |(file, source): &(String, Arc<Source>)| {
            (!is_jinja(file)).then(|| Template::plain(source))
        };
        let plain: Vec<_> = sources.par_iter().map(parse).collect();
        for ((file, source), plain) in sources.iter().zip(plain) {
            let span = source.span(0..0);
            let Some((name, stem)) = split(file).filter(|_| !is_partial(file)) else {
                if !library.is_included(file) {
                    templates.ignored.push(Ignored {
                        file: source.name.clone(),
                        reason: "a partial that nothing includes",
                    });
                    warn_if_manifest(file, &span, &mut own);
                }
                continue;
            };
            let Some(template) =
                plain.map_or_else(|| library.template(file), |plain| own.take(plain))
            else {
                continue;
            };
            if let Some(release) = stem.strip_prefix("values-") {
                let values = ValuesTemplate { name: name.to_owned(), span: span.clone(), template };
                if let Some(first) = templates.values.insert(release.to_owned(), values) {
                    own.push(twice(&format!("values-{release}"), &span, &first.span));
                }
            } else {
                let stage =
                    if name.starts_with("post-helm-") { Stage::PostHelm } else { Stage::PreHelm };
                let is_fallback = has_fallback && file == TENANT_NAMESPACES.0;
                templates.manifests.push(Manifest {
                    name: name.to_owned(),
                    stage,
                    span,
                    is_fallback,
                    template,
                });
            }
        }
        templates.manifests.sort_by(|a, b| (a.stage, &a.name).cmp(&(b.stage, &b.name)));
        templates.complete = !own.has_errors();
        faults.extend(own);
        templates
    }

    /// The manifests' and values' templates, each with its name.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Template)> {
        let manifests = self.manifests.iter().map(|manifest| (&*manifest.name, &manifest.template));
        manifests.chain(self.values.values().map(|values| (&*values.name, &values.template)))
    }
}

/// The files by base name, less any whose name is taken.
fn read_all(paths: &[PathBuf], faults: &mut Diagnostics) -> Vec<(String, Arc<Source>)> {
    let mut taken: BTreeMap<String, Span> = BTreeMap::new();
    let mut sources = Vec::new();
    for path in paths {
        let file = files::file_name(path);
        if file.contains(|c: char| c.is_control() || c == '\\' || c == char::REPLACEMENT_CHARACTER)
        {
            let error = Diagnostic::error(format!(
                "{} has a name that a bundle cannot carry",
                path.display()
            ));
            faults.push(
                error.hint("rename it, in UTF-8 and without backslashes or control characters"),
            );
            continue;
        }
        let Some(source) = faults.take(files::read(path)) else { continue };
        let name = split(&file).map_or(&*file, |(name, _)| name);
        // A checkout on macOS or Windows could not hold two names that differ only in case.
        match taken.insert(name.to_lowercase(), source.span(0..0)) {
            Some(first) => faults.push(twice(name, &source.span(0..0), &first)),
            None => sources.push((file, source)),
        }
    }
    sources
}

/// An underscore must not make a plain manifest vanish unnoticed.
fn warn_if_manifest(partial: &str, span: &Span, faults: &mut Diagnostics) {
    if !partial.ends_with(".j2") && split(partial).is_some() {
        let message =
            format!("nothing includes {partial}, and a name that starts with `_` is no output");
        faults.push(Diagnostic::warning(message).at(span).hint("drop the `_` if it is a manifest"));
    }
}

fn twice(name: &str, second: &Span, first: &Span) -> Diagnostic {
    Diagnostic::error(format!("two templates are named {name}"))
        .at(second)
        .also(first, "the other one")
        .hint("rename one: a bundle has templates by base name, whatever their folder")
}

fn ignored(path: &Path, faults: &mut Diagnostics) -> Ignored {
    let name = files::file_name(path).to_lowercase();
    let file = path.display().to_string();
    if name.starts_with('.') {
        return Ignored { file, reason: "hidden" };
    }
    let is_backup =
        ["~", ".bak", ".orig", ".rej", ".swp", ".disabled"].iter().any(|end| name.ends_with(end));
    if !is_backup
        && [".yam", ".yml", ".yal", ".j2", ".jinja", ".json"].iter().any(|mark| name.contains(mark))
    {
        let warning =
            Diagnostic::warning(format!("{file} is left out, though it looks like a template"));
        faults.push(warning.hint(
            "templates end in .yaml, .yml or .yaml.j2; rename it, or narrow `helmsynth.templates`",
        ));
    }
    Ignored { file, reason: "not *.yaml, *.yml or *.yaml.j2" }
}
