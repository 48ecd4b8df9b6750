//! Checks the values that `finalize` has put in the place of deferred tokens.

use super::context::{CheckContext, Finalizing};
use super::{embedded, unresolved, values};
use crate::base::Diagnostics;

/// Refuses a deferred value that would be lost, would break an embedded file, or is still a
/// reference such as `ref+vault://…`.
pub fn check(context: &CheckContext, faults: &mut Diagnostics) {
    let Some(Finalizing { committed, tokens }) = context.finalizing else { return };
    let filled = context.deployment;
    let is_map = |token: &str| Some(tokens.state(token)?.value()?.is_map());
    for release in committed.releases() {
        values::refuse_lost_maps(&release.values.layers, &is_map, faults);
    }
    embedded::check_filled([committed, filled], faults);
    for (before, object) in committed.objects().zip(filled.objects()) {
        if !before.deferred.is_empty() {
            faults.about(&object.id, |faults| unresolved::check_object(object, faults));
        }
    }
    filled.releases().for_each(|release| values::check_filled(release, faults));
}
