//! A rendered manifest template, before it becomes a step.

use std::collections::HashSet;
use std::sync::Arc;

use crate::kube::Object;
use crate::model::{Manifest, Manifests, Skipped};
use crate::project::{Group, ManifestTemplate};

/// What one template gave for one cluster.
pub struct RenderedFile<'a> {
    pub manifest: &'a ManifestTemplate,
    pub objects: Vec<Arc<Manifest>>,
}

/// `namespace` is its group's, if it has one.
pub fn in_namespace(object: Object, namespace: Option<&str>) -> Object {
    match namespace {
        Some(namespace) => object.defaulted_to(namespace),
        None => object,
    }
}

/// Takes out the files that have no object, on which kubectl would fail.
pub fn skip_empty(files: &mut Vec<RenderedFile>, skipped: &mut Vec<Skipped>) {
    for file in files.extract_if(.., |file| file.objects.is_empty()) {
        let reason = match file.manifest.is_fallback {
            true => "the project's own manifests define its objects",
            false => "it has no objects",
        };
        let template = file.manifest.name.clone();
        skipped.push(Skipped { template, off: Vec::new(), reason: Some(reason.into()) });
    }
}

/// Drops each built-in tenant Namespace that another file, or one of the `groups`, defines.
pub fn drop_defined_fallbacks(files: &mut [RenderedFile], groups: &[(&Group, Manifests)]) {
    let (fallbacks, others): (Vec<_>, Vec<_>) =
        files.iter_mut().partition(|file| file.manifest.is_fallback);
    for fallback in fallbacks {
        let namespaces = others
            .iter()
            .flat_map(|file| &file.objects)
            .chain(groups.iter().flat_map(|(_, manifests)| &manifests.objects))
            .filter(|object| object.id.is("", "Namespace"));
        let defined: HashSet<_> = namespaces.map(|object| &object.id.name).collect();
        fallback.objects.retain(|object| !defined.contains(&object.id.name));
    }
}
