//! What a diagnostic needs in order to be printed without secrets.

use std::ops::Range;
use std::sync::Arc;

use super::source::Source;

/// Masks the secrets in a diagnostic's text. Printing a diagnostic requires a censor.
pub trait Censor {
    fn message(&self, text: &str) -> String;

    /// The masked line at `extent` of `source`. Each of `offsets` is moved to where its byte ends
    /// up.
    fn excerpt(&self, source: &Arc<Source>, extent: Range<usize>, offsets: &mut [usize]) -> String;
}
