//! A deployment as files, and back. Every path and file format of the output is defined here, and
//! nothing here touches the disk.

pub mod argocd;
mod helmfile;
mod index;
mod ownership;
mod paths;
mod read;
mod text;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use index::Index;
pub use ownership::{Ownership, is_generated};
pub use paths::{
    ARGOCD_ROOT, INDEX, PRUNE, is_bundle_folder, is_bundle_path, may_be_large, path_of, values_path,
};
pub use read::BundleReader;
pub use text::{FileContent, Texts};
pub use write::{bundle, finalized_bundle};

/// The files of one cluster's folder.
#[derive(Clone)]
pub struct Bundle {
    /// The folder's name.
    pub name: Arc<str>,
    /// By path inside the folder.
    pub files: BTreeMap<String, FileContent>,
}
