//! What a diagnostic needs in order to be printed without secrets.

use std::ops::Range;
use std::sync::Arc;

use super::source::Source;

/// Masks the secrets in what a diagnostic shows. None can be printed without one.
pub trait Censor {
    fn message(&self, text: &str) -> String;

    /// The line at `extent` of `source`. `offsets` into the line follow their bytes.
    fn excerpt(&self, source: &Arc<Source>, extent: Range<usize>, offsets: &mut [usize]) -> String;
}
