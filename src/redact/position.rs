//! Which parts of a tree are secret because of where they stand.

use super::names::{self, Meaning};
use crate::yaml::{Node, Value};

/// The fields of a Secret that hold its data.
pub const DATA_FIELDS: [&str; 2] = ["data", "stringData"];

/// Whether `node` is one token and nothing else, which gives no secret away.
pub fn is_placeholder(node: &Node) -> bool {
    node.as_hole().is_some_and(|hole| hole.parts.len() == 1)
}

/// Whether `key` must stay unmasked, because [`Secrecy::under`] reads it to find a secret beside
/// it.
pub fn marks_siblings(parent: &Node, key: &str) -> bool {
    match (key, parent.get(key).and_then(Node::as_str)) {
        ("kind", Some(kind)) => kind == "Secret",
        ("name", Some(name)) => names::is_secret_name(name),
        _ => false,
    }
}

/// Whether `text` is `user:password` in base64.
fn is_docker_login(text: &str) -> bool {
    let login = crate::yaml::base64(text).and_then(|bytes| String::from_utf8(bytes).ok());
    login.is_some_and(|login| login.contains(':'))
}

/// How secret a place in a tree is, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// In a CRD's schema, where a key such as `accessToken` only names a field.
    Schema,
    /// Below `secretRef` and its like, where even a key `password` has only a name.
    Reference,
    Public,
    /// Further below a secret key, as in `credentials: {github: …}`. The text is masked in this
    /// place only.
    Possible,
    /// Under a key such as `secret`: masked, but too unsure for a warning.
    Likely,
    /// Under a key such as `password`. A string or number is secret; a map may only be named so.
    Credential,
    /// A Secret's data: keys show, values do not.
    Data,
}

impl Secrecy {
    /// The secrecy of a value under the key, or of a token with the name, `name`.
    pub fn of_name(name: &str) -> Self {
        match names::meaning(name) {
            Some(Meaning::NamesSecret) => Self::Reference,
            Some(Meaning::HoldsSecrets) => Self::Possible,
            Some(Meaning::LikelySecret) => Self::Likely,
            Some(Meaning::SureSecret) => Self::Credential,
            None => Self::Public,
        }
    }

    /// The secrecy of what the map `parent` has under `key`.
    pub fn under(self, parent: &Node, key: &str) -> Self {
        let has = |sibling| parent.get(sibling).is_some_and(|value| value.as_str() != Some(""));
        match key {
            _ if self == Self::Data || key.ends_with("/last-applied-configuration") => Self::Data,
            _ if self == Self::Schema => self,
            "openAPIV3Schema" => Self::Schema,
            "auth" if parent.str_at("auth").is_some_and(is_docker_login) => Self::Likely,
            // A chart's `extraObjects` can hold a Secret at any depth.
            "data" | "stringData" if parent.str_at("kind") == Some("Secret") => Self::Data,
            "value" if self > Self::Public => Self::Likely,
            "value" => parent.str_at("name").map_or(Self::Public, Self::of_name).max(Self::Public),
            _ if self == Self::Reference => self,
            // Beside one of these keys, `secretKey` only names a key of a Secret.
            "secretKey" if has("remoteRef") || has("secretName") => Self::Reference,
            // A list under `secrets` holds the names of Secrets.
            "secrets" if parent.get(key).is_some_and(Node::is_list) => Self::Public,
            _ => match Self::of_name(key) {
                Self::Public if self > Self::Public && !names::describes_secret(key) => {
                    Self::Possible
                }
                unchanged => unchanged,
            },
        }
    }

    /// The secrecy of the item at `index` of a list: in `args`, a flag says what the next one is.
    pub fn of_item(self, items: &[Node], index: usize) -> Self {
        let text = |at: usize| items.get(at).and_then(Node::as_str);
        let follows_flag = index.checked_sub(1).and_then(text).is_some_and(names::is_secret_flag);
        let is_flag = text(index).is_some_and(|argument| argument.starts_with("--"));
        if follows_flag && !is_flag && self != Self::Schema { self.max(Self::Likely) } else { self }
    }

    /// Whether `node`, which stands in such a place, is itself a secret.
    pub fn hides(self, node: &Node) -> bool {
        match &node.value {
            _ if self <= Self::Public || is_placeholder(node) => false,
            Value::Null | Value::List(_) | Value::Map(_) => false,
            Value::Bool(..) => self == Self::Data,
            Value::Str(text) => self == Self::Data || !["", "true", "false"].contains(&&**text),
            Value::Number(..) => self > Self::Possible,
            Value::Hole(_) => true,
        }
    }

    /// Calls `visit` on `node` and all below it, with its secrecy and the keys that lead to it.
    pub fn walk<'a>(self, node: &'a Node, visit: &mut impl FnMut(Self, &[&'a str], &'a Node)) {
        fn below<'a>(
            secrecy: Secrecy,
            node: &'a Node,
            keys: &mut Vec<&'a str>,
            visit: &mut impl FnMut(Secrecy, &[&'a str], &'a Node),
        ) {
            visit(secrecy, keys, node);
            for (index, item) in node.items().iter().enumerate() {
                below(secrecy.of_item(node.items(), index), item, keys, visit);
            }
            for entry in node.entries() {
                keys.push(&entry.key);
                below(secrecy.under(node, &entry.key), &entry.value, keys, visit);
                keys.pop();
            }
        }
        below(self, node, &mut Vec::new(), visit);
    }
}

/// Every literal in `node` whose place is `at_least` so secret, with the keys that lead to it.
pub fn literals(node: &Node, at_least: Secrecy) -> Vec<(Vec<&str>, &Node)> {
    let mut found = Vec::new();
    Secrecy::Public.walk(node, &mut |secrecy, keys, node| {
        if secrecy >= at_least && secrecy.hides(node) {
            found.push((keys.to_vec(), node));
        }
    });
    found
}
