//! `DEPLOY_HELM_FLAGS`, sorted by the command of Helm that takes each flag.

use crate::base::Diagnostic;

/// The flags of `helm pull` that take a value.
const PULL_WITH_VALUE: [&str; 9] = [
    "--ca-file",
    "--cert-file",
    "--key-file",
    "--keyring",
    "--username",
    "--password",
    "--registry-config",
    "--repository-config",
    "--repository-cache",
];
const PULL_SWITCHES: [&str; 4] =
    ["--plain-http", "--insecure-skip-tls-verify", "--pass-credentials", "--verify"];
/// With these, Helm would act on another cluster or release than the one whose data is protected.
const FORBIDDEN: [&str; 6] =
    ["--kube-context", "--kubeconfig", "--kube-apiserver", "--namespace", "-n", "--dry-run"];

#[derive(Default)]
pub struct HelmFlags {
    /// Each as one argument.
    pub for_pull: Vec<String>,
    pub for_upgrade: Vec<String>,
}

/// The flag without its value, which may follow a short flag directly, as in `-ndefault`.
fn name_of(flag: &str) -> &str {
    let is_short = flag.starts_with('-') && !flag.starts_with("--");
    if is_short { flag.get(..2) } else { flag.split('=').next() }.unwrap_or(flag)
}

impl HelmFlags {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let mut flags = Self::default();
        let mut words = text.split_whitespace();
        while let Some(word) = words.next() {
            let name = name_of(word);
            if FORBIDDEN.contains(&name) {
                let error = Diagnostic::error(format!("DEPLOY_HELM_FLAGS may not have {name}"));
                return Err(error.hint("the bundle and helmsynth-deploy's own flags decide that"));
            } else if PULL_WITH_VALUE.contains(&word) {
                let value = words.next().ok_or_else(|| {
                    Diagnostic::error(format!("{word} in DEPLOY_HELM_FLAGS needs a value"))
                })?;
                flags.for_pull.push(format!("{word}={value}"));
            } else if PULL_WITH_VALUE.contains(&name) || PULL_SWITCHES.contains(&name) {
                flags.for_pull.push(word.to_owned());
            } else {
                flags.for_upgrade.push(word.to_owned());
            }
        }
        // Each pull reads a fresh index into a folder of its own.
        flags.for_pull.retain(|flag| name_of(flag) != "--repository-cache");
        Ok(flags)
    }

    /// Whether a switch of `helm upgrade` is on.
    pub fn has(&self, switch: &str) -> bool {
        self.for_upgrade.iter().any(|flag| name_of(flag) == switch && !flag.ends_with("=false"))
    }

    /// Whether they change what a chart renders. No release then counts as unchanged.
    pub fn change_renders(&self) -> bool {
        let changes = |name: &str| {
            name.starts_with("--set") || ["--values", "-f", "--post-renderer"].contains(&name)
        };
        self.for_upgrade.iter().any(|flag| changes(name_of(flag)))
    }

    /// The flags for `helm upgrade`, without those that uninstall a release whose install fails.
    pub fn without_rollback(&self) -> impl Iterator<Item = &String> {
        self.for_upgrade.iter().filter(|flag| {
            !["--atomic", "--rollback-on-failure", "--cleanup-on-fail"].contains(&name_of(flag))
        })
    }
}
