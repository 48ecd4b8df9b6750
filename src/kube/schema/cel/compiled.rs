//! A cache of what is compiled from a text.

use std::sync::LazyLock;

use crate::base::OnceMap;

/// What has been compiled in this run, by its text. CRDs repeat their rules in every version.
pub type CompiledByText<T> = LazyLock<OnceMap<String, Option<T>>>;
