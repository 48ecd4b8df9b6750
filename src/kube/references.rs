//! What an object needs of other objects.

use super::kinds::RBAC;
use super::{Identity, Object};
use crate::yaml::Node;

/// Why one thing depends on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    Namespace,
    Crd,
    ServiceAccount,
    Role,
    ConfigMap,
    Secret,
    Claim,
    Needs,
}

impl Relation {
    pub fn label(self) -> &'static str {
        match self {
            Self::Namespace => "namespace",
            Self::Crd => "CRD",
            Self::ServiceAccount => "service account",
            Self::Role => "role",
            Self::ConfigMap => "config map",
            Self::Secret => "secret",
            Self::Claim => "claim",
            Self::Needs => "needs",
        }
    }
}

/// The objects that `object` names in its fields, pod templates of custom kinds included.
pub fn named_by(object: &Object) -> Vec<(Relation, Identity<'_>)> {
    let home = object.id.namespace.as_str();
    let mut found = Vec::new();
    object.node.walk(&mut |keys, node: &Node| {
        let Some(name) = node.as_str() else { return };
        let (relation, kind) = match keys {
            [.., "serviceAccountName"] => (Relation::ServiceAccount, "ServiceAccount"),
            [.., "configMap" | "configMapRef" | "configMapKeyRef", "name"] => {
                (Relation::ConfigMap, "ConfigMap")
            }
            [.., "secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets", "name"]
            | [.., "secret" | "tls", "secretName"] => (Relation::Secret, "Secret"),
            [.., "persistentVolumeClaim", "claimName"] => {
                (Relation::Claim, "PersistentVolumeClaim")
            }
            _ => return,
        };
        found.push((relation, Identity { group: "", kind, namespace: home, name }));
    });
    if object.id.group() == RBAC {
        if let Some((kind, name)) =
            object.node.str_at("roleRef.kind").zip(object.node.str_at("roleRef.name"))
        {
            let namespace = if kind == "Role" { home } else { "" };
            found.push((Relation::Role, Identity { group: RBAC, kind, namespace, name }));
        }
        for subject in object.node.items_at("subjects") {
            if let (Some(kind @ "ServiceAccount"), Some(name)) =
                (subject.str_at("kind"), subject.str_at("name"))
            {
                let namespace = subject.str_at("namespace").unwrap_or(home);
                found.push((
                    Relation::ServiceAccount,
                    Identity { group: "", kind, namespace, name },
                ));
            }
        }
    }
    found
}

/// The group and kind that `object` defines, if it is a CRD.
pub fn defined_by(object: &Object) -> Option<(&str, &str)> {
    let spec = object.node.get("spec").filter(|_| object.id.is_crd())?;
    spec.str_at("group").zip(spec.str_at("names.kind"))
}
