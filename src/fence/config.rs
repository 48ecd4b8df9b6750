//! The `helm.argocd` block. Every rule holds whether or not its feature is on.

use serde::Serialize;
use serde_json::json;

use super::admission;
use super::admission::Admission;
use super::url::normalize;
use crate::base::{Code, Located, settings_table};
use crate::redact;
use crate::yaml::{Field, Node};

/// The tokens that [`FenceConfig::tokens`] gives, each with the setting behind it.
pub const TOKENS: [(&str, &str); 6] = [
    ("ARGOCD_ENABLED", "helm.argocd.enabled"),
    ("ARGOCD_SOURCE_REPOS", "helm.argocd.source_repos"),
    ("ARGOCD_GITOPS_REPO_URL", "helm.argocd.gitops.repo_url"),
    ("ARGOCD_GITOPS_REVISION", "helm.argocd.gitops.revision"),
    ("ARGOCD_GITOPS_PATH", "helm.argocd.gitops.path"),
    ("ARGOCD_GITOPS_SYNC_POLICY", "helm.argocd.gitops.sync_policy"),
];

/// The settings of the built-in Argo CD, checked and with their defaults. The fence's names are
/// not here, but in [`Tenancy`](super::Tenancy).
#[derive(Clone, Debug, Serialize)]
pub struct FenceConfig {
    pub enabled: bool,
    source_repos: Vec<String>,
    gitops: GitOps,
    pub repo_server: RepoServer,
}

#[derive(Clone, Debug, Serialize)]
struct GitOps {
    repo_url: String,
    revision: String,
    path: String,
    sync_policy: SyncPolicy,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum SyncPolicy {
    Manual,
    Automated,
}

/// How many copies of Argo CD's repo server run.
#[derive(Clone, Debug, Serialize)]
pub struct RepoServer {
    replicas: u64,
    autoscaling: Autoscaling,
}

#[derive(Clone, Debug, Serialize)]
struct Autoscaling {
    enabled: bool,
    max_replicas: u64,
    cpu_target_utilization_percentage: u64,
}

impl FenceConfig {
    /// A setting with a fault is reported and gets its default.
    pub fn read(field: Field) -> Self {
        let field = field.exact_object(&settings_table::keys("helm.argocd"));
        let enabled = field.get("enabled").boolean().unwrap_or(false);
        let patterns = source_repos(&field.get("source_repos"));
        let gitops = GitOps::read(field.get("gitops"), &patterns);
        let source_repos = patterns.into_iter().map(|pattern| pattern.value).collect();
        Self {
            enabled,
            source_repos,
            gitops,
            repo_server: RepoServer::read(field.get("repo_server")),
        }
    }

    /// The folder of the tenant repository that a cluster syncs.
    pub fn path(&self, region: &str, cluster_name: &str) -> String {
        match self.gitops.path.trim() {
            "" => ".".to_owned(),
            path => path.replace("{region}", region).replace("{cluster_name}", cluster_name),
        }
    }

