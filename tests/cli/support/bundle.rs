//! Reads a written bundle, with a YAML reader that is not the product's.

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// A bundle's folder. Each method reads the disk anew.
pub struct Bundle {
    pub dir: PathBuf,
}

impl Bundle {
    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    #[track_caller]
    pub fn text(&self, file: &str) -> String {
        let path = self.dir.join(file);
        fs::read_to_string(&path)
            .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    /// `bundle.json`.
    pub fn index(&self) -> Value {
        serde_json::from_str(&self.text("bundle.json")).unwrap()
    }

    /// The steps whose action is `action`, in order.
    pub fn steps(&self, action: &str) -> Vec<Value> {
        let index = self.index();
        let steps = index["steps"].as_array().unwrap().iter();
        steps.filter(|step| step["action"] == action).cloned().collect()
    }

    pub fn documents(&self, file: &str) -> Vec<Value> {
        serde_yaml::Deserializer::from_str(&self.text(file))
            .map(|document| Value::deserialize(document).unwrap())
            .collect()
    }

    pub fn values(&self, release: &str) -> Value {
        self.documents(&format!("values/{release}.yaml")).remove(0)
    }

    /// Every object that the bundle applies, in order.
    pub fn objects(&self) -> Vec<Value> {
        self.documents_of("apply")
    }

    /// The applied object of this `apiVersion/kind/namespace/name`.
    #[track_caller]
    pub fn object(&self, id: &str) -> Value {
        let found = self.objects().into_iter().find(|object| object_id(object) == id);
        found.unwrap_or_else(|| panic!("no {id} among {:#?}", self.applied_ids()))
    }

    pub fn applied_ids(&self) -> Vec<String> {
        self.objects().iter().map(object_id).collect()
    }

    pub fn pruned_ids(&self) -> Vec<String> {
        self.documents_of("prune").iter().map(object_id).collect()
    }

    fn documents_of(&self, action: &str) -> Vec<Value> {
        let steps = self.steps(action);
        steps.iter().flat_map(|step| self.documents(step["file"].as_str().unwrap())).collect()
    }
}

/// `apiVersion/kind/namespace/name`.
pub fn object_id(object: &Value) -> String {
    let metadata = &object["metadata"];
    [&object["apiVersion"], &object["kind"], &metadata["namespace"], &metadata["name"]]
        .map(|part| part.as_str().unwrap_or_default())
        .join("/")
}
