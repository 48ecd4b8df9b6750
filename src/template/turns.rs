//! What one run of a switched-off template has met, and which way it goes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// An `if` or `for`: its template's name, and an offset in it.
pub type Fork = (String, u32);

/// The way that one run takes through the forks that depend on an off token.
#[derive(Clone, Default)]
pub struct Turns {
    /// The forks at which it goes the other way than an empty value would.
    pub flipped: BTreeSet<Fork>,
    /// All that it has come to, each with the flipped ones that it was inside there. A fork in a
    /// macro may matter only in one of the places that call it.
    pub met: BTreeSet<(Fork, BTreeSet<Fork>)>,
    /// Whether it has assigned an unknown value.
    pub assigned: bool,
    /// The ends of the statements whose branches it is inside, each with the forks that led there.
    pub inside: BTreeMap<Fork, Vec<Fork>>,
    /// How often an off token has had a say in what is printed.
    pub influences: u64,
    /// Whether the expression that is running has read something unreadable.
    pub misread: bool,
}

impl Turns {
    /// Notes a fork of the statement that ends at `end`, and tells whether it is flipped.
    pub fn enter(&mut self, fork: Fork, end: Fork) -> bool {
        let open = self.inside.values().flatten().filter(|fork| self.flipped.contains(fork));
        self.met.insert((fork.clone(), open.cloned().collect()));
        self.inside.entry(end).or_default().push(fork.clone());
        self.flipped.contains(&fork)
    }

    /// A statement in a macro can run inside itself, and then only the inner one ends.
    pub fn leave(&mut self, end: &Fork) {
        let Some(forks) = self.inside.get_mut(end) else { return };
        match forks.iter().rposition(|fork| *fork == forks[0]) {
            Some(inner @ 1..) => forks.truncate(inner),
            _ => _ = self.inside.remove(end),
        }
    }
}

thread_local! {
    static TURNS: RefCell<Option<Turns>> = const { RefCell::new(None) };
}

/// Runs `render` with the forks in `flipped` going the other way.
pub fn taking<T>(flipped: BTreeSet<Fork>, render: impl FnOnce() -> T) -> (T, Turns) {
    TURNS.set(Some(Turns { flipped, ..Turns::default() }));
    (render(), TURNS.take().unwrap_or_default())
}

pub fn with_turns<T>(work: impl FnOnce(&mut Turns) -> T) -> T {
    TURNS.with_borrow_mut(|turns| work(turns.get_or_insert_default()))
}

/// Whether this thread is running a template that is off.
pub fn is_running() -> bool {
    TURNS.with_borrow(Option::is_some)
}
