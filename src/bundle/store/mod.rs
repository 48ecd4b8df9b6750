//! Files on disk and in Git: reading them, and changing them all or not at all.
//!
//! What a bundle's files are called, and which of them are ours, is for `layout` to say.

pub mod base;
mod cat_file;
pub mod folder;
mod git;
mod lock;
pub mod survey;
pub mod transaction;
