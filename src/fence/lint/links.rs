//! Argo CD refuses a repository with a symlink that leaves it, wherever the link is.

use std::path::{Component, Path};
use std::process::{Command, Stdio};

use crate::base::{Diagnostic, Diagnostics, files};

pub fn check(root: &Path, faults: &mut Diagnostics) {
    let entries = walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    // Skip a folder that cannot be listed: Git could not have committed anything from it.
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git").flatten() {
        let relative = files::from_root(root, entry.path());
        let folder = relative.parent().unwrap_or(&relative);
        if entry.path().read_link().is_ok_and(|target| leaves(folder, &target))
            && !is_ignored(root, &relative)
        {
            let error = Diagnostic::error(format!(
                "{} links out of the repository, which Argo CD refuses",
                entry.path().display()
            ));
            faults.push(error.hint("put the file itself here, or link by a relative path inside"));
        }
    }
}

/// By the link's text alone: a path that is absolute, or steps out and back in, leaves too.
fn leaves(folder: &Path, target: &Path) -> bool {
    let depth =
        target.components().try_fold(folder.components().count(), |depth, part| match part {
            Component::Normal(_) => Some(depth + 1),
            Component::CurDir => Some(depth),
            Component::ParentDir => depth.checked_sub(1),
            Component::RootDir | Component::Prefix(_) => None,
        });
    depth.is_none()
}

/// A working tree has links that are never pushed, such as those of a Python environment.
fn is_ignored(root: &Path, relative: &Path) -> bool {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--"])
        .arg(Path::new(".").join(relative))
        .current_dir(root)
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    root.join(".git").exists() && git.status().is_ok_and(|status| status.success())
}
