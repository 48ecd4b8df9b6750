//! What each piece of a manifest template has rendered so far.

use std::sync::Arc;

use super::memo::Memo;
use super::off::SwitchedOff;
use crate::model::Manifest;
use crate::yaml::Budget;

/// What one piece of a manifest has given so far, while its file was on and while it was off.
#[derive(Default)]
pub struct PieceMemos {
    /// With how much it takes of its file's limits.
    pub on: Memo<(TemplateObjects, Budget)>,
    pub off: Memo<SwitchedOff>,
}

pub type TemplateObjects = Vec<Arc<Manifest>>;
