//! The names of the things that reports speak of.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::kube::ObjectId;

/// One thing in a deployment. Its text is what users see, and what their id globs match.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ResourceId {
    /// `apiVersion/kind/namespace/name`.
    Object(ObjectId),
    /// `release/NAME`.
    Release(String),
    /// `input/TOKEN`: a token that is immutable or deferred.
    Input(String),
    /// `cluster_name`, `region` or `kube_version`: a fact about the cluster itself.
    Cluster(&'static str),
}

impl From<&ObjectId> for ResourceId {
    fn from(id: &ObjectId) -> Self {
        Self::Object(id.clone())
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Object(id) => id.fmt(f),
            Self::Release(name) => write!(f, "release/{name}"),
            Self::Input(token) => write!(f, "input/{token}"),
            Self::Cluster(field) => f.write_str(field),
        }
    }
}

impl Serialize for ResourceId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
