//! A cache of what is compiled from a text.

use std::sync::LazyLock;

use crate::base::OnceMap;

/// A cache from source text to its compiled form. CRDs repeat their rules in every version.
pub type CompiledByText<T> = LazyLock<OnceMap<String, Option<T>>>;
