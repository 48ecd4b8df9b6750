//! Work that is done once for each key, however many threads ask for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A value for each key, made when it is first needed and then kept.
pub struct OnceMap<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for OnceMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> OnceMap<K, V> {
    /// The cell that holds the key's value, for a caller that fills it later.
    pub fn slot(&self, key: K) -> Arc<OnceLock<V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone()
    }

    /// The key's value, which `make` gives if this is the first time.
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V
    where
        V: Clone,
    {
        self.slot(key).get_or_init(make).clone()
    }
}
