//! Lets regions that fill a piece of a template alike share the work, and the result.

use std::sync::{Arc, PoisonError, RwLock};

use crate::diagnostic::Diagnostics;
use crate::template::Template;

/// Enough for the variants that overrides make. A piece that differs in every region soon fills
/// the memo, and is then rendered without being kept.
const CAPACITY: usize = 16;

struct Remembered<T> {
    key: Vec<u8>,
    value: Arc<T>,
    faults: Diagnostics,
}

pub struct Memo<T>(RwLock<Vec<Remembered<T>>>);

impl<T> Memo<T> {
    pub fn new() -> Self {
        Self(RwLock::default())
    }

    pub fn for_pieces(template: &Template) -> Vec<Self> {
        template.pieces.iter().map(|_| Self::new()).collect()
    }

    /// What `render` gives, or gave for the same `key`. Without a key nothing is shared.
    pub fn get(
        &self,
        key: Option<Vec<u8>>,
        faults: &mut Diagnostics,
        render: impl FnOnce(&mut Diagnostics) -> T,
    ) -> Arc<T> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = known.iter().find(|known| Some(&known.key) == key.as_ref()) {
            faults.extend(&found.faults);
            return found.value.clone();
        }
        let has_room = known.len() < CAPACITY;
        drop(known);
        let mut own = Diagnostics::default();
        let value = Arc::new(render(&mut own));
        faults.extend(&own);
        if let Some(key) = key.filter(|_| has_room) {
            let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
            known.push(Remembered { key, value: value.clone(), faults: own });
        }
        value
    }
}
