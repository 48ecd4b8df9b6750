//! Keeps a path that a project's file names inside the project.

use std::path::{Component, Path, PathBuf};

use super::diagnostic::Diagnostic;
use super::files;

/// `relative` joined to `root`, unless it is absolute, or `..` or a symlink leads out of `root` at
/// any step. What it names need not exist. The error has no place: that is the caller's to give.
pub fn resolve(root: &Path, relative: impl AsRef<Path>) -> Result<PathBuf, Diagnostic> {
    let relative = relative.as_ref();
    let leaves = |how: &str| {
        Diagnostic::error(format!("{} leaves the project: {how}", relative.display()))
            .hint("keep the file in or below the config's folder, and name it from there")
    };
    let real_root = files::here_if_empty(root)
        .canonicalize()
        .map_err(|error| Diagnostic::io("read", root, &error))?;
    let mut real = real_root.clone();
    for part in relative.components() {
        match part {
            Component::Prefix(_) | Component::RootDir => return Err(leaves("it is absolute")),
            Component::CurDir => {}
            // Refuse this even if the path leads back in: it would then depend on the checkout's
            // name.
            Component::ParentDir if real == real_root => {
                return Err(leaves("`..` leads out of the config's folder"));
            }
            Component::ParentDir => _ = real.pop(),
            Component::Normal(name) => {
                real.push(name);
                real = real.canonicalize().unwrap_or(real);
                if !real.starts_with(&real_root) {
                    return Err(leaves(&format!("{} is a symlink that leads out", name.display())));
                }
            }
        }
    }
    Ok(root.join(relative))
}
