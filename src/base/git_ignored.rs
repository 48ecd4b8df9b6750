//! Asks Git which files it ignores. Such a file may be a secret, and a checkout in CI lacks it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::process;
use crate::base::real_path::real_path;

/// Those of `paths` that Git ignores. They need not exist.
pub fn among<'a>(paths: impl IntoIterator<Item = &'a Path>) -> HashSet<&'a Path> {
    // Git gives up at a path that leads through a symlink or into a submodule, so it is asked
    // about real paths, each in its own repository.
    let mut by_repository: BTreeMap<PathBuf, Vec<(String, &Path)>> = BTreeMap::new();
    let mut folders = Folders::default();
    for path in paths {
        let links = path.ancestors().filter(|step| step.is_symlink());
        let target = path.is_symlink().then(|| real_path(path));
        for step in links.chain([path]).chain(target.as_deref()) {
            if let Some((top, inner)) = folders.place_in_repository(step) {
                // The `./` keeps Git from reading a leading colon as pathspec magic.
                by_repository
                    .entry(top)
                    .or_default()
                    .push((format!("./{}", inner.display()), path));
            }
        }
    }
    let mut ignored = HashSet::new();
    for (top, files) in by_repository {
        let input: String = files.iter().map(|(inner, _)| format!("{inner}\0")).collect();
        let listed = ask(&top, &["check-ignore", "--stdin", "-z"], &input);
        ignored.extend(
            files.iter().filter(|(inner, _)| listed.contains(inner)).map(|(_, path)| *path),
        );
    }
    ignored
}

/// Whether `path` lies in a Git repository.
pub fn is_in_repository(path: &Path) -> bool {
    Folders::default().place_in_repository(path).is_some()
}

/// The files below `folder` that Git tracks, by their paths from there.
pub fn tracked_in(folder: &Path) -> HashSet<String> {
    match folder.is_dir() && is_in_repository(&folder.join("any")) {
        true => ask(folder, &["ls-files", "-z"], ""),
        false => HashSet::new(),
    }
}

/// For each folder that was asked about, the top of its repository and its real path from there.
#[derive(Default)]
struct Folders(HashMap<PathBuf, Option<(PathBuf, PathBuf)>>);

impl Folders {
    fn place_in_repository(&mut self, path: &Path) -> Option<(PathBuf, PathBuf)> {
        let parent = path.parent()?;
        let find = || {
            let real = real_path(parent);
            let top = real.ancestors().find(|folder| folder.join(".git").exists())?;
            Some((top.to_owned(), real.strip_prefix(top).ok()?.to_owned()))
        };
        let (top, folder) = self.0.entry(parent.to_owned()).or_insert_with(find).as_ref()?;
        Some((top.clone(), folder.join(path.file_name()?)))
    }
}

/// The paths that Git prints. There are none if it is not installed.
fn ask(folder: &Path, arguments: &[&str], input: &str) -> HashSet<String> {
    let mut git = Command::new("git");
    git.current_dir(folder).args(arguments).env_remove("GIT_DIR");
    let Ok(answer) = process::run(&mut git, input, Duration::from_secs(60)) else {
        return HashSet::new();
    };
    String::from_utf8_lossy(&answer.stdout).split_terminator('\0').map(str::to_owned).collect()
}
