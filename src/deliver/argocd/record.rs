//! The field `argocd` of `bundle.json`, from which `diff` learns the Applications of the base.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::applications::{Application, Applications, Pruning};
use super::settings::ArgoCdSettings;
use crate::base::Diagnostic;
use crate::model::{DeliveryAdditions, Deployment, Part};
use crate::yaml::Node;

pub const FIELD: &str = "argocd";

#[derive(Serialize, Deserialize)]
struct ArgoCdRecord {
    #[serde(flatten)]
    settings: ArgoCdSettings,
    applications: Vec<ApplicationRecord>,
    /// The files that delivery adds to the bundle.
    files: Vec<FileRecord>,
}

#[derive(Serialize, Deserialize)]
struct ApplicationRecord {
    name: String,
    #[serde(flatten)]
    part: Part,
    pruning: Pruning,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    application: Option<serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
struct FileRecord {
    file: String,
}

impl Applications {
    /// What a bundle gets for these Applications, which stand in `files`.
    pub fn additions(&self, files: BTreeMap<String, String>) -> DeliveryAdditions {
        let applications = self.applications.iter().map(|application| ApplicationRecord {
            name: application.name.clone(),
            part: application.part.clone(),
            pruning: application.pruning,
            application: application
                .overlay
                .has_children()
                .then(|| application.overlay.to_json_value()),
        });
        let record = ArgoCdRecord {
            settings: self.settings.clone(),
            applications: applications.collect(),
            files: files.keys().map(|file| FileRecord { file: file.clone() }).collect(),
        };
        DeliveryAdditions {
            fields: [(FIELD.to_owned(), json!(record))].into_iter().collect(),
            files,
        }
    }

    /// The Applications that a deployment records; `None` if Argo CD does not deliver it.
    pub fn of(deployment: &Deployment) -> Result<Option<Self>, Diagnostic> {
        let Some(field) = deployment.metadata.delivery.fields.get(FIELD) else { return Ok(None) };
        let record = ArgoCdRecord::deserialize(field).map_err(|error| {
            Diagnostic::error(format!(
                "`{FIELD}` in the bundle of {} is damaged: {error}",
                deployment.cluster.name
            ))
        })?;
        let applications = record.applications.into_iter().map(
            |ApplicationRecord { name, part, pruning, application }| {
                let overlay = application.as_ref().map_or_else(|| Node::map([]), Node::from);
                Application { name, part, pruning, overlay, uninstalls_in: None }
            },
        );
        Ok(Some(Self { settings: record.settings, applications: applications.collect() }))
    }
}
