//! A bundle that was written earlier, read back as it is.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{INDEX, Index, is_yaml_path};
use crate::diagnostic::{Diagnostic, Diagnostics, Result, Source};
use crate::kube::Object;
use crate::yaml::{self, Node, json};

pub struct Stored {
    /// Its folder, for messages.
    name: String,
    pub index: Index,
    /// The files that the index names.
    files: BTreeMap<String, Arc<[u8]>>,
}

const DAMAGE_HINT: &str = "this bundle is damaged: `helmsynth synth` mends the output folder, \
                           and any other base must be a sound one";

impl Stored {
    /// `read` gives a file by its path in the bundle. `None` if there is no bundle here.
    pub fn load(
        name: String,
        read: impl Fn(&str) -> Result<Option<Arc<[u8]>>, Diagnostic>,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(bytes) = read(INDEX)? else { return Ok(None) };
        let source = Source::decode(&format!("{name}/{INDEX}"), &bytes)?;
        json::check_size(&source)?;
        Index::refuse_newer(&source.name, &source.text)?;
        let index: Index = serde_json::from_str(&source.text).map_err(|error| {
            let shape =
                || Diagnostic::error(format!("{} is not a bundle's index: {error}", source.name));
            json::read(&source).err().unwrap_or_else(shape).hint(DAMAGE_HINT)
        })?;
        let mut files = BTreeMap::new();
        for path in index.steps.iter().filter_map(|step| step.action.file()) {
            let problem = if is_yaml_path(path) { "is missing" } else { "is no file of a bundle" };
            let bytes = if is_yaml_path(path) { read(path)? } else { None };
            let fault = || {
                Diagnostic::error(format!("{} names {path}, which {problem}", source.name))
                    .hint(DAMAGE_HINT)
            };
            files.insert(path.to_owned(), bytes.ok_or_else(fault)?);
        }
        Ok(Some(Self { name, index, files }))
    }

    pub fn bytes(&self, path: &str) -> Option<&Arc<[u8]>> {
        self.files.get(path)
    }

    /// A file's documents, with holes for the bundle's deferred tokens.
    fn documents(&self, path: &str) -> Result<Vec<Node>> {
        let source = Source::decode(
            &format!("{}/{path}", self.name),
            self.bytes(path).map_or(&[], |bytes| bytes),
        )?;
        if let Some(conflict) = source.merge_conflict() {
            return Err(conflict.hint(DAMAGE_HINT).into());
        }
        let documents = yaml::read_template(&source, |name| self.index.deferred.contains(name))?;
        // We write no empty file, so this one has been cut short.
        if documents.is_empty() {
            return Err(Diagnostic::error(format!("{} is empty", source.name))
                .hint(DAMAGE_HINT)
                .into());
        }
        Ok(documents)
    }

    pub fn objects(&self, path: &str) -> Result<Vec<Object>> {
        let mut faults = Diagnostics::default();
        let objects = Object::collect(&self.documents(path)?, &mut faults);
        faults.or(objects)
    }

    pub fn values(&self, path: &str) -> Result<Node> {
        let documents = self.documents(path)?;
        if let Some(other) = documents.iter().find(|document| !document.is_map()) {
            return Err(Diagnostic::error("Helm values must be a map")
                .at(&other.span)
                .hint(DAMAGE_HINT)
                .into());
        }
        Ok(documents.iter().fold(Node::map([]), |below, document| below.merged(document)))
    }
}
