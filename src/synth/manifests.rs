//! Renders a region's manifest templates.

use std::collections::HashSet;
use std::sync::Arc;

use super::memo::Memo;
use super::{PlannedFile, Rendered, Synthesizer};
use crate::bundle::Skipped;
use crate::config::Region;
use crate::diagnostic::{Diagnostic, Diagnostics, Span, limits};
use crate::kube::{Object, secrets};
use crate::project::Manifest;
use crate::yaml::{self, Budget};

pub type Objects = Vec<Arc<Rendered>>;

/// Whether a file of this size fits. A larger one could not be read back, to check or diff it.
pub fn check_size(bytes: usize, span: &Span, faults: &mut Diagnostics) -> bool {
    let fits = bytes <= limits::OUTPUT_BYTES;
    if !fits {
        let most = limits::OUTPUT_BYTES / limits::MIB;
        faults.push(
            Diagnostic::over_limit(format!(
                "this renders past the limit of {most} MiB for one file"
            ))
            .at(span),
        );
    }
    fits
}

impl<'a> Synthesizer<'a> {
    /// The files to apply, and the objects of those that are switched off.
    pub(super) fn manifests(
        &self,
        region: &Region,
        skipped: &mut Vec<Skipped>,
        faults: &mut Diagnostics,
    ) -> (Vec<PlannedFile<'a>>, Objects) {
        let (mut files, mut switched_off) = (Vec::new(), Vec::new());
        let mut total = 0;
        for (manifest, memos) in self.project.templates.manifests.iter().zip(&self.objects) {
            let off = manifest.template.off_tokens(&region.scope.tokens);
            let is_off = !off.is_empty();
            let mut own = Diagnostics::default();
            let (objects, bytes) = self.manifest(manifest, memos, region, is_off, &mut own);
            if is_off
                && objects.is_empty()
                && !own.has_errors()
                && !manifest.template.has_invalid_token(&region.scope.tokens)
            {
                own.push(
                    Diagnostic::warning(format!(
                        "{} is off and then yields no object, so nothing of it is pruned",
                        manifest.name
                    ))
                    .at(&manifest.template.tokens[&off[0]])
                    .hint(
                        "keep the objects out of conditions and loops on off tokens, or list \
                         them in `helmsynth.removed`",
                    ),
                );
            }
            total += bytes;
            if total > limits::BUNDLE_BYTES && !own.is_over_limit() {
                let most = limits::BUNDLE_BYTES / limits::MIB;
                let error = format!("this renders past the limit of {most} MiB for one bundle");
                own.push(Diagnostic::over_limit(error).at(&manifest.span));
            }
            faults.extend(own);
            if faults.is_over_limit() {
                return Default::default();
            }
            if is_off {
                skipped.push(Skipped { template: manifest.name.clone(), off, reason: None });
                switched_off.extend(objects);
            } else {
                files.push(PlannedFile { manifest, objects });
            }
        }
        drop_defined_fallbacks(&mut files);
        // kubectl fails on a file with no objects.
        for file in files.extract_if(.., |file| file.objects.is_empty()) {
            let reason = match file.manifest.is_fallback {
                true => "the project's own manifests define its objects",
                false => "it has no objects",
            };
            skipped.push(Skipped {
                template: file.manifest.name.clone(),
                off: Vec::new(),
                reason: Some(reason.into()),
            });
        }
        (files, switched_off)
    }

    /// One template's objects, and the size of the file that they make.
    fn manifest(
        &self,
        manifest: &Manifest,
        memos: &[Memo<Objects>],
        region: &Region,
        is_off: bool,
        faults: &mut Diagnostics,
    ) -> (Objects, usize) {
        let (mut objects, mut bytes) = (Objects::new(), 0);
        let mut budget = Budget::default();
        for (piece, memo) in manifest.template.pieces.iter().zip(memos) {
            let rendered = memo.get(piece.key(&region.scope, is_off), faults, |faults| {
                let documents = piece.render(&region.scope, is_off, &mut budget, faults);
                let objects = Object::collect(&documents, faults);
                objects.iter().filter(|_| !is_off).for_each(|object| warn_of_traps(object, faults));
                objects.into_iter().map(|object| Rendered::new(object, &self.writer)).collect()
            });
            bytes += rendered.iter().map(|object| object.text.len() + "---\n".len()).sum::<usize>();
            objects.extend(rendered.iter().cloned());
            if faults.is_over_limit() || !check_size(bytes, &manifest.span, faults) {
                break;
            }
        }
        (objects, bytes)
    }
}

fn warn_of_traps(object: &Object, faults: &mut Diagnostics) {
    yaml::warn_of_boolean_keys(&object.node, faults);
    // A Secret has a guard of its own.
    if !object.id.is("", "Secret") {
        secrets::warn_of_urls(&object.node, faults);
    }
}

fn drop_defined_fallbacks(files: &mut [PlannedFile]) {
    let (fallbacks, others): (Vec<_>, Vec<_>) =
        files.iter_mut().partition(|file| file.manifest.is_fallback);
    for fallback in fallbacks {
        let namespaces = others
            .iter()
            .flat_map(|file| &file.objects)
            .filter(|object| object.id.is("", "Namespace"));
        let defined: HashSet<_> = namespaces.map(|object| object.id.identity()).collect();
        fallback.objects.retain(|object| !defined.contains(&object.id.identity()));
    }
}
