//! Who sends an object to the server, which decides how strictly it is read.

/// Who sends an object to the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// kubectl's server-side apply, with which the server is strict.
    Kubectl,
    /// For Helm 3, the server drops an unknown field and only warns of a repeated item.
    Helm,
}
