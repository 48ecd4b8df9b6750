//! Random histories of a project, in which objects and releases come, move and go.

use serde_json::json;

use super::objects::{claim, map};
use crate::support::Project;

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
pub struct Commit {
    /// For each object, its place in `HOMES` if it has one, and the version of its content.
    objects: [(Option<usize>, usize); 6],
    /// For each release: 0 as by default, 1 hydrated, 2 disabled, 3 removed.
    releases: [usize; 2],
}

impl Commit {
    pub fn first() -> Self {
        Self { objects: [2, 3, 0, 1, 2, 3].map(|home| (Some(home), 0)), ..Self::default() }
    }

    /// What follows `commits`: a rollback, a commit whose parent is never deployed, or an ordinary one.
    pub fn after(commits: &[Self], dice: &mut Dice) -> Self {
        let last = commits.last().unwrap();
        match dice.below(5) {
            0 => commits[dice.below(commits.len())].clone(),
            1 => last.next(dice).next(dice),
            _ => last.next(dice),
        }
    }

    /// A disabled release's objects go when it is uninstalled, or comes back without them.
    pub fn wakes_a_release_of(&self, earlier: &Self) -> bool {
        (0..2).any(|at| earlier.releases[at] == 2 && self.releases[at] != 2)
    }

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

    pub fn write(&self, project: &Project) {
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
        project
            .template("all.yaml", &(map("anchor") + &text_in(0)))
            .releases(&[("a", keys[0], &text_in(2)), ("b", keys[1], &text_in(3))]);
        project
            .write("group/a.yaml", map("grouped") + &text_in(1))
            .set("helmsynth.manifests", json!({"g": {"path": "group"}}));
        project.set("helmsynth.removed", removed.collect());
    }
}
