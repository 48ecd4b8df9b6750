//! `explain`: effective settings and tokens, and where each value came from.

mod overview;
mod path;
mod subject;
mod trace;

pub use overview::Overview;
pub use subject::Subject;
pub use trace::Trace;

use super::masker::Masker;
use crate::template::Token;

fn source(token: &Token) -> String {
    match token.span.is_known() {
        true => format!("{} ({})", token.span, token.origin),
        false => token.origin.to_string(),
    }
}
