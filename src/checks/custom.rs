//! Applies the rules of CRDs that go beyond shape, and keeps count of those that had no verdict.

use std::sync::Arc;

use super::context::CheckContext;
use crate::kube::schema::{Doubt, Ruling, StandIns};
use crate::kube::{Kinds, ValueDisplay, schema};
use crate::model::{Manifest, Release};

/// The verdict of the CRD's rules on `object`. `release` is set for a chart's object. The verdict
/// is cached on the object, for other clusters with the same CRD.
pub fn ruling(
    object: &Manifest,
    release: Option<&Release>,
    kinds: &Kinds,
    values: ValueDisplay,
) -> Ruling {
    let Some(crd) = kinds.crd(&object.id).filter(|_| !schema::is_built_in(object)) else {
        return Ruling::default();
    };
    let contents = release.and_then(|release| release.contents.as_ref());
    let none = StandIns::default();
    let judge =
        || crd.ruling(object, contents.map_or(&none, |contents| &contents.stand_ins), values);
    let (under, known) = object.ruled.get_or_init(|| (crd.clone(), judge()));
    if Arc::ptr_eq(under, crd) { known.clone() } else { judge() }
}

/// The objects for which a rule of their CRD could not be evaluated. Each comes with the path of
/// the field that the rule is about, and the reason.
pub fn undecided<'a>(
    context: &'a CheckContext,
) -> impl Iterator<Item = (&'a Arc<Manifest>, String, Doubt)> {
    let deployment = context.deployment;
    let ours = deployment.objects().map(|object| (object, None));
    let theirs =
        deployment.chart_objects().map(|(release, object)| (&object.manifest, Some(release)));
    ours.chain(theirs).filter(|(object, _)| !context.is_exempt(object)).filter_map(
        |(object, release)| {
            let (path, doubt) =
                ruling(object, release, &deployment.kinds, ValueDisplay::Hidden).doubt?;
            Some((object, path, doubt))
        },
    )
}
