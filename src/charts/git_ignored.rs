//! Asks Git which files of a chart it ignores: a checkout in CI will not have those.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::process;

/// Those of `paths`, which start in the chart's `folder`. None if Git has no say: outside a
/// repository, or if it ignores the chart as a whole.
pub fn among<'a>(folder: &Path, paths: impl Iterator<Item = &'a String>) -> HashSet<String> {
    // Git gives up at a path that leads through a symlink or into a submodule, so it is asked
    // about real paths, each in its own repository.
    let mut by_repository: BTreeMap<PathBuf, Vec<(String, &String)>> = BTreeMap::new();
    for path in paths {
        for real in real_paths(folder, path) {
            let Some(top) = real.ancestors().skip(1).find(|own| own.join(".git").exists()) else {
                continue;
            };
            // Without `./`, a leading colon would have a meaning.
            let inner = format!("./{}", real.strip_prefix(top).unwrap_or(&real).display());
            by_repository.entry(top.to_owned()).or_default().push((inner, path));
        }
    }
    let mut ignored = HashSet::new();
    for (top, files) in by_repository {
        let listed = ask(&top, files.iter().map(|(inner, _)| inner));
        let own = files.into_iter().filter(|(inner, _)| listed.contains(inner));
        ignored.extend(own.map(|(_, path)| path.clone()));
    }
    if ignored.contains("Chart.yaml") { HashSet::new() } else { ignored }
}

/// Where the file at `path` really is, and each symlink on the way from `folder` to it.
fn real_paths(folder: &Path, path: &str) -> Vec<PathBuf> {
    let steps = Path::new(path).ancestors().filter(|step| *step != Path::new(""));
    let links = steps.map(|step| folder.join(step)).filter(|step| step.is_symlink());
    let place = |link: PathBuf| Some(link.parent()?.canonicalize().ok()?.join(link.file_name()?));
    links.filter_map(place).chain(folder.join(path).canonicalize()).collect()
}

/// Those of `paths` that the repository at `top` ignores.
fn ask<'a>(top: &Path, paths: impl Iterator<Item = &'a String>) -> HashSet<String> {
    let mut git = Command::new("git");
    git.current_dir(top).args(["check-ignore", "--stdin", "-z"]).env_remove("GIT_DIR");
    let input: String = paths.map(|path| format!("{path}\0")).collect();
    let Ok(answer) = process::run(&mut git, &input, Duration::from_secs(60)) else {
        return HashSet::new();
    };
    String::from_utf8_lossy(&answer.stdout).split('\0').map(str::to_owned).collect()
}
