//! Bundles on disk: writing them, finalizing them, and reading released ones.

pub mod concurrency;
pub mod failed_writes;
pub mod finalize;
pub mod helmfile;
pub mod output_folder;
pub mod released;
