//! How `explain` shows a token.

use crate::redact::{Redacted, Secrecy, Secrets};
use crate::render::Rendered;
use crate::template::{Token, TokenSource};
use crate::yaml::Node;

/// Its value, if it has one.
pub fn value(name: &str, token: &Token, rendered: &Rendered) -> Option<Redacted<Node>> {
    let value = token.state.value()?;
    Some(match token.origin {
        TokenSource::BuiltIn => Secrets::default().value(Secrecy::Public, value),
        _ => shown(name, value, rendered),
    })
}

/// Any value that the token `name` has, had or could have.
pub fn shown(name: &str, value: &Node, rendered: &Rendered) -> Redacted<Node> {
    let is_secret = rendered.is_secret_token(name) && value.as_bool().is_none();
    rendered.secrets().value(if is_secret { Secrecy::Data } else { Secrecy::Public }, value)
}

pub fn source(token: &Token) -> String {
    match token.span.is_known() {
        true => format!("{} ({})", token.span, token.origin),
        false => token.origin.to_string(),
    }
}
