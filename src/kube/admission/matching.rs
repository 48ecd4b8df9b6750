//! Which objects a policy or its binding applies to.

use crate::kube::labels::{self, Label};
use crate::kube::{Object, ObjectId};
use crate::yaml::Node;

/// The creation of one object.
pub struct Request<'a> {
    pub id: &'a ObjectId,
    pub plural: &'a str,
    pub labels: Option<&'a Node>,
    /// The object's Namespace, or the object if it is one. `None` if we do not have it.
    pub namespace: Option<&'a Object>,
}

impl Request<'_> {
    /// Whether `matchConstraints` or `matchResources` take it in. `None` if that depends on a label
    /// that we do not know.
    pub fn is_matched_by(&self, constraints: &Node) -> Option<bool> {
        let is_exact = constraints.str_at("matchPolicy") == Some("Exact");
        let is_in =
            |key| constraints.items_at(key).iter().any(|rule| self.is_in_rule(rule, is_exact));
        if is_in("excludeResourceRules")
            || !constraints.items_at("resourceRules").is_empty() && !is_in("resourceRules")
        {
            return Some(false);
        }
        let name = if self.id.is("", "Namespace") { &self.id.name } else { &self.id.namespace };
        let of_namespace = |key: &str| match self.namespace {
            _ if key == "kubernetes.io/metadata.name" => Label::Is(name),
            Some(namespace) => Label::in_map(namespace.node.at("metadata.labels"), key),
            None => Label::Unknown,
        };
        let by_namespace = constraints
            .get("namespaceSelector")
            .filter(|_| !name.is_empty())
            .map(|selector| labels::selects(selector, &of_namespace));
        let by_object = constraints
            .get("objectSelector")
            .map(|selector| labels::selects(selector, &|key| Label::in_map(self.labels, key)));
        labels::all_hold(by_namespace.into_iter().chain(by_object))
    }

    /// Whether a rule names its very version, so that the server would not convert it.
    pub fn keeps_its_version_under(&self, constraints: &Node) -> bool {
        constraints.items_at("resourceRules").iter().any(|rule| self.is_in_rule(rule, true))
    }

    fn is_in_rule(&self, rule: &Node, is_exact: bool) -> bool {
        let texts = |key| rule.items_at(key).iter().filter_map(Node::as_str);
        let has = |key, wanted: &str| texts(key).any(|text| text == "*" || text == wanted);
        let is_in_scope = match rule.str_at("scope") {
            Some("Cluster") => self.id.namespace.is_empty(),
            Some("Namespaced") => !self.id.namespace.is_empty(),
            _ => true,
        };
        has("operations", "CREATE")
            && has("apiGroups", self.id.group())
            && (!is_exact || has("apiVersions", self.id.version()))
            && texts("resources")
                .map(|text| text.strip_suffix("/*").unwrap_or(text))
                .any(|text| text == "*" || text == self.plural)
            && is_in_scope
            && (texts("resourceNames").next().is_none()
                || texts("resourceNames").any(|name| name == self.id.name))
    }
}
