//! Remembers the files whose text can reach a bundle, to tell which of them Git ignores.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::git_ignored;

/// The files that a run has read so far. Templates add to them as they call `file`.
#[derive(Default)]
pub struct InputFiles(Mutex<Paths>);

#[derive(Default)]
struct Paths {
    /// Those that Git has not been asked about. One question covers many files.
    new: Vec<PathBuf>,
    ignored: BTreeSet<PathBuf>,
}

impl InputFiles {
    pub fn add(&self, path: &Path) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).new.push(path.to_owned());
    }

    /// Those that Git ignores, in order.
    pub fn ignored(&self) -> Vec<PathBuf> {
        let mut paths = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let new = std::mem::take(&mut paths.new);
        let ignored = git_ignored::among(new.iter().map(PathBuf::as_path));
        paths.ignored.extend(ignored.into_iter().map(Path::to_owned));
        paths.ignored.iter().cloned().collect()
    }
}
