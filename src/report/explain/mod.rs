//! `explain`: effective settings and tokens, and where each value came from.

mod overview;
mod trace;

pub use overview::Overview;
pub use trace::Subject;

use super::masker::Masker;
use crate::template::Token;

fn source(token: &Token) -> String {
    match token.span.is_known() {
        true => format!("{} ({})", token.span, token.origin),
        false => token.origin.to_string(),
    }
}
