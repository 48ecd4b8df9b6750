//! A URL must not carry a password into Git.

use crate::base::{Code, Diagnostic, Diagnostics};
use crate::redact;
use crate::yaml::Node;

/// A warning for each URL in `node` that has a password or token in it.
pub fn warn(node: &Node, faults: &mut Diagnostics) {
    node.walk(&mut |keys, node| {
        if node.as_str().is_some_and(redact::has_credentials) {
            let message = format!(
                "`{}` has a URL with credentials, which would be committed",
                keys.join(".")
            );
            faults.push(
                Diagnostic::warning(Code::CredentialInUrl, message)
                    .at(&node.span)
                    .hint("make the password a deferred token"),
            );
        }
    });
}
