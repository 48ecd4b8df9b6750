//! Looks keys up in large maps by an index, since a loop or an inputs file may ask for every one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::yaml::Node;

/// A map up to this size is searched.
const SMALL_MAP: usize = 200;

/// Building the index costs more than a few searches do.
const LOOKUPS_BEFORE_INDEX: usize = 8;

/// How many maps a thread remembers.
const CAPACITY: usize = 16;

struct Known {
    /// Keeps the map alive, so that no other map can get its address.
    map: Node,
    lookups: usize,
    positions: Option<HashMap<Arc<str>, usize>>,
}

thread_local! {
    /// The maps that were looked up lately, newest last. They outlast a render, because many
    /// renders read the same map.
    static KNOWN: RefCell<Vec<Known>> = const { RefCell::new(Vec::new()) };
}

/// The same as [`Node::get`].
pub fn get<'a>(map: &'a Node, key: &str) -> Option<&'a Node> {
    let entries = map.entries();
    if entries.len() <= SMALL_MAP {
        return map.get(key);
    }
    KNOWN.with_borrow_mut(|all| {
        let mut known =
            match all.iter().position(|indexed| std::ptr::eq(indexed.map.entries(), entries)) {
                Some(at) => all.remove(at),
                None => Known { map: map.clone(), lookups: 0, positions: None },
            };
        known.lookups += 1;
        let found = if known.lookups <= LOOKUPS_BEFORE_INDEX {
            map.get(key)
        } else {
            let index = || entries.iter().map(|entry| entry.key.clone()).zip(0..).collect();
            known.positions.get_or_insert_with(index).get(key).map(|at| &entries[*at].value)
        };
        if all.len() == CAPACITY {
            all.remove(0);
        }
        all.push(known);
        found
    })
}

/// The same as [`Node::at`].
pub fn at<'a>(map: &'a Node, path: &str) -> Option<&'a Node> {
    path.split('.').try_fold(map, get)
}
