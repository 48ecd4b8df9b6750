//! Reads bundles from disk and from Git, and changes a folder of them all or not at all.

pub mod base;
mod cat_file;
pub mod folder;
mod git;
mod lock;
pub mod survey;
pub mod transaction;
