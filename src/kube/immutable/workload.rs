//! Pods, and the kinds that make them.
//!
//! Server-side apply removes only the fields that it set before. A default belongs to nobody, so
//! it stays, even where it no longer fits the fields around it.

use super::stored;
use super::update::{Obstacle, RECREATE, Update};
use crate::yaml::Node;

pub fn deployment(update: &Update) -> Vec<Obstacle> {
    let had_default = update.old.str_at("spec.strategy.type") != Some("Recreate");
    let recreates = update.new.str_at("spec.strategy.type") == Some("Recreate");
    let stays = had_default
        && recreates
        && keeps_rolling_update(update, "spec.strategy", &["maxSurge", "maxUnavailable"]);
    Vec::from_iter(stays.then(|| {
        Obstacle::new(
            "spec.strategy",
            "keeps the server's default `rollingUpdate`, which `Recreate` forbids",
            "first deploy `strategy: {rollingUpdate: {maxSurge: 25%}}`, then `Recreate` with no \
             `rollingUpdate` key; `rollingUpdate: null` does not help",
        )
    }))
}

pub fn stateful_set(update: &Update) -> Vec<Obstacle> {
    // For this kind, the server defaults `rollingUpdate` only when it also defaults `type`.
    let had_default = ["type", "rollingUpdate"].map(|key| {
        update.old.at(&format!("spec.updateStrategy.{key}")).is_some_and(|node| !node.is_null())
    }) != [true, false];
    let stays = had_default
        && update.new.str_at("spec.updateStrategy.type") == Some("OnDelete")
        && keeps_rolling_update(update, "spec.updateStrategy", &["partition"]);
    Vec::from_iter(stays.then(|| {
        Obstacle::new(
            "spec.updateStrategy",
            "keeps the server's default `rollingUpdate`, which `OnDelete` forbids",
            "first deploy `updateStrategy: {rollingUpdate: {partition: 0}}`, then `OnDelete` with \
             no `rollingUpdate` key; `rollingUpdate: null` does not help",
        )
    }))
}

/// Whether the live object still has `rollingUpdate` after the update. `defaulted` are the keys
/// that the server always adds to it.
fn keeps_rolling_update(update: &Update, strategy: &str, defaulted: &[&str]) -> bool {
    let path = format!("{strategy}.rollingUpdate");
    match (update.old.at(&path), update.new.at(&path)) {
        (None, _) => true,
        (Some(_), None) => false,
        // Applying `null` keeps the map, and removes only the keys that we applied before.
        (Some(old), Some(_)) => defaulted.iter().any(|key| old.get(key).is_none()),
    }
}

/// The defaults that stay behind in a pod template that can otherwise change.
pub fn pod_template(update: &Update) -> Vec<Obstacle> {
    let path = match update.id.kind.as_str() {
        "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet" | "ReplicationController" => {
            "spec.template.spec"
        }
        "CronJob" => "spec.jobTemplate.spec.template.spec",
        "PodTemplate" => "template.spec",
        _ => return Vec::new(),
    };
    let (Some(old), Some(new)) = (update.old.at(path), update.new.at(path)) else {
        return Vec::new();
    };
    let mut obstacles = Vec::new();
    if keeps_account(old, new) {
        obstacles.push(Obstacle::new(
            &format!("{path}.serviceAccountName"),
            "stays as it is: the server restores it from its copy in `serviceAccount`",
            "name the account in `serviceAccountName`, as `default` if it is to have none",
        ));
    }
    if old.items_at("volumes").iter().any(|volume| gains_a_source(volume, new)) {
        obstacles.push(Obstacle::new(
            &format!("{path}.volumes"),
            "keeps the `emptyDir` that the server gave to a volume without a source",
            "give the volume a new name",
        ));
    }
    obstacles
}

/// The server fills each of the two fields from the other, and the newer one wins.
fn keeps_account(old: &Node, new: &Node) -> bool {
    const KEYS: [&str; 2] = ["serviceAccountName", "serviceAccount"];
    let given = |pod: &Node| {
        KEYS.map(|key| {
            pod.get(key).filter(|name| !name.is_null() && name.as_str() != Some("")).cloned()
        })
    };
    let ([old_name, old_alias], [new_name, new_alias]) = (given(old), given(new));
    let Some(live) = old_name.as_ref().or(old_alias.as_ref()) else { return false };
    let name_stays = old_name.is_none() && new.get(KEYS[0]).is_none();
    let alias_stays = old_alias.is_none() && new.get(KEYS[1]).is_none();
    new_name.is_none()
        && (name_stays || alias_stays)
        && *live != new_alias.unwrap_or("default".into())
}

