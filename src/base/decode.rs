//! Decodes a file's bytes into a `Source`, or says why they are not text.

use std::sync::Arc;

use crate::base::{Diagnostic, Source, limits};
impl Source {
    /// Reads UTF-8 or, with a byte-order mark, UTF-16.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Arc<Self>, Diagnostic> {
        if bytes.len() > limits::FILE_BYTES {
            let most = limits::FILE_BYTES / limits::MIB;
            return Err(Diagnostic::over_limit(format!(
                "{name} is larger than the limit of {most} MiB"
            )));
        }
        let refuse = |what: String| Diagnostic::error(what).hint("save the file as UTF-8");
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            let line =
                text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count()
                    + 1;
            return Err(refuse(format!(
                "{name}:{line}: this line is not valid {}",
                encoding.name()
            )));
        }
        if text.contains('\0') {
            return Err(refuse(format!(
                "{name} holds NUL bytes: it is binary, UTF-32, or UTF-16 without a byte-order mark"
            )));
        }
        Ok(Self::new(name, text.trim_start_matches('\u{feff}')))
    }

    /// The first marker that Git left of a merge conflict, as an error.
    pub fn merge_conflict(self: &Arc<Self>) -> Option<Diagnostic> {
        let starts_line = |at: &usize| *at == 0 || self.text[..*at].ends_with('\n');
        let start = self.text.match_indices("<<<<<<<").map(|(at, _)| at).find(starts_line)?;
        let error = Diagnostic::error(format!("{} holds merge conflict markers", self.name));
        Some(error.at(&self.span(start..start + 7)).hint("resolve the conflict"))
    }
}
