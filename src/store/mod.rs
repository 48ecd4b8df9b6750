//! Files on disk and in Git: reading them, and changing them all or not at all.
//!
//! What a bundle's files are called, and which of them are ours, is for `layout` to say.

mod base;
mod cat_file;
mod folder;
mod git;
mod lock;
mod survey;
mod transaction;

pub use base::{Base, Batch};
pub use folder::Folder;
pub use survey::{FileStatus, Survey};
pub use transaction::{Counts, refuse_obstacles, replace_file};
