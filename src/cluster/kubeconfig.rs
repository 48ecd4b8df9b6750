//! Finds a region's cluster in the kubeconfig. The current context is never a fallback.

use std::path::PathBuf;
use std::time::Duration;

use ::kube::config::{Kubeconfig, KubeconfigError};
use ::kube::{Client, Config};
use k8s_openapi::jiff::Timestamp;

use super::failure::describe;
use super::{client_config, plugin};
use crate::diagnostic::words;

/// How to reach the clusters, as the flags say.
#[derive(Clone)]
pub struct ClusterAccess {
    pub kubeconfig: Option<PathBuf>,
    /// In place of the one that is named for the cluster.
    pub context: Option<String>,
    /// For one whole look at one cluster.
    pub timeout: Duration,
}

/// The address and credentials of one cluster.
pub struct Connection {
    config: Config,
    /// When the credentials that a plugin gave run out.
    expires: Option<Timestamp>,
}

impl Connection {
    /// One for each look: the idle sockets of a whole fleet would exceed the limit on open files.
    pub async fn client(&self) -> Result<Client, String> {
        let mut config = self.config.clone();
        // Afresh each time, since such a token is rotated.
        client_config::read_token_file(&mut config.auth_info)?;
        // This may read the system's certificates, or run a legacy auth provider.
        let build = || Client::try_from(config).map_err(|error| describe(&error));
        tokio::task::spawn_blocking(build).await.map_err(|error| describe(&error))?
    }

    /// Whether its credentials will do for one more look.
    pub fn lasts(&self, access: &ClusterAccess) -> bool {
        let end = Timestamp::now().checked_add(access.timeout);
        self.expires.is_none_or(|expires| end.is_ok_and(|end| end < expires))
    }
}

pub async fn connect(access: &ClusterAccess, cluster_name: &str) -> Result<Connection, String> {
    let kubeconfig = read(access)?;
    let context = context(&kubeconfig, access.context.as_deref(), cluster_name)?;
    let mut config = client_config::of(&kubeconfig, &context)?;
    // Ours are few and short, to fit the timeout.
    config.default_retry = false;
    let expires = plugin::resolve(&mut config.auth_info).await?;
    Ok(Connection { config, expires })
}

/// As kubectl does: the flag, else the files of `KUBECONFIG` that exist, else `~/.kube/config`.
fn read(access: &ClusterAccess) -> Result<Kubeconfig, String> {
    let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let paths: Vec<PathBuf> = match (&access.kubeconfig, listed) {
        (Some(path), _) => vec![path.clone()],
        (None, Some(list)) => std::env::split_paths(&list).filter(|path| path.exists()).collect(),
        (None, None) => {
            std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect()
        }
    };
    paths.iter().try_fold(Kubeconfig::default(), |merged, path| {
        Kubeconfig::read_from(path).and_then(|next| merged.merge(next)).map_err(|error| match error
        {
            // The parser's message quotes the file, credentials and all.
            KubeconfigError::Parse(_) => format!("{} is not a valid kubeconfig", path.display()),
            other => format!("{other}; name a kubeconfig with `--kubeconfig`"),
        })
    })
}

fn context(
    kubeconfig: &Kubeconfig,
    chosen: Option<&str>,
    cluster_name: &str,
) -> Result<String, String> {
    let names: Vec<&str> =
        kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    let wanted = chosen.unwrap_or(cluster_name);
    if names.contains(&wanted) {
        return Ok(wanted.to_owned());
    }
    let suffix = format!("/{cluster_name}");
    let found: Vec<&str> =
        names.iter().copied().filter(|name| chosen.is_none() && name.ends_with(&suffix)).collect();
    match (&found[..], chosen) {
        ([only], _) => Ok((*only).to_owned()),
        ([], Some(_)) => Err(format!(
            "the kubeconfig has no context `{wanted}`; it has [{}]",
            words::some(&names, 8)
        )),
        ([], None) => Err(format!(
            "the kubeconfig has no context named `{wanted}` or ending in `{suffix}`; add one, \
             or pass `--region` and `--kube-context`"
        )),
        _ => Err(format!(
            "several contexts fit it ({}); pick one with `--region` and `--kube-context`",
            words::some(&found, 4)
        )),
    }
}
