//! What a project may add to an Application that we write, and the names and options that Argo CD
//! reads in one.

use crate::base::digest;
#[cfg(feature = "cluster")]
use crate::deliver::controller::Controller;
use crate::kube::{Object, names};
use crate::yaml::{Field, Node, Value};

pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
#[cfg(feature = "cluster")]
pub const CONTROLLER: Controller = Controller {
    field_manager: "argocd-controller",
    annotations: &["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id"],
};

/// Reads the `application` of a release or group. It may not set the source, the destination or
/// finalizers: those decide which objects are deployed or deleted, and `diff` would not see it.
pub fn read_overlay(field: Field) -> Option<Node> {
    let field = field.nullable().object(&["metadata", "spec"]);
    let metadata = field.get("metadata").object(&["name", "labels", "annotations"]);
    let is_literal = |field: &Field| field.node.is_some_and(|node| node.as_hole().is_none());
    let maps = ["labels", "annotations"].into_iter().flat_map(|key| metadata.get(key).entries());
    for text in maps.map(|(_, value)| value).chain([metadata.get("name")]).filter(is_literal) {
        text.nullable().string();
    }
    let spec = field.get("spec").object(&[
        "project",
        "syncPolicy",
        "ignoreDifferences",
        "info",
        "revisionHistoryLimit",
        "source",
    ]);
    let helm = spec.get("source").object(&["helm"]).get("helm");
    helm.object(&["passCredentials", "skipSchemaValidation"]);
    let policy = spec.get("syncPolicy").object(&[
        "automated",
        "syncOptions",
        "retry",
        "managedNamespaceMetadata",
    ]);
    policy.get("automated").object(&["enabled", "prune", "selfHeal", "allowEmpty"]);
    policy.get("retry").object(&["limit", "backoff", "refresh"]);
    for option in policy.get("syncOptions").items().iter().filter(|item| is_literal(item)) {
        option.string_that(
            |text| text.contains('='),
            "`Option=value`",
            "write, for example, \"Replace=true\"",
        );
    }
    for rule in spec.get("ignoreDifferences").items() {
        let keys = [
            "group",
            "kind",
            "name",
            "namespace",
            "jsonPointers",
            "jqPathExpressions",
            "managedFieldsManagers",
        ];
        rule.object(&keys).get("kind").required("`kind: Deployment`");
    }
    let switches = policy
        .get("automated")
        .entries()
        .into_iter()
        .chain(spec.get("source").get("helm").entries());
    for (_, switch) in switches.filter(|(_, value)| is_literal(value)) {
        switch.boolean();
    }
    for (_, label) in metadata.get("labels").entries() {
        let is_value = |text: &str| text.contains("{{") || names::is_label_value(text);
        if label.node.and_then(Node::as_str).is_some_and(|text| !is_value(text)) {
            label.report(
                label
                    .error("is not a label's value")
                    .hint("use at most 63 letters, digits, `-`, `_` and `.`"),
            );
        }
    }
    if is_literal(&spec.get("project")) {
        spec.get("project").string();
    }
    spec.get("revisionHistoryLimit").integer(0..=u32::MAX.into());
    // An empty key must not take our own settings under it away.
    let ours = [
        "metadata",
        "metadata.name",
        "metadata.annotations",
        "spec",
        "spec.source",
        "spec.source.helm",
        "spec.syncPolicy",
    ];
    let overlay = field.node.filter(|node| node.is_map())?;
    let empty = ours.iter().filter(|path| overlay.at(path).is_some_and(Node::is_null));
    Some(
        empty
            .fold(overlay.clone(), |node, path| node.without(&path.split('.').collect::<Vec<_>>())),
    )
}

/// `overlay` over `application`, where `null` removes a key. Its `ignoreDifferences` and
/// `syncOptions` add to ours, and an option replaces ours of the same name.
pub fn overlaid(application: &Node, overlay: &Node) -> Node {
    fn without_nulls(node: &Node) -> Node {
        node.map_children(|_, child| (!child.is_null()).then(|| without_nulls(child)))
    }
    let mut merged = application.merged(overlay);
    let name = |item: &Node| Some(item.as_str()?.split_once('=')?.0.to_owned());
    for path in ["spec.ignoreDifferences", "spec.syncPolicy.syncOptions"] {
        let theirs = overlay.items_at(path);
        let is_replaced = |option: &Node| {
            name(option).is_some() && theirs.iter().any(|other| name(other) == name(option))
        };
        let ours = application.items_at(path).iter().filter(|option| !is_replaced(option));
        let all: Node = Value::List(ours.chain(theirs).cloned().collect()).into();
        if all.has_children() {
            merged = merged.merged(&all.nested(&path.split('.').collect::<Vec<_>>()));
        }
    }
    without_nulls(&merged)
}

/// The value of `Prune` among an object's own sync options.
pub fn prune_option(object: &Object) -> Option<&str> {
    let mut options = object.annotation(SYNC_OPTIONS)?.split(',');
    options.find_map(|option| option.trim().strip_prefix("Prune="))
}

/// `owner.part`, within the 63 characters of a label. Dots join them, since with dashes the cluster
/// `a-b` and its release `c` would get the name of the cluster `a` and its release `b-c`.
pub fn name(owner: &str, part: &str) -> String {
    let plain = owner.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let name = format!("{}.{part}", plain.trim_matches('-'));
    if name.len() <= 63 {
        return name;
    }
    let hash = digest::sha256(format!("{owner}.{part}").as_bytes());
    format!("{}-{}", name[..name.floor_char_boundary(54)].trim_end_matches(['.', '-']), &hash[..8])
}