fn gains_a_source(volume: &Node, new_pod: &Node) -> bool {
    let has_another = |new: &Node| {
        new.entries()
            .iter()
            .any(|entry| !matches!(&*entry.key, "name" | "emptyDir") && !entry.value.is_null())
    };
    let mut volumes = new_pod.items_at("volumes").iter();
    volume.entries().len() == 1
        && volumes.any(|new| new.get("name") == volume.get("name") && has_another(new))
}

pub fn job(update: &Update) -> Vec<Obstacle> {
    let [old, new] = update.stored("spec.completions");
    let [old_parallelism, new_parallelism] = update.stored("spec.parallelism");
    // The server sets `completions` to 1 whenever neither field is there.
    let one = || Some(Node::of(&1));
    let had_default = old.is_none() && old_parallelism.is_none();
    let loses_parallelism = old_parallelism.is_some() && new_parallelism.is_none();
    let before = if had_default { one() } else { old };
    let after = new.clone().or_else(|| one().filter(|_| had_default || loses_parallelism));
    let is_elastic = update.new.str_at("spec.completionMode") == Some("Indexed")
        && after == new_parallelism.clone().or_else(one);
    // Dropping even an empty map removes the labels that the server added to it.
    let drops = |path: &&str| update.old.at(path).is_some() && update.new.at(path).is_none();
    let loses_labels =
        ["spec.template.metadata", "spec.template.metadata.labels"].iter().any(drops);
    let mut obstacles = update.immutable([
        ("spec.completions", before != after && !is_elastic),
        ("spec.template", loses_labels && !update.changes("spec.template")),
    ]);
    let pods = new_parallelism.and_then(|count| count.as_number()?.as_u64());
    if had_default && new.is_none() && pods > Some(1) {
        let what_happens = "stays at the server's default of 1, so only one pod would run";
        obstacles.push(Obstacle::new("spec.completions", what_happens, RECREATE));
    }
    obstacles
}

pub fn pod(update: &Update) -> Vec<Obstacle> {
    let [old, new] = update.stored("spec").map(Option::unwrap_or_default);
    let deadline = |pod: &Node| pod.get("activeDeadlineSeconds")?.as_number()?.as_u64();
    let is_extended = deadline(&old).is_some_and(|old| deadline(&new).is_none_or(|new| new > old));
    let tolerations = |pod: &Node| -> Vec<Node> {
        let all = pod.items_at("tolerations").iter();
        all.map(|toleration| toleration.without(&["tolerationSeconds"])).collect()
    };
    let gates = |pod: &Node| pod.items_at("schedulingGates").to_vec();
    let exceeds = |some: Vec<Node>, all: Vec<Node>| some.iter().any(|item| !all.contains(item));
    update.immutable([
        ("spec", fixed_part_of_pod(update, update.old) != fixed_part_of_pod(update, update.new)),
        ("spec.containers", changes_pull_policy(update, "spec.containers")),
        ("spec.initContainers", changes_pull_policy(update, "spec.initContainers")),
        ("spec.activeDeadlineSeconds", is_extended),
        ("spec.tolerations", exceeds(tolerations(&old), tolerations(&new))),
        ("spec.schedulingGates", exceeds(gates(&new), gates(&old))),
    ])
}

/// Whether `imagePullPolicy` would change. Its default follows the image, but a default that the
/// server filled in stays when the image changes.
fn changes_pull_policy(update: &Update, containers: &str) -> bool {
    let is_given = |container: &Node| container.get("imagePullPolicy").is_some();
    let policy = |container: &Node| {
        let default = || container.str_at("image").map(stored::pull_policy);
        container.str_at("imagePullPolicy").or_else(default).map(str::to_owned)
    };
    let mut pairs = update.old.items_at(containers).iter().zip(update.new.items_at(containers));
    pairs.any(|(old, new)| (is_given(old) || is_given(new)) && policy(old) != policy(new))
}

/// A Pod without the fields that may change, and without the defaults that only a Pod gets.
fn fixed_part_of_pod(update: &Update, pod: &Node) -> Option<Node> {
    let spec = stored::field(update.id, pod, "spec")?;
    Some(spec.map_children(|key, value| match key? {
        "tolerations" | "activeDeadlineSeconds" | "schedulingGates" => None,
        "enableServiceLinks" if value.as_bool() == Some(true) => None,
        "serviceAccountName" if value.as_str() == Some("default") => None,
        "containers" | "initContainers" => Some(value.map_children(|_, container| {
            Some(with_requests(container).without(&["image"]).without(&["imagePullPolicy"]))
        })),
        _ => Some(value.clone()),
    }))
}

/// A Pod's container requests its limits, unless it says otherwise.
fn with_requests(container: &Node) -> Node {
    match container.at("resources.limits") {
        Some(limits) => limits.clone().nested(&["resources", "requests"]).merged(container),
        None => container.clone(),
    }
}
