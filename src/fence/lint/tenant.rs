//! Where a tenant's manifests come from: a checkout, or stdin.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::folder::FolderReader;
use super::{file, links};
use crate::base::{Diagnostic, Diagnostics, OnceMap, Source, files};
use crate::kube::Object;

type Read = (Arc<Vec<Object>>, Diagnostics);

/// A folder, and its [`FolderReader`] in a form that can be compared.
type FolderKey = (PathBuf, String, String, u64);

/// Where a tenant's manifests come from.
pub enum Tenant {
    /// Built manifests, the same for every cluster.
    Piped(Arc<Vec<Object>>),
    /// With each folder read once, however many clusters sync it.
    Checkout { root: PathBuf, folders: OnceMap<FolderKey, Read> },
}

impl Tenant {
    pub fn checkout(root: &Path) -> Result<Self, Diagnostics> {
        if !root.is_dir() {
            let error = Diagnostic::error(format!("{} is not a folder", root.display()));
            return Err(error.hint(
                "name the top of the tenant's checkout, or pipe manifests to `helmsynth lint -`",
            ).into());
        }
        let mut faults = Diagnostics::default();
        links::check(root, &mut faults);
        faults.or(Self::Checkout { root: root.to_owned(), folders: OnceMap::default() })
    }

    pub fn piped(source: &Arc<Source>) -> Result<Self, Diagnostics> {
        let mut faults = Diagnostics::default();
        let objects = file::built(source, &mut faults);
        // A build that failed earlier in the pipe must not pass for a clean repository.
        if objects.is_empty() && !faults.has_errors() {
            faults.push(
                Diagnostic::error("stdin holds no objects")
                    .hint("check that the command before the pipe works"),
            );
        }
        faults.or(Self::Piped(Arc::new(objects)))
    }

    /// The objects under `gitops.path`, or else what is wrong with that folder.
    pub(super) fn objects(
        &self,
        path: &str,
        reader: &FolderReader,
        faults: &mut Diagnostics,
    ) -> Result<Arc<Vec<Object>>, String> {
        let (root, folders) = match self {
            Self::Piped(objects) => return Ok(objects.clone()),
            Self::Checkout { root, folders } => (root, folders),
        };
        let folder: PathBuf =
            root.join(path).components().filter(|part| *part != Component::CurDir).collect();
        if !files::here_if_empty(&folder).is_dir() {
            let folder = folder.display();
            return Err(format!(
                "the folder {folder} does not exist: create it, or change `helm.argocd.gitops.path`"
            ));
        }
        if folder.is_symlink() && Path::new(path).file_name().is_some() {
            let folder = folder.display();
            return Err(format!(
                "{folder} is a symlink, in which Argo CD finds no files: make it a folder, or \
                 change `helm.argocd.gitops.path`"
            ));
        }
        let key = (
            folder.clone(),
            reader.application.to_owned(),
            reader.source.json(),
            reader.most_bytes,
        );
        let slot = folders.slot(key);
        let (objects, read_faults) = slot.get_or_init(|| {
            let mut found = Diagnostics::default();
            let objects = reader.read(&folder, &mut found);
            (Arc::new(found.take(objects).unwrap_or_default()), found)
        });
        faults.extend(read_faults);
        Ok(objects.clone())
    }
}
