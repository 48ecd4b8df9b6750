//! The objects that a deploy applies.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::base::Diagnostics;
use crate::kube::schema::{CustomKind, Ruling, Sender};
use crate::kube::{ByVersion, Object};
use crate::template;
use crate::yaml::Writer;

/// The objects of one step, in order.
#[derive(Clone)]
pub struct Manifests {
    pub origin: Origin,
    pub objects: Vec<Arc<Manifest>>,
}

/// Where the objects of a step come from. A layout names the step's file after it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// One of `helmsynth.templates`, by its base name less `.j2`.
    Template { stage: Stage, name: String },
    /// The `crds/` folder of a release's chart, under `crds: apply`.
    Crds { release: String },
    /// All that a release's chart renders, under `hydrate: true`.
    Hydrated { release: String },
    /// One of `helmsynth.manifests`.
    Group { name: String },
}

impl Origin {
    /// What messages call it.
    pub fn name(&self) -> &str {
        match self {
            Self::Template { name, .. } | Self::Group { name } => name,
            Self::Crds { release } | Self::Hydrated { release } => release,
        }
    }

    /// The release whose chart the objects come from.
    pub fn release(&self) -> Option<&str> {
        match self {
            Self::Template { .. } | Self::Group { .. } => None,
            Self::Crds { release } | Self::Hydrated { release } => Some(release),
        }
    }
}

/// "the template a.yaml", "the release `b`".
impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Template { name, .. } => write!(f, "the template {name}"),
            Self::Group { name } => write!(f, "the group `{name}`"),
            Self::Crds { release } | Self::Hydrated { release } => {
                write!(f, "the release `{release}`")
            }
        }
    }
}

/// An object, with what is worked out once for all the clusters that share it.
pub struct Manifest {
    object: Object,
    text: OnceLock<String>,
    /// The deferred tokens in it.
    pub deferred: Vec<String>,
    /// Set if it is a CRD.
    pub defines: Option<Arc<CustomKind>>,
    /// The faults that validation found, by Kubernetes version, with the CRD that it used.
    pub checked: ByVersion<(Option<Arc<CustomKind>>, Sender, Diagnostics)>,
    /// The CRD of its kind, and the verdict of that CRD's rules.
    pub ruled: OnceLock<(Arc<CustomKind>, Ruling)>,
    /// The same as it is written for Argo CD, kept for the other clusters with the same CRD.
    pub for_argocd: OnceLock<AdaptedManifest>,
    /// The same with the annotations that keep Argo CD from pruning it.
    pub spared: OnceLock<Arc<Manifest>>,
}

/// What delivery has made of a [`Manifest`].
#[derive(Clone)]
pub struct AdaptedManifest {
    /// The CRD whose defaults it was given.
    pub crd: Option<Arc<CustomKind>>,
    /// `None` if it needs no change.
    pub changed: Option<Arc<Manifest>>,
    /// Whether its text has the mark that makes Argo CD skip a whole file.
    pub has_skip_mark: bool,
}

impl Manifest {
    /// An object whose YAML text is made at once, since it goes into a bundle.
    pub fn written(object: Object, writer: &Writer) -> Arc<Self> {
        let manifest = Self::new(object);
        manifest.write_with(writer);
        manifest
    }

    /// An object whose YAML text is made only if someone asks for it.
    pub fn new(object: Object) -> Arc<Self> {
        Arc::new(Self {
            text: OnceLock::new(),
            deferred: template::tokens_in(&object.node).into_keys().collect(),
            defines: CustomKind::of(&object),
            checked: ByVersion::default(),
            ruled: OnceLock::new(),
            for_argocd: OnceLock::new(),
            spared: OnceLock::new(),
            object,
        })
    }

    /// The object as one YAML document. The text is cached, so the first caller's writer decides
    /// it.
    pub fn write_with(&self, writer: &Writer) -> &str {
        self.text.get_or_init(|| writer.document(&self.node))
    }

    pub fn text(&self) -> &str {
        self.write_with(&Writer::default())
    }
}

impl Deref for Manifest {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

/// Whether a manifest is applied before the releases or after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    PreHelm,
    PostHelm,
}

impl Stage {
    pub fn of(name: &str) -> Self {
        if name.starts_with("post-helm-") { Self::PostHelm } else { Self::PreHelm }
    }
}
