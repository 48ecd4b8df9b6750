//! `helmsynth.deliver.argocd`: an Argo CD with cluster-wide rights deploys the committed bundles.
//! That is not the fenced one of `helm.argocd`.

use serde::{Deserialize, Serialize};

use crate::base::{Span, settings_table};
use crate::fence::LOCAL_CLUSTER;
use crate::kube::names;
use crate::yaml::Field;
use crate::{fence, redact};

/// The settings, as one cluster has them. `bundle.json` records them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArgoCdSettings {
    pub repo_url: String,
    pub revision: String,
    /// The output folder in the repository, with no slash at either end; empty for its top.
    pub path: String,
    pub mode: Topology,
    /// Of the Applications.
    pub namespace: String,
    pub project: String,
    pub sync: SyncMode,
    /// The cluster's name in the hub, or its server's URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    #[serde(skip)]
    pub span: Span,
}

/// Where Argo CD runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topology {
    /// One for the fleet.
    Hub,
    InCluster,
}

/// Whether a merge is a deploy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SyncMode {
    Automated,
    Manual,
}

impl ArgoCdSettings {
    /// `field` is `helmsynth.deliver.argocd`.
    pub fn read(field: Field) -> Option<Self> {
        let field = field.nullable();
        field.node?;
        let field = field.object(&settings_table::keys("helmsynth.deliver.argocd"));
        let word = |key: &str, test: &dyn Fn(&str) -> bool, wanted: &str, hint: &str| {
            field.get(key).string_that(test, wanted, hint).map(str::to_owned)
        };
        let is_one_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
        let is_url =
            |text: &str| is_one_word(text) && text.contains(':') && !redact::has_credentials(text);
        let is_path =
            |text: &str| !text.starts_with('/') && text.split('/').all(|part| part != "..");
        let choice = |key: &str, choices: [&str; 2]| {
            let wanted = format!("`{}` or `{}`", choices[0], choices[1]);
            word(key, &|text| choices.contains(&text), &wanted, "write one of the two")
                .is_some_and(|chosen| chosen == choices[1])
        };
        field
            .get("repo_url")
            .required("\"repo_url\": \"https://git.example.com/acme/platform.git\"");
        field.get("path").required("\"path\": \"rendered\"");
        let repo_url = word(
            "repo_url",
            &is_url,
            "a Git repository's URL, with no login in it",
            "give Argo CD the login in a repository Secret",
        );
        let path = word(
            "path",
            &is_path,
            "a path inside the repository",
            "write where the output folder is, from the repository's top",
        );
        let settings = Self {
            revision: word(
                "revision",
                &is_one_word,
                "a branch, tag or commit",
                "write, for example, \"main\"",
            )
            .unwrap_or_else(|| "HEAD".into()),
            mode: if choice("mode", ["hub", "in-cluster"]) {
                Topology::InCluster
            } else {
                Topology::Hub
            },
            namespace: word(
                "namespace",
                &names::is_dns_label,
                names::DNS_LABEL,
                names::DNS_LABEL_HINT,
            )
            .unwrap_or_else(|| fence::NAMESPACE.into()),
            project: word(
                "project",
                &names::is_dns_subdomain,
                "an AppProject's name",
                names::DNS_LABEL_HINT,
            )
            .unwrap_or_else(|| "default".into()),
            sync: if choice("sync", ["automated", "manual"]) {
                SyncMode::Manual
            } else {
                SyncMode::Automated
            },
            destination: word(
                "destination",
                &|text| !text.trim().is_empty() && !redact::has_credentials(text),
                "a cluster's name or URL",
                "write it as `argocd cluster list` does",
            ),
            span: field.key_span.clone(),
            repo_url: repo_url?,
            path: path?
                .split('/')
                .filter(|part| !["", "."].contains(part))
                .collect::<Vec<_>>()
                .join("/"),
        };
        if settings.mode == Topology::InCluster && settings.destination.is_some() {
            let destination = field.get("destination");
            destination.report(
                destination
                    .key_error("means nothing with `mode: in-cluster`")
                    .hint("remove it: each Argo CD deploys to its own cluster"),
            );
        }
        Some(settings)
    }

    /// The name or URL under which its Argo CD knows the cluster `cluster_name`.
    pub fn destination_of<'a>(&'a self, cluster_name: &'a str) -> &'a str {
        match self.mode {
            Topology::Hub => self.destination.as_deref().unwrap_or(cluster_name),
            Topology::InCluster => LOCAL_CLUSTER,
        }
    }
}
