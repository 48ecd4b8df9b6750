//! The threads that do the work.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::base::limits::MIB;

/// More than the deepest input within the limits needs.
const STACK_BYTES: usize = 32 * MIB;

/// The address space to count on for a thread: its stack, its heap and the largest input.
const THREAD_BYTES: usize = 512 * MIB;

/// A thread for each core, or as many as `ulimit -v` has room for.
pub fn pool() -> Result<ThreadPool, ThreadPoolBuildError> {
    let count = address_space().map(|bytes| wanted().min(bytes / THREAD_BYTES).max(1));
    // Zero leaves the choice to rayon.
    ThreadPoolBuilder::new().stack_size(STACK_BYTES).num_threads(count.unwrap_or(0)).build()
}

/// What rayon would choose.
fn wanted() -> usize {
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    asked.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
}

/// The cap on this process's address space, if there is one and Linux tells of it.
fn address_space() -> Option<usize> {
    let table = std::fs::read_to_string("/proc/self/limits").ok()?;
    table.split_once("Max address space")?.1.split_whitespace().next()?.parse().ok()
}

/// Exactly `count` threads, for work that mostly waits.
#[cfg(feature = "cluster")]
pub fn pool_of(count: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new().stack_size(STACK_BYTES).num_threads(count).build()
}
