//! Tracks one run of a switched-off template: the branches that it meets, and which of them it
//! takes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// An `if` or `for`: its template's name, and an offset in it.
pub type Fork = (String, u32);

/// The choices that one run makes at the forks that depend on an off token.
#[derive(Clone, Default)]
pub struct Turns {
    /// The forks at which this run does the opposite of what an empty value would.
    pub flipped: BTreeSet<Fork>,
    /// Every fork that the run has reached, each with the flipped forks around it. A fork in a
    /// macro may matter for only one of the macro's callers.
    pub met: BTreeSet<(Fork, BTreeSet<Fork>)>,
    /// Whether it has assigned an unknown value.
    pub assigned: bool,
    /// The ends of the statements whose branches it is inside, each with the forks that led there.
    pub inside: BTreeMap<Fork, Vec<Fork>>,
    /// How many times an off token has influenced the output.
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
