//! The files of one bundle, in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::text::FileContent;

/// The files of one cluster's folder.
#[derive(Clone)]
pub struct Bundle {
    /// The folder's name.
    pub name: Arc<str>,
    /// By path inside the folder.
    pub files: BTreeMap<String, FileContent>,
}
