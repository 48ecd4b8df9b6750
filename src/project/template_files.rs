//! Which files are templates, and what their names must be.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base;
use crate::base::{Code, Diagnostic, Diagnostics, Located, Source, Span, files};
use crate::yaml::json;

/// A file that a glob matched but that is no template.
#[derive(serde::Serialize)]
pub struct Ignored {
    pub file: String,
    pub reason: &'static str,
}

/// A template's name less `.j2`, and less its extension.
pub fn split(file: &str) -> Option<(&str, &str)> {
    let name = file.strip_suffix(".j2").unwrap_or(file);
    Some((name, name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))?))
}

pub fn is_partial(file: &str) -> bool {
    file.starts_with('_')
}

pub fn is_jinja(file: &str) -> bool {
    file.ends_with(".j2") || is_partial(file)
}

/// The templates that `globs` match, by base name, and the other files that they match.
pub fn find(
    root: &Path,
    globs: &[Located<String>],
    out: &Path,
    faults: &mut Diagnostics,
) -> (Vec<(String, Arc<Source>)>, Vec<PathBuf>) {
    let wanted = |file: &str| !file.starts_with('.') && (split(file).is_some() || is_partial(file));
    let (paths, rest) = base::find(root, "helmsynth.templates", globs, out, wanted, faults);
    (read_all(&paths, faults), rest)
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

pub fn twice(name: &str, second: &Span, first: &Span) -> Diagnostic {
    Diagnostic::error(format!("two templates are named {name}"))
        .at(second)
        .also(first, "the other one")
        .hint("rename one: a bundle has templates by base name, whatever their folder")
}

pub fn ignored(path: &Path, faults: &mut Diagnostics) -> Ignored {
    let reason = match files::file_name(path).starts_with('.') {
        true => "hidden",
        false => "not *.yaml, *.yml or *.yaml.j2",
    };
    refuse_if_meant(path, faults);
    Ignored { file: path.display().to_string(), reason }
}

/// Refuses a file that is left out for its ending, but was surely meant as a template.
pub fn refuse_if_meant(path: &Path, faults: &mut Diagnostics) {
    /// Endings by which people and editors set a file aside.
    const SET_ASIDE: [&str; 11] = [
        "~",
        ".bak",
        ".orig",
        ".rej",
        ".swp",
        ".disabled",
        ".off",
        ".old",
        ".example",
        ".sample",
        ".md",
    ];
    let name = files::file_name(path).to_lowercase();
    if name.starts_with('.') || SET_ASIDE.iter().any(|end| name.ends_with(end)) {
        return;
    }
    // A JSON file may be data that a template embeds, such as a dashboard.
    let is_json_object = || {
        let Ok(source) = files::read(path) else { return false };
        json::read(&source).map_or(source.text.contains("\"apiVersion\""), |document| {
            document.root.get("apiVersion").and(document.root.get("kind")).is_some()
        })
    };
    let is_meant = [".yam", ".yml", ".yal", ".j2", ".jinja"].iter().any(|mark| name.contains(mark))
        || name.ends_with(".json") && is_json_object();
    if is_meant {
        let message = format!("{} looks like a template, but would be left out", path.display());
        let hint =
            "templates end in .yaml, .yml or .yaml.j2, in lower case: rename it, or move it away";
        let error = Diagnostic::refusal(Code::IgnoredFile, message).about(&files::file_name(path));
        faults.push(error.hint(hint));
    }
}