    /// The values of [`TOKENS`], in their order; `None` is off.
    pub fn tokens(&self, region: &str, cluster_name: &str) -> [Option<Node>; 6] {
        let gitops = &self.gitops;
        let syncs = self.enabled && !gitops.repo_url.trim().is_empty();
        let policy = || match gitops.sync_policy {
            SyncPolicy::Manual => json!({}),
            SyncPolicy::Automated => json!({"automated": {"selfHeal": true, "prune": false}}),
        };
        [
            self.enabled.then(|| "true".into()),
            self.enabled.then(|| Node::of(&self.source_repos)),
            syncs.then(|| gitops.repo_url.trim().into()),
            syncs.then(|| gitops.revision.trim().into()),
            syncs.then(|| self.path(region, cluster_name).as_str().into()),
            syncs.then(|| Node::from(&policy())),
        ]
    }
}

/// Reports a URL that holds a password or token, without repeating it.
fn has_credentials(field: &Field, url: &str) -> bool {
    let url = url.trim();
    let scp_password =
        !url.contains("://") && url.split_once('@').is_some_and(|(user, _)| user.contains(':'));
    let found = scp_password || redact::has_credentials(&url.replace(char::is_whitespace, "_"));
    if found {
        field.report(field.error("must not hold a password or token: it would be committed").concealed().hint(
            "remove the credentials from the URL, and give them to Argo CD in a repository Secret",
        ));
    }
    found
}

fn source_repos(field: &Field) -> Vec<Located<String>> {
    let patterns = field.distinct("[\"https://git.example.com/acme/*\"]", |item| {
        item.text().map(|pattern| pattern.value).filter(|pattern| !has_credentials(item, pattern))
    });
    for dead in patterns.iter().filter(|pattern| admission::is_dead(&pattern.value)) {
        let problem = format!("has {:?}, which matches nothing in Argo CD", dead.value);
        let hint = "spell out each repository: Argo CD takes no braces, and no wildcard in the \
                    scheme, user or port";
        field.report(
            field.error(problem).at(&dead.span).hint(hint).allowable(Code::DeadRepoPattern),
        );
    }
    let wide_open = patterns.iter().any(|pattern| admission::admits_all(&pattern.value));
    if let Some(denial) =
        patterns.iter().find(|pattern| !wide_open && pattern.value.starts_with('!'))
    {
        let problem =
            format!("is wider than it looks: {:?} admits every other repository", denial.value);
        let hint = "list only what to admit; or add \"*\", to say that all others are meant";
        let fault = field.error(problem).at(&denial.span).hint(hint);
        // A list with only `!` patterns was likely meant to admit everything else.
        field.report(match patterns.iter().all(|pattern| pattern.value.starts_with('!')) {
            true => fault.downgraded(Code::WideRepoDenial),
            false => fault.allowable(Code::WideRepoDenial),
        });
    }
    if patterns.is_empty() { vec![Located::new("*".to_owned(), &field.span)] } else { patterns }
}

impl GitOps {
    fn read(field: Field, patterns: &[Located<String>]) -> Self {
        let field = field.exact_object(&settings_table::keys("helm.argocd.gitops"));
        let url = field.get("repo_url");
        let repo_url = url.string().unwrap_or("");
        let has_repository = !repo_url.trim().is_empty();
        let usable = has_repository
            && !has_credentials(&url, repo_url)
            && is_admitted(&url, repo_url.trim(), patterns);
        let revision = field.get("revision").string_that(
            |revision| !has_repository || !revision.trim().is_empty(),
            "a branch, tag or commit",
            "write, for example, \"HEAD\" or \"main\"",
        );
        let path = field.get("path").string_that(
            |path| {
                !path.trim().starts_with('/') && !path.trim().split('/').any(|part| part == "..")
            },
            "a path inside the repository",
            "remove the leading `/` and any `..`",
        );
        let policy = field.get("sync_policy").string_that(
            |policy| matches!(policy, "manual" | "automated"),
            "\"manual\" or \"automated\"",
            "write one of the two, in lower case",
        );
        Self {
            repo_url: if has_repository && !usable { "" } else { repo_url }.to_owned(),
            revision: revision.unwrap_or("HEAD").to_owned(),
            path: path.unwrap_or(".").to_owned(),
            sync_policy: if policy == Some("automated") {
                SyncPolicy::Automated
            } else {
                SyncPolicy::Manual
            },
        }
    }
}

/// Reports a URL that is not Git's, or that Argo CD would refuse to sync from.
fn is_admitted(field: &Field, url: &str, patterns: &[Located<String>]) -> bool {
    if !["https://", "ssh://", "git@"].iter().any(|start| url.starts_with(start))
        && !url.ends_with(".git")
    {
        field.expected("a Git URL", "start it with https://, ssh:// or git@, or end it with .git");
        return false;
    }
    if normalize(url).is_empty() {
        let hint = "after `://`, a `:` starts the port; the path starts with `/`";
        field.report(
            field
                .error(format!("is {url:?}, which Argo CD cannot parse"))
                .hint(hint)
                .allowable(Code::UnparsableRepoUrl),
        );
    }
    let texts: Vec<&str> = patterns.iter().map(|pattern| pattern.value.as_str()).collect();
    let error = field.error(format!("is {url:?}, which `helm.argocd.source_repos` does not admit"));
    field.report(match admission::verdict(&texts, url) {
        Admission::Admitted => return true,
        Admission::Denied(position) => error
            .also(&patterns[position].span, "refused by this pattern")
            .hint("narrow the pattern, or remove it"),
        Admission::Unmatched => {
            let wider = patterns
                .iter()
                .find_map(|pattern| Some((pattern, admission::widened(&pattern.value, url)?)));
            match wider {
                Some((pattern, wider)) => error
                    .also(&pattern.span, "in Argo CD, `*` stops at `/`")
                    .hint(format!("use `**` to cross `/`: {wider:?}")),
                None => error.hint("add the URL, or a pattern that matches it, to `source_repos`"),
            }
        }
    });
    false
}

impl RepoServer {
    fn read(field: Field) -> Self {
        const CPU: &str = "cpu_target_utilization_percentage";
        let field = field.exact_object(&settings_table::keys("helm.argocd.repo_server"));
        let replicas_field = field.get("replicas");
        let replicas = replicas_field.integer(1..=50).unwrap_or(1);
        let scaling = field
            .get("autoscaling")
            .exact_object(&settings_table::keys("helm.argocd.repo_server.autoscaling"));
        let enabled = scaling.get("enabled").boolean().unwrap_or(false);
        let max = scaling.get("max_replicas");
        let max_replicas = if max.node.is_some() { max.integer(1..=100) } else { Some(5) };
        if let Some(found) = max_replicas.filter(|max| *max < replicas) {
            let error = max
                .error(format!(
                    "must be at least `{}` ({replicas}), found {found}",
                    replicas_field.path
                ))
                .hint(format!(
                    "set `max_replicas` to {replicas} or more; the rule holds with autoscaling \
                     off too"
                ));
            max.report(if max.node.is_some() { error } else { error.at(&replicas_field.span) });
        }
        let autoscaling = Autoscaling {
            enabled,
            max_replicas: max_replicas.unwrap_or(replicas),
            cpu_target_utilization_percentage: scaling.get(CPU).integer(1..=100).unwrap_or(70),
        };
        Self { replicas, autoscaling }
    }
}
