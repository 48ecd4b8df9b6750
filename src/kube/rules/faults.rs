//! Collects what the value rules find in one object.

use std::cell::RefCell;

use crate::base::Diagnostics;
use crate::kube::object::Object;
use crate::kube::value_display::ValueDisplay;
use crate::yaml::Node;

/// The object that is being checked, and what has been found in it.
pub struct RuleFaults<'a> {
    pub object: &'a Object,
    /// The cluster runs Kubernetes 1.`minor`.
    pub minor: u32,
    pub(super) values: ValueDisplay<'a>,
    pub(super) faults: RefCell<Diagnostics>,
}

impl<'a> RuleFaults<'a> {
    pub fn new(object: &'a Object, values: ValueDisplay<'a>, minor: u32) -> Self {
        Self { object, minor, values, faults: RefCell::default() }
    }

    pub fn into_faults(self) -> Diagnostics {
        self.faults.into_inner()
    }

    pub(super) fn may_quote(&self, node: &Node) -> bool {
        match self.values {
            ValueDisplay::ShownUnless(is_secret) => {
                !self.object.id.is("", "Secret") && !is_secret(self.object, node)
            }
            ValueDisplay::Hidden => false,
        }
    }
}
