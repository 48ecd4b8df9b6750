//! The kinds that CRDs define.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::defaults::Defaults;
use super::doubt::Doubt;
use super::ruling::Rules;
use super::{Leniency, Ruling, Schemas, StandIns};
use crate::base::{Diagnostic, Span};
use crate::kube::value_display::ValueDisplay;
use crate::kube::{Object, ObjectId, references};
use crate::yaml::Node;

/// What one CRD says of the kind that it defines: its scope, versions and schemas.
pub struct CustomKind {
    group: String,
    kind: String,
    pub plural: Option<String>,
    pub namespaced: Option<bool>,
    /// Each served version's entry in the CRD, and its schemas once an object needs them.
    versions: Vec<(Node, OnceLock<Schemas>)>,
    /// For each of `versions`, once an object needs them.
    extras: Vec<OnceLock<Extras>>,
    span: Span,
}

/// A version's defaults, junctions and CEL rules. Most versions have few, and then cost nothing.
struct Extras {
    defaults: Option<Defaults>,
    rules: Option<Rules>,
    /// `status` is a subresource, so the server throws an object's own away.
    drops_status: bool,
}

impl Extras {
    fn read(entry: &Node) -> Self {
        let drops_status = entry.at("subresources.status").is_some_and(|status| !status.is_null());
        let mut schema = entry.at("schema.openAPIV3Schema").cloned().unwrap_or_default();
        if drops_status {
            schema = schema.without(&["properties", "status"]);
        }
        Self { defaults: Defaults::read(&schema), rules: Rules::read(&schema, true), drops_status }
    }
}

impl CustomKind {
    /// `None` if `crd` is no CRD, or has its versions still deferred.
    pub fn of(crd: &Object) -> Option<Arc<Self>> {
        let (group, kind) = references::defined_by(crd)?;
        let versions =
            crd.node.at("spec.versions").filter(|versions| versions.is_list())?.items().iter();
        let served =
            versions.filter(|version| version.get("served").and_then(Node::as_bool) != Some(false));
        Some(Arc::new(Self {
            group: group.to_owned(),
            kind: kind.to_owned(),
            plural: crd.node.str_at("spec.names.plural").map(str::to_owned),
            namespaced: crd.node.str_at("spec.scope").map(|scope| scope == "Namespaced"),
            versions: served.map(|version| (version.clone(), OnceLock::new())).collect(),
            extras: crd.node.items_at("spec.versions").iter().map(|_| OnceLock::new()).collect(),
            span: crd.span().clone(),
        }))
    }

    /// `group/version/Kind` for each version that it serves.
    pub fn apis(&self) -> impl Iterator<Item = String> {
        let versions = self.versions.iter().filter_map(|(entry, _)| entry.str_at("name"));
        versions.map(|version| format!("{}/{version}/{}", self.group, self.kind))
    }

    /// The CRD's entry for a served version.
    pub fn version(&self, name: &str) -> Option<&Node> {
        self.versions
            .iter()
            .map(|(entry, _)| entry)
            .find(|version| version.str_at("name") == Some(name))
    }

    fn extras(&self, version: &str) -> Option<&Extras> {
        let at =
            self.versions.iter().position(|(entry, _)| entry.str_at("name") == Some(version))?;
        Some(self.extras[at].get_or_init(|| Extras::read(&self.versions[at].0)))
    }

    /// `object` with the CRD's defaults filled in, if it has any.
    pub fn defaulted(&self, object: &Object) -> Option<Object> {
        let defaults = self.extras(object.id.version())?.defaults.as_ref()?;
        Some(Object { id: object.id.clone(), node: defaults.applied_to(&object.node)? })
    }

    /// The verdict of `oneOf`, `anyOf`, `allOf`, `not` and the CEL rules on an object whose shape
    /// is right. A scalar that holds one of `stand_ins` counts as deferred.
    pub fn ruling(&self, object: &Object, stand_ins: &StandIns, values: ValueDisplay) -> Ruling {
        let Some(Extras { defaults, rules: Some(rules), drops_status }) =
            self.extras(object.id.version())
        else {
            return Ruling::default();
        };
        let mut node = object.node.clone();
        if *drops_status {
            node = node.without(&["status"]);
        }
        node = stand_ins.reopened(&node);
        match defaults.as_ref().map_or(Some(node.clone()), |defaults| defaults.applied_to(&node)) {
            Some(node) => rules.judge(object, &node, values),
            None => {
                Ruling { doubt: Some((String::new(), Doubt::TooMuchWork)), ..Ruling::default() }
            }
        }
    }

    pub(super) fn schemas(&self, version: &str) -> Result<&Schemas, Diagnostic> {
        let Some((entry, built)) =
            self.versions.iter().find(|(entry, _)| entry.str_at("name") == Some(version))
        else {
            let served: Vec<&str> =
                self.versions.iter().filter_map(|(entry, _)| entry.str_at("name")).collect();
            return Err(Diagnostic::error(format!(
                "the CRD of {} does not serve the version `{version}`",
                self.kind
            ))
            .also(&self.span, "the CRD")
            .hint(format!("it serves {}", served.join(", "))));
        };
        Ok(built.get_or_init(|| {
            let mut schemas = Schemas::default();
            let schema = entry.at("schema.openAPIV3Schema").cloned().unwrap_or_default();
            let root = schemas.add(&schema);
            schemas.0[root].resource = true;
            if entry.at("subresources.status").is_some_and(|status| !status.is_null()) {
                let leniency = Leniency { discarded: true, text: true, fields: false };
                schemas.relax(root, "status", leniency);
            }
            schemas
        }))
    }
}

/// Custom kinds by group and name. Of two definitions, the later counts.
#[derive(Default, Clone)]
pub struct CustomKinds(HashMap<String, HashMap<String, Arc<CustomKind>>>);

impl FromIterator<Arc<CustomKind>> for CustomKinds {
    fn from_iter<I: IntoIterator<Item = Arc<CustomKind>>>(all: I) -> Self {
        let mut kinds = Self::default();
        all.into_iter().for_each(|custom| kinds.add(custom));
        kinds
    }
}

impl CustomKinds {
    pub fn add(&mut self, custom: Arc<CustomKind>) {
        self.0.entry(custom.group.clone()).or_default().insert(custom.kind.clone(), custom);
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<CustomKind>> {
        self.0.values().flat_map(HashMap::values)
    }

    pub fn get(&self, id: &ObjectId) -> Option<&Arc<CustomKind>> {
        self.0.get(id.group())?.get(&id.kind)
    }

    /// The known kind that the object's kind most likely misspells, if its group has CRDs here.
    pub fn misspelt(&self, id: &ObjectId) -> Option<&str> {
        let kinds = self.0.get(id.group())?.keys();
        kinds
            .filter(|kind| strsim::osa_distance(&kind.to_lowercase(), &id.kind.to_lowercase()) <= 1)
            .min()
            .map(String::as_str)
    }
}
