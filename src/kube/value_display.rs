//! Whether the messages about an object may quote its values.

use super::object::Object;
use crate::yaml::Node;

/// Whether messages may quote values. After `finalize` any of them could be a deferred one.
#[derive(Clone, Copy)]
pub enum ValueDisplay<'a> {
    /// All but the parts of an object that this calls secret.
    ShownUnless(&'a (dyn Fn(&Object, &Node) -> bool + Sync)),
    Hidden,
}
