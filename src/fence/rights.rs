//! What the fence lets Argo CD write. It is read from the rendered AppProject and Roles.

use std::collections::HashMap;

use super::names::NAMESPACE;
use crate::kube::kinds::RBAC;
use crate::kube::{Object, ObjectId};
use crate::yaml::Node;

const CONTROLLER: &str = "argocd-application-controller";

/// A sync creates an object the first time, and patches it after that.
const SYNC_VERBS: [&str; 2] = ["create", "patch"];

/// The limits on what Argo CD may write in one cluster: its AppProject, and its controller's Roles.
pub struct Fence {
    name: String,
    project: Node,
    /// The Application that syncs the tenants' repository, if there is one.
    pub root: Option<Object>,
    /// Where an object without a namespace goes.
    pub default_namespace: String,
    /// The controller's RBAC rules, each with the namespace in which it holds; empty for all.
    rules: Vec<(String, Node)>,
}

/// Why Argo CD could not sync an object.
pub struct SyncRefusal {
    pub rule: String,
    pub way_out: String,
}

pub(super) fn for_the_platform(rule: String) -> SyncRefusal {
    let way_out = "ask the platform team to add it to the platform's templates".to_owned();
    SyncRefusal { rule, way_out }
}

fn has(rule: &Node, field: &str, wanted: &str) -> bool {
    rule.items_at(field)
        .iter()
        .filter_map(Node::as_str)
        .any(|listed| listed == "*" || listed == wanted)
}

fn glob_matches(pattern: Option<&str>, text: &str) -> bool {
    let pattern = pattern.unwrap_or("");
    pattern == text
        || pattern.contains(['*', '?', '['])
            && glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(text))
}

impl Fence {
    /// The fence in a cluster's objects; `None` if they lack the AppProject `name`.
    pub fn of<'a>(objects: impl Iterator<Item = &'a Object> + Clone, name: &str) -> Option<Self> {
        let argo = |kind| {
            objects.clone().filter(move |object| {
                object.id.is("argoproj.io", kind) && object.id.namespace == NAMESPACE
            })
        };
        let project =
            argo("AppProject").find(|project| project.id.name == name)?.node.get("spec")?.clone();
        let root = argo("Application")
            .find(|application| application.node.str_at("spec.project") == Some(name));
        let first = || project.items_at("destinations").first()?.str_at("namespace");
        let default_namespace = root
            .and_then(|root| root.node.str_at("spec.destination.namespace"))
            .or_else(first)
            .unwrap_or("default")
            .to_owned();

        let rbac = objects.filter(|object| object.id.group() == RBAC);
        let roles: HashMap<_, _> = rbac
            .clone()
            .map(|role| ((&*role.id.kind, &*role.id.namespace, &*role.id.name), role))
            .collect();
        let is_controller = |subject: &Node| {
            ["kind", "namespace", "name"].map(|key| subject.str_at(key))
                == ["ServiceAccount", NAMESPACE, CONTROLLER].map(Some)
        };
        let mut rules = Vec::new();
        for binding in
            rbac.filter(|binding| binding.node.items_at("subjects").iter().any(is_controller))
        {
            let [kind, role] = ["roleRef.kind", "roleRef.name"]
                .map(|path| binding.node.str_at(path).unwrap_or(""));
            let namespace = &binding.id.namespace;
            let role = roles.get(&(kind, if kind == "Role" { namespace } else { "" }, role));
            rules.extend(
                role.iter()
                    .flat_map(|role| role.node.items_at("rules"))
                    .map(|rule| (namespace.clone(), rule.clone())),
            );
        }
        Some(Self { name: name.to_owned(), project, root: root.cloned(), default_namespace, rules })
    }

    fn lists(&self, list: &str, id: &ObjectId) -> bool {
        let matches = |entry: &Node| {
            glob_matches(entry.str_at("group"), id.group())
                && glob_matches(entry.str_at("kind"), &id.kind)
        };
        self.project.items_at(list).iter().any(matches)
    }

    /// The first rule that stops the object `id`, which has no namespace if it is cluster-scoped.
    pub fn refusal(&self, id: &ObjectId, plural: &str) -> Option<SyncRefusal> {
        self.place_refusal(id)
            .or_else(|| self.kind_refusal(id))
            .or_else(|| self.role_refusal(id, plural))
    }

    /// Refuses an object for its namespace. Argo CD looks up even an object that it skips, so this
    /// rule holds for those too.
    pub fn place_refusal(&self, id: &ObjectId) -> Option<SyncRefusal> {
        let (project, ObjectId { kind, namespace, .. }) = (&self.name, id);
        if namespace.is_empty() {
            let is_admitted = self.lists("clusterResourceWhitelist", id)
                && !self.lists("clusterResourceBlacklist", id);
            let rule =
                format!("{kind} is cluster-scoped, and the project {project} admits no such kind");
            return (!is_admitted).then(|| for_the_platform(rule));
        }
        let places = self.project.items_at("destinations").iter();
        let namespaces: Vec<&str> = places.filter_map(|place| place.str_at("namespace")).collect();
        if !namespaces.iter().any(|pattern| glob_matches(Some(pattern), namespace)) {
            let choices = namespaces.join(" or ");
            return Some(SyncRefusal {
                rule: format!(
                    "the namespace {namespace} is not a destination of the project {project}"
                ),
                way_out: format!(
                    "use {choices}, or have it added to `helmsynth.tenancy.namespaces`"
                ),
            });
        }
        None
    }

    fn kind_refusal(&self, id: &ObjectId) -> Option<SyncRefusal> {
        let (project, kind) = (&self.name, &id.kind);
        if id.namespace.is_empty() {
            return None;
        }
        let has_whitelist = !self.project.items_at("namespaceResourceWhitelist").is_empty();
        let problem = if self.lists("namespaceResourceBlacklist", id) {
            "is on the blacklist"
        } else if has_whitelist && !self.lists("namespaceResourceWhitelist", id) {
            "is not on the whitelist"
        } else {
            return None;
        };
        Some(for_the_platform(format!("{kind} {problem} of the project {project}")))
    }

    fn role_refusal(&self, id: &ObjectId, plural: &str) -> Option<SyncRefusal> {
        let group = id.group();
        let grants = |verb: &&str| {
            self.rules.iter().any(|(namespace, rule)| {
                (namespace.is_empty() || *namespace == id.namespace)
                    && has(rule, "verbs", verb)
                    && has(rule, "apiGroups", group)
                    && has(rule, "resources", plural)
                    && rule.items_at("resourceNames").is_empty()
            })
        };
        let dot = if group.is_empty() { "" } else { "." };
        (!SYNC_VERBS.iter().all(grants)).then(|| SyncRefusal {
            rule: format!("the deploy Role does not let Argo CD write {plural}{dot}{group}"),
            way_out: format!(
                "have {group:?}: [{plural:?}] added to `helmsynth.tenancy.extra_resources`, \
                 unless the kind is cluster-scoped"
            ),
        })
    }
}
