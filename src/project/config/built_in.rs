//! What helmsynth gives a project without being asked: some tokens, and a fenced Argo CD.

use crate::fence;
use crate::yaml::{Field, hole};

/// Every built-in token, each with the setting behind it in a project that lists regions.
pub const BUILT_IN_TOKENS: [(&str, &str); 9] = {
    let [a, b, c, d, e, f] = fence::TOKENS;
    [
        ("REGION", "deployment_regions.regional"),
        ("CLUSTER_NAME", "project_name"),
        ("PROJECT_NAME", "project_name"),
        a,
        b,
        c,
        d,
        e,
        f,
    ]
};

/// Which of the built-in parts a project has. It is the same for all of its clusters.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIns {
    /// The catalog entry `argocd`, the fence's templates, `tenancy` and the `ARGOCD_*` tokens.
    /// Only a project with clusters, and with no `helm.argocd` block anywhere, lacks them.
    pub argocd: bool,
}

impl BuiltIns {
    /// The project's share of [`BUILT_IN_TOKENS`].
    pub fn tokens(self) -> &'static [(&'static str, &'static str)] {
        let left_out = if self.argocd { 0 } else { fence::TOKENS.len() };
        &BUILT_IN_TOKENS[..BUILT_IN_TOKENS.len() - left_out]
    }

    /// Reports a name that a project's token cannot have.
    pub(super) fn is_free_name(self, name: &str, field: &Field) -> bool {
        let fault = if !hole::is_token_name(name) {
            let upper = name.to_uppercase().replace('-', "_");
            field
                .key_error("is not a token name")
                .hint(format!("use UPPER_SNAKE_CASE, such as `{upper}`"))
        } else if let Some((_, setting)) = self.tokens().iter().find(|(token, _)| *token == name) {
            field
                .key_error("redefines a built-in token")
                .hint(format!("change `{setting}`, or choose another name"))
        } else {
            return true;
        };
        field.report(fault);
        false
    }
}
