//! The bundles to compare against: those in a folder, or in a Git revision.

use std::path::Path;
use std::sync::Arc;

use super::git::{Checkout, Revision};
use super::{Folder, INDEX, Index, Stored};
use crate::diagnostic::Diagnostic;
use crate::kube::names;
use crate::project::files;

pub enum Base {
    Folder(Arc<Folder>),
    Git(Revision),
}

/// Some regions of a base, ready to be read in parallel.
pub enum Batch {
    Folder(Arc<Folder>),
    Git(Checkout),
}

impl Base {
    pub fn folder(path: &Path) -> Result<Self, Diagnostic> {
        Ok(Self::Folder(Arc::new(Folder::open(path)?)))
    }

    /// A folder that the user names. One level off, it would read as empty and hide every deletion.
    pub fn named_folder(path: &Path) -> Result<Self, Diagnostic> {
        let base = Self::folder(path)?;
        let has_bundles = |base: &Self| base.regions(|_| false).is_ok_and(|all| !all.is_empty());
        if has_bundles(&base) {
            return Ok(base);
        }
        let mut near: Vec<_> = files::list(path)?.iter().map(|entry| entry.path()).collect();
        near.retain(|child| child.is_dir());
        near.sort();
        if path.join(INDEX).is_file() {
            near.push(path.join(".."));
        }
        match near.iter().find(|near| Self::folder(near).is_ok_and(|base| has_bundles(&base))) {
            Some(meant) => {
                Err(Diagnostic::error(format!("{} is not a folder of bundles", path.display()))
                    .hint(format!("did you mean `--base {}`?", meant.display())))
            }
            None => Ok(base),
        }
    }

    pub fn revision(revision: &str, out: &Path) -> Result<Self, Diagnostic> {
        Revision::open(revision, out).map(Self::Git)
    }

    /// The folders that may hold a region's bundle, less those that `skip` takes.
    pub fn regions(&self, skip: impl Fn(&str) -> bool) -> Result<Vec<String>, Diagnostic> {
        match self {
            Self::Folder(folder) => folder.regions(skip),
            Self::Git(revision) => Ok(revision
                .folders()
                .filter(|name| !skip(name) && names::is_dns_label(name))
                .map(str::to_owned)
                .collect()),
        }
    }

    pub fn open(&mut self, regions: &[&str]) -> Result<Batch, Diagnostic> {
        match self {
            Self::Folder(folder) => Ok(Batch::Folder(folder.clone())),
            Self::Git(revision) => revision.checkout(regions).map(Batch::Git),
        }
    }
}

impl Batch {
    /// Whether the folder `region` has a `bundle.json` that is not another tool's.
    pub fn has_index(&self, region: &str) -> bool {
        match self {
            Self::Folder(folder) => folder.path.join(region).join(INDEX).is_file(),
            Self::Git(checkout) => checkout
                .file(region, INDEX)
                .is_some_and(|bytes| Index::resembles(&String::from_utf8_lossy(&bytes))),
        }
    }

    pub fn read(&self, region: &str) -> Result<Option<Stored>, Diagnostic> {
        match self {
            Self::Folder(folder) => folder.read(region),
            Self::Git(checkout) => Stored::load(format!("{}/{region}", checkout.name), |path| {
                Ok(checkout.file(region, path))
            }),
        }
    }
}
