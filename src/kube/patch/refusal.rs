//! The error for a patch that cannot be applied.

use crate::base::{Diagnostic, Span};

pub fn refusal(span: &Span, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at(span).hint(hint)
}
