//! Random histories of a project: each deploy deletes exactly what `diff` foretold, less data.

use std::collections::BTreeSet;

use super::stage::Stage;
use crate::deliver::history::{Commit, Dice};
use crate::support::{Helm, Outcome, REGION};

fn run(helm: Helm, seed: u64) {
    let (stage, mut dice) = (Stage::new(helm), Dice(seed));
    let mut commits = vec![Commit::first()];
    commits[0].write(&stage.project);
    stage.deploy();
    let mut deployed = commits[0].clone();
    // What an earlier `diff` called orphaned. No later one lists it, since no bundle has it.
    let mut orphans = BTreeSet::new();
    let mut deletions = 0;
    for _ in 0..12 {
        let next = Commit::after(&commits, &mut dice);
        next.write(&stage.project);
        let (foretold, before) = (stage.project.foretold(), stage.live());
        stage.project.synth();
        let outcome = Outcome::of(&mut stage.command(&[])).succeeds();
        let after = stage.live();
        let context = format!("{deployed:?} to {next:?} in {REGION}: {foretold:?}\n{outcome}");
        let named = |action: &str| -> BTreeSet<String> {
            foretold
                .iter()
                .filter_map(|line| line.strip_prefix(action))
                .map(str::to_owned)
                .collect()
        };
        let expected: BTreeSet<String> =
            named("deleted ").into_iter().filter(|name| name.starts_with("ConfigMap/")).collect();
        let is_same = |name: &String| {
            after.get(name).is_some_and(|now| {
                now["metadata"]["uid"] == before[name]["metadata"]["uid"]
                    && now["metadata"]["deletionTimestamp"].is_null()
            })
        };
        let wakes_a_release = next.wakes_a_release_of(&deployed);
        let gone = before.keys().filter(|name| !is_same(name));
        let gone: BTreeSet<String> = gone
            .filter(|name| {
                !(wakes_a_release && orphans.contains(*name) && name.starts_with("ConfigMap/"))
                    || expected.contains(*name)
            })
            .cloned()
            .collect();
        assert_eq!(gone, expected, "{context}");
        stage.drift().succeeds();
        deletions += gone.len();
        orphans.extend(named("orphaned "));
        commits.push(next.clone());
        deployed = next;
    }
    assert!(deletions > 0);
}

#[test]
#[ignore = "needs an API server and Helm"]
fn with_helm_3() {
    run(Helm::V3, 3);
}

#[test]
#[ignore = "needs an API server and Helm"]
fn with_helm_4() {
    run(Helm::V4, 4);
}
