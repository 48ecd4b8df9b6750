//! Random histories of a project: Argo CD deletes what `diff` foretold and no data, and ends synced.

use std::collections::BTreeSet;

use serde_json::json;

use super::changes;
use super::hub::{merge, settle, shop, start_argocd, uids};
use crate::deliver::history::{Commit, Dice};
use crate::support::{Cluster, wait_until};

#[test]
#[ignore = "needs Helm, an API server and Argo CD"]
fn each_merge_deletes_what_diff_foretold() {
    let (shop, cluster, mut dice) = (shop(), Cluster::with_controllers(), Dice(3));
    shop.set("helmsynth.deliver.argocd.mode", json!("in-cluster"));
    let mut commits = vec![Commit::first()];
    commits[0].write(&shop);
    let first = merge(&shop);
    let _argocd = start_argocd(&cluster);
    cluster.apply(&shop.read("rendered/one/argocd-root.yaml"));
    let await_merge = |commit: &str| {
        // The root decides which Applications there are.
        let wanted =
            std::fs::read_dir(shop.root().join("rendered/one/argocd")).unwrap().count() + 1;
        wait_until("the bundle's Applications", || {
            let found = uids(&cluster, "applications");
            (found.len() == wanted).then_some(()).ok_or(format!("{found:?}"))
        });
        settle(&cluster, commit, &[]);
    };
    await_merge(&first);
    let (mut orphans, mut deletions) = (BTreeSet::new(), 0);
    for _ in 0..6 {
        let (deployed, next) = (commits.last().unwrap(), Commit::after(&commits, &mut dice));
        next.write(&shop);
        let (foretold, before) = (changes(&shop), uids(&cluster, "cm,pvc"));
        await_merge(&merge(&shop));
        let after = uids(&cluster, "cm,pvc");
        let context = format!("{deployed:?} to {next:?}: {foretold:?}");
        let says = |action: &str, name: &str| foretold.contains(&format!("{action} {name}"));
        for (name, uid) in &before {
            let is_same = after.get(name) == Some(uid);
            if name.starts_with("PersistentVolumeClaim/") {
                assert!(is_same, "{name} in {context}");
            } else if says("deleted", name) {
                assert_eq!(after.get(name), None, "{name} in {context}");
                deletions += 1;
            } else if says("replaced", name) {
                // It keeps its uid if the new Application takes it before the old one prunes it.
                assert!(after.contains_key(name), "{name} in {context}");
            } else {
                let may_go = orphans.contains(name) && next.wakes_a_release_of(deployed);
                assert!(is_same || may_go, "{name} in {context}");
            }
            if says("orphaned", name) {
                orphans.insert(name.clone());
            }
        }
        commits.push(next);
    }
    assert!(deletions > 0);
}
