//! The exit codes.

/// How a command ended. The number is its exit code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Success = 0,
    /// What the command looks for was found: stale output, a change, a refusal.
    Finding = 1,
    /// An error, or part of the work failed.
    Failure = 2,
}

impl Outcome {
    pub fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::Success }
    }
}
