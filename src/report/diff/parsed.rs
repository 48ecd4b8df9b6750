//! Parses each distinct file of the base once.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use crate::bundle::{self, Stored};
use crate::diagnostic::Result;
use crate::kube::Object;

/// The base's files that have been parsed, by content, since most are the same in many regions.
#[derive(Default)]
pub struct Parsed(Mutex<HashMap<Content, Arc<Vec<Object>>>>);

/// A file's bytes, and the tokens that are holes in them.
type Content = (Arc<[u8]>, BTreeSet<String>);

impl Parsed {
    /// The objects in the files of the steps that `pick` takes.
    pub(super) fn objects(
        &self,
        base: &Stored,
        pick: impl Fn(&bundle::Action) -> bool,
    ) -> Result<Vec<Arc<Vec<Object>>>> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let paths = base
            .index
            .steps
            .iter()
            .filter(|step| pick(&step.action))
            .filter_map(|step| step.action.file());
        let parse = |path: &str| {
            let content =
                (base.bytes(path).cloned().unwrap_or_default(), base.index.deferred.clone());
            if let Some(objects) = known().get(&content) {
                return Ok(objects.clone());
            }
            let objects = Arc::new(base.objects(path)?);
            known().insert(content, objects.clone());
            Ok(objects)
        };
        paths.map(parse).collect()
    }
}
