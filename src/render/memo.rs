//! Lets clusters in which a render reads the same share the work, and the result.

use std::sync::{Arc, PoisonError, RwLock};

use crate::base::Diagnostics;
use crate::template::{Reads, Scope, ScopeReader};

/// The most results to keep: enough for the variants that overrides make. A render that differs in
/// every cluster fills the memo, and is then no longer kept.
const CAPACITY: usize = 16;

/// How many results are kept right away. Later ones are kept only once a second cluster asks for
/// them, since one may be megabytes of CRDs.
const KEPT_AT_ONCE: usize = 2;

struct MemoEntry<T> {
    key: Vec<u8>,
    reads: Reads,
    result: Option<(Arc<T>, Diagnostics)>,
}

/// The results of one render in the clusters so far.
pub struct Memo<T>(RwLock<Vec<MemoEntry<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T> Memo<T> {
    /// The result of `render`, reused if an earlier cluster had the same values for all that it
    /// read. `key` holds whatever else the result depends on.
    pub fn get(
        &self,
        scope: &Scope,
        key: &[u8],
        faults: &mut Diagnostics,
        render: impl FnOnce(&ScopeReader, &mut Diagnostics) -> T,
    ) -> Arc<T> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let found = known.iter().position(|known| known.key == key && known.reads.hold_in(scope));
        if let Some((value, remembered_faults)) = found.and_then(|at| known[at].result.as_ref()) {
            faults.extend(remembered_faults);
            return value.clone();
        }
        let has_room = known.len() < CAPACITY;
        drop(known);
        let (reader, mut render_faults) = (ScopeReader::new(scope), Diagnostics::default());
        let value = Arc::new(render(&reader, &mut render_faults));
        faults.extend(&render_faults);
        let writable = || self.0.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(at) = found {
            writable()[at].result.get_or_insert((value.clone(), render_faults));
        } else if has_room {
            let (key, reads) = (key.to_vec(), std::mem::take(&mut *reader.reads()));
            let mut known = writable();
            let result = (known.len() < KEPT_AT_ONCE).then(|| (value.clone(), render_faults));
            known.push(MemoEntry { key, reads, result });
        }
        value
    }
}
