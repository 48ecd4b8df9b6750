//! The list of checks. Each is a function in a file of its own.

use super::context::CheckContext;
use super::{
    chart_removals, deferred, disabled_crds, objects, order, owners, pod_security, policies,
    removed, schemas, values, wiring,
};
use crate::base::Diagnostics;

/// A check reads the context, and reports what it finds.
type Check = fn(&CheckContext, &mut Diagnostics);

/// The checks of a deployment that is fresh from its project, in the order of their messages.
const ON_RENDER: &[Check] = &[
    values::check,
    objects::check,
    owners::check,
    chart_removals::check,
    disabled_crds::check,
    order::check,
    pod_security::check,
    removed::check,
    schemas::check,
    wiring::check,
    policies::check,
];

/// The checks that run again in `finalize`, once the deferred tokens have values.
const ON_FINALIZE: &[Check] =
    &[deferred::check, schemas::check, pod_security::check, policies::check];

pub fn run(context: &CheckContext, faults: &mut Diagnostics) {
    let checks = if context.finalizing.is_some() { ON_FINALIZE } else { ON_RENDER };
    checks.iter().for_each(|check| check(context, faults));
}
