//! A deployment together with what it was made of.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use crate::model::Deployment;
use crate::project::{ClusterConfig, Project, ProjectFiles, SecretSources};
use crate::redact::{self, Secrecy, Secrets};
use crate::template::TokenSource;

/// A deployment that is fresh from its project, and the configuration that it was made of.
pub struct Rendered {
    pub config: ClusterConfig,
    pub deployment: Deployment,
    sources: Arc<SecretSources>,
    files: Arc<ProjectFiles>,
    secrets: OnceLock<Secrets>,
}

impl Rendered {
    pub fn new(project: &Project, config: ClusterConfig, deployment: Deployment) -> Self {
        Self {
            config,
            deployment,
            sources: project.secret_sources.clone(),
            files: project.files.clone(),
            secrets: OnceLock::new(),
        }
    }

    /// The same with another form of its deployment, which must have the same secrets.
    pub fn map_deployment(self, convert: impl FnOnce(Deployment) -> Deployment) -> Self {
        Self { deployment: convert(self.deployment), ..self }
    }

    /// The cluster's secret values, which are looked for only once something is to be shown.
    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            let mut secrets = self.sources.secrets_of(&self.config);
            let deployment = &self.deployment;
            let objects = deployment
                .objects()
                .map(|object| &***object)
                .chain(deployment.removals.switched_off.iter().map(|object| &**object));
            let data =
                objects.filter(|object| object.id.is("", "Secret")).map(|secret| &secret.node);
            let values = deployment.all_releases().map(|release| &release.values.merged);
            let literals =
                data.chain(values).flat_map(|tree| redact::literals(tree, Secrecy::Credential));
            let literals: HashSet<String> = literals.map(|(_, literal)| literal.text()).collect();
            // A template may have passed a token through a variable or a macro on its way there.
            let tokens = &self.config.scope.tokens;
            let tokens = tokens.shared.values().chain(tokens.of_cluster.values());
            let declared = tokens.filter(|token| token.origin != TokenSource::BuiltIn);
            let values = declared
                .filter_map(|token| token.state.value().filter(|value| !value.has_children()));
            values
                .filter(|value| literals.contains(&value.text()))
                .for_each(|value| secrets.add(value));
            deployment.add_secrets_of_values(&mut secrets);
            let values = deployment.all_releases().map(|release| &release.values.merged);
            for tree in values.chain([&self.config.profile.context]) {
                self.files.inputs.add_ignored_values(tree, &mut secrets);
            }
            secrets
        })
    }

    /// Whether all of the token `name` is secret, however short its value.
    pub fn is_secret_token(&self, name: &str) -> bool {
        self.sources.is_secret_token(name)
    }

    /// How secret the place of the dotted `path` in the context is.
    pub fn secrecy_of_key(&self, path: &str) -> Secrecy {
        self.sources.secrecy_of(&self.config.profile.context, path)
    }
}
