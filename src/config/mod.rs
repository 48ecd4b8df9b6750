//! What a project's config says: its layers, clusters, settings, chart catalog and tokens.
//!
//! [`Context`] merges the files and flags, and [`Fleet`] lists the clusters with the layers that each
//! adds. A [`Definition`] turns one stack of layers into a [`Profile`], and that into the
//! [`ClusterConfig`] of each cluster. Nothing here opens a file or renders a template.

mod assignment;
mod blanks;
mod built_in;
mod catalog;
mod chart_address;
mod constraint;
mod context;
pub mod file;
mod fleet;
mod groups;
mod hydration;
mod inputs;
mod keys;
mod listing;
mod name_index;
mod path_pattern;
mod picker;
mod pins;
mod profile;
mod registries;
mod releases;
mod resolve;
mod selector;
mod settings;
mod stack;
mod cluster;
mod cluster_config;
mod toggles;
mod unread;
pub mod version;

pub use blanks::value_taken_for_comment;
pub use built_in::BuiltIns;
pub use catalog::{Catalog, Chart, ValuesLayer, timeout_seconds};
pub use context::Context;
pub use fleet::{Fleet, Selection};
pub use groups::{Group, read as read_groups};
pub use hydration::{Hooks, Hydration, Patch};
pub use inputs::Inputs;
pub use keys::own_names;
pub use path_pattern::PathPattern;
pub use pins::{warn_of_redundant_pins, warn_of_shadowed_versions};
pub use profile::{Definition, Profile, faults_without_files};
pub use registries::Registries;
pub use releases::ReleaseConfig;
pub use settings::{Allowed, IgnoreRule, PathSettings, Removal, Settings};
pub use cluster::{Labels, Cluster};
pub use cluster_config::ClusterConfig;
pub use unread::check_unread_keys;
