//! Builds schemas ahead of their use, on a thread that would be idle.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::config::Cluster;
use crate::kube::schema;
use crate::project::Project;

/// Runs `work`, which is that on the first cluster and keeps only one thread busy. Until it ends,
/// another builds the schemas that `cluster` is likely to need. That changes no result: a schema is
/// built only once, by whoever asks first.
pub fn built_beside<T: Send>(
    project: &Project,
    cluster: &Cluster,
    work: impl FnOnce() -> T + Send,
) -> T {
    let is_done = AtomicBool::new(false);
    let work = || {
        let result = work();
        is_done.store(true, Ordering::Relaxed);
        result
    };
    let goes_on = || !is_done.load(Ordering::Relaxed);
    let build = || {
        // These first, since two threads cannot share the work on a large one.
        project.crds.all().take_while(|_| goes_on()).for_each(|crd| crd.prepare());
        let templates = project.templates.manifests.iter();
        for document in
            templates.flat_map(|own| own.template.plain_documents()).take_while(|_| goes_on())
        {
            if let Some((api_version, kind)) =
                document.str_at("apiVersion").zip(document.str_at("kind"))
            {
                schema::prepare(api_version, kind, cluster.version());
            }
        }
    };
    rayon::join(work, build).0
}
