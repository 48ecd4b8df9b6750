//! `helmsynth.registries`: how Helm must connect to a host that has no ordinary TLS.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::settings_table;
use crate::yaml::Field;

/// How to reach one OCI registry or chart repository.
#[derive(Clone)]
pub struct Registry {
    pub plain_http: bool,
    /// The certificate of the authority that signed the host's.
    pub ca_file: Option<PathBuf>,
}

/// The hosts that need more than Helm's defaults.
#[derive(Clone, Default)]
pub struct Registries(BTreeMap<String, Registry>);

impl Registries {
    /// `root` is the config's folder.
    pub fn read(field: &Field, root: &Path) -> Self {
        let mut by_host = BTreeMap::new();
        for (host, field) in field.entries() {
            if host.contains('/') {
                let hint = "write the host alone, with its port if it has one: `example.com:5000`";
                field.report(field.key_error("must be named by a host").hint(hint));
            }
            let field = field.object(&settings_table::keys("helmsynth.registries.*"));
            let registry = Registry {
                plain_http: field.get("plain_http").boolean().unwrap_or(false),
                ca_file: field.get("ca_file").text().map(|path| root.join(path.value)),
            };
            by_host.insert(host.to_lowercase(), registry);
        }
        Self(by_host)
    }

    /// `host` includes the port, if the address has one.
    pub fn get(&self, host: &str) -> Option<&Registry> {
        self.0.get(&host.to_lowercase())
    }
}
