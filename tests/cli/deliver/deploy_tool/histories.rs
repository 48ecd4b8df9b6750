//! Random histories of a project: each deploy deletes exactly what `diff` foretold, less data.

use std::collections::BTreeSet;

use serde_json::json;

use super::stage::{Stage, claim, map};
use crate::support::{Helm, Outcome, REGION};

/// A small seeded generator, so that a failure can be repeated.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

const HOMES: [&str; 4] = ["template", "group", "a", "b"];

/// One state of the project.
#[derive(Clone, Debug, Default)]
struct Commit {
    /// For each object, its place in `HOMES` if it has one, and the version of its content.
    objects: [(Option<usize>, usize); 6],
    /// For each release: 0 run by Helm, 1 hydrated, 2 disabled, 3 removed.
    releases: [usize; 2],
}

impl Commit {
    fn next(&self, dice: &mut Dice) -> Self {
        let mut next = self.clone();
        for _ in 0..3 {
            let at = dice.below(next.objects.len());
            match dice.below(5) {
                0 => next.objects[at].0 = None,
                1 => next.objects[at].1 += 1,
                2 => next.releases[at % 2] = dice.below(4),
                _ => next.objects[at].0 = Some(dice.below(HOMES.len())),
            }
        }
        next
    }

    fn write(&self, stage: &Stage) {
        let text_in = |home: usize| -> String {
            let here = self.objects.iter().enumerate().filter(|(_, (at, _))| *at == Some(home));
            here.map(|(number, (_, version))| match number {
                0 | 1 => claim(&format!("o{number}")),
                _ => map(&format!("o{number}")).replace(" a:", &format!(" a{version}:")),
            })
            .collect()
        };
        let keys = self
            .releases
            .map(|mode| ["", "hydrate: true", "enabled: false", "enabled: false"][mode]);
        let removed = [0, 1]
            .into_iter()
            .filter(|at| self.releases[*at] == 3)
            .map(|at| format!("release/{}", HOMES[at + 2]));
        stage
            .manifests(&text_in(0))
            .project
            .releases(&[("a", keys[0], &text_in(2)), ("b", keys[1], &text_in(3))]);
        stage
            .project
            .write("group/a.yaml", map("grouped") + &text_in(1))
            .set("helmsynth.manifests", json!({"g": {"path": "group"}}));
        stage.project.set("helmsynth.removed", removed.collect());
    }
}

fn run(helm: Helm, seed: u64) {
    let (stage, mut dice) = (Stage::new(helm), Dice(seed));
    let mut commits = vec![Commit {
        objects: [2, 3, 0, 1, 2, 3].map(|home| (Some(home), 0)),
        ..Commit::default()
    }];
    commits[0].write(&stage);
    stage.deploy();
    let mut deployed = commits[0].clone();
    // What an earlier `diff` called orphaned. No later one lists it, since no bundle has it.
    let mut orphans = BTreeSet::new();
    let mut deletions = 0;
    for _ in 0..12 {
        // A rollback, a commit whose deploy is skipped, or an ordinary one.
        let next = match dice.below(5) {
            0 => commits[dice.below(commits.len())].clone(),
            1 => deployed.next(&mut dice).next(&mut dice),
            _ => deployed.next(&mut dice),
        };
        next.write(&stage);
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
        // A disabled release's objects go when it is uninstalled, or comes back without them.
        let wakes_a_release = (0..2).any(|at| deployed.releases[at] == 2 && next.releases[at] != 2);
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
