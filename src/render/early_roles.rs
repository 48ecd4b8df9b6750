//! Applies the tenants' Roles and bindings before the releases.
//!
//! Argo CD's release registers the tenant namespaces. A controller that meets one that it cannot
//! yet read loses sight of every tenant's objects.

use super::file::RenderedFile;
use crate::fence::Tenancy;
use crate::kube::kinds::RBAC;
use crate::project::Templates;

/// Moves the Roles and bindings out of the access file, built-in or the project's, into a file of
/// their own. If a template has that file's name, they join it.
pub fn take<'a>(
    files: &mut Vec<RenderedFile<'a>>,
    templates: &'a Templates,
    tenancy: &Tenancy,
) -> Option<RenderedFile<'a>> {
    let access = files.iter_mut().find(|file| file.manifest.name == Templates::ACCESS)?;
    let roles: Vec<_> = access
        .objects
        .extract_if(.., |object| object.id.group() == RBAC && tenancy.has(&object.id.namespace))
        .collect();
    if roles.is_empty() {
        return None;
    }
    let manifest = &templates.early_roles;
    let namesakes = files.extract_if(.., |file| file.manifest.name == manifest.name);
    let objects = namesakes.flat_map(|file| file.objects).chain(roles).collect();
    Some(RenderedFile { manifest, objects })
}
