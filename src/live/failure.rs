//! A failure of the network or of the client library, in one line.

use std::error::Error;

/// An error and its causes on one line.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    let mut text = String::new();
    for cause in std::iter::successors(Some(error), |error| Error::source(*error)) {
        let part = cause.to_string();
        if !text.contains(&part) {
            text += &format!("{}{part}", if text.is_empty() { "" } else { ": " });
        }
    }
    text
}
