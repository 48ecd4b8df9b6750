//! The config, its layers, the catalog and the inputs.

pub mod clusters;
pub mod context;
pub mod errors;
pub mod inputs;
pub mod limits;
pub mod ordinary_files;
pub mod releases;
pub mod saved_files;
pub mod schema;
pub mod values_files;
pub mod warnings;
