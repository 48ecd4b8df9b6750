//! Something that is worked out once for each version of Kubernetes that a fleet runs.

use std::sync::OnceLock;

use super::KubeVersion;

/// A value for each version, in a linked list, since a fleet has few versions.
pub struct ByVersion<T>(OnceLock<Box<Link<T>>>);

struct Link<T> {
    version: KubeVersion,
    value: T,
    rest: ByVersion<T>,
}

impl<T> ByVersion<T> {
    pub fn has(&self, version: KubeVersion) -> bool {
        self.0.get().is_some_and(|link| link.version == version || link.rest.has(version))
    }

    /// The value for `version`, which `make` gives if this is the first time.
    pub fn under(&self, version: KubeVersion, make: impl Fn() -> T) -> &T {
        let link =
            self.0.get_or_init(|| Box::new(Link { version, value: make(), rest: Self::default() }));
        if link.version == version { &link.value } else { link.rest.under(version, make) }
    }
}

impl<T> Default for ByVersion<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}
