//! The tree, reading and writing: the only home of scalar rules.

mod field;
pub mod hole;
pub mod json;
mod node;
mod read;
mod scalar;
mod write;

pub use field::{Field, is_comment};
pub use hole::{Hole, Part};
pub use node::{Budget, Entry, Node, Value};
pub use read::{read, read_marked, read_template};
pub use scalar::warn_of_boolean_keys;
pub use write::Writer;
