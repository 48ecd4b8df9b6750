//! `show`: a deployment's objects, masked.

use std::sync::Arc;

use serde::Serialize;

use super::{ClusterNames, group};
use crate::deployment::{Manifest, Step, Cluster};
use crate::diagnostic::words;
use crate::layout;
use crate::redact::{Redacted, Secrecy};
use crate::synth::Rendered;
use crate::yaml::{Node, Writer};

/// One cluster's objects, in the order in which they reach it.
#[derive(Serialize)]
pub struct ShownObjects {
    #[serde(skip)]
    pub cluster: Arc<Cluster>,
    objects: Vec<Redacted<Node>>,
    /// For each object, the file that it comes from.
    #[serde(skip)]
    sources: Vec<String>,
}

impl ShownObjects {
    /// With a `release`, only those of its chart.
    pub fn of(rendered: &Rendered, release: Option<&str>) -> Self {
        let mut shown = Self {
            cluster: rendered.config.cluster.clone(),
            objects: Vec::new(),
            sources: Vec::new(),
        };
        let mut add = |object: &Manifest, source: String| {
            shown.objects.push(rendered.secrets().value(Secrecy::Public, &object.node));
            shown.sources.push(source);
        };
        for step in &rendered.deployment.steps {
            match step {
                Step::Apply(own) if release.is_none() || own.origin.release() == release => {
                    own.objects.iter().for_each(|object| add(object, layout::path_of(&own.origin)));
                }
                Step::Helm(own) if release.is_none_or(|name| own.name == name) => {
                    own.objects().iter().for_each(|object| {
                        add(&object.steady, format!("{}: {}", own.id(), object.file))
                    });
                }
                _ => {}
            }
        }
        shown
    }

    /// Clusters that get the same are printed once.
    pub fn yaml(all: &[Self]) -> String {
        let names = ClusterNames::new(all.iter().map(|own| &own.cluster));
        let documents = |own: &Self| {
            let document = |(object, source): (&Redacted<Node>, &String)| {
                format!(
                    "---\n# {}\n{}",
                    words::printable(source),
                    Writer::default().document(object)
                )
            };
            own.objects.iter().zip(&own.sources).map(document).collect::<String>()
        };
        let groups = group(all.iter().map(|own| (documents(own), own.cluster.name.clone())));
        let part = |(documents, clusters): (String, Vec<Arc<str>>)| {
            let remark = if documents.is_empty() { ": no objects" } else { "" };
            format!("# In {}{remark}\n{documents}", names.name(&clusters))
        };
        groups.into_iter().map(part).collect()
    }
}
