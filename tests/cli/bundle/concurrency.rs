//! Runs that meet each other, or are killed.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::{Outcome, Project, Snapshot};

type Flags = [&'static str; 2];

/// Enough regions that a run takes a while to write.
fn regions(project: Project) -> Project {
    let regions: Vec<String> = (1..=40).map(|n| format!("eu-west-{n}")).collect();
    project.regions(&regions.iter().map(String::as_str).collect::<Vec<_>>());
    project
}

/// A fleet, and two versions of it that differ in every region.
struct Fleet {
    project: Project,
    flags: [Flags; 2],
    outputs: [Snapshot; 2],
    /// A file of the first region that only the second version has.
    new_file: &'static str,
}

impl Fleet {
    fn new(make: fn() -> Project, flags: [Flags; 2], new_file: &'static str) -> Self {
        let output = |flags: Flags| {
            let fresh = regions(make());
            fresh.synth_with(&flags);
            fresh.rendered()
        };
        Self { project: regions(make()), flags, outputs: flags.map(output), new_file }
    }

    fn plain() -> Self {
        let flags =
            [["-c", "helmsynth.tenancy.prefix=red"], ["-c", "helm.argocd.gitops.repo_url="]];
        Self::new(Project::minimal_example, flags, "prune.yaml")
    }

    /// Its cache is empty, so the runs fill that as well.
    fn with_charts() -> Self {
        let flags = [
            ["-c", "helmsynth.releases.app.namespace=red"],
            ["-c", "helmsynth.releases.app.path=charts/next"],
        ];
        Self::new(Project::with_local_charts, flags, "charts/app/files/next/deep/a.txt")
    }

    fn start_synth(&self, flags: Flags) -> Child {
        start(&self.project, &[&["synth"], &flags[..]].concat())
    }

    /// The first round has no output folder yet.
    fn run_at_once(&self) {
        for _ in 0..4 {
            let [first, second] = self.flags.map(|flags| self.start_synth(flags));
            for run in [start(&self.project, &["diff"]), first, second] {
                Outcome::from(run.wait_with_output().unwrap()).succeeds();
            }
            let output = self.project.rendered();
            assert!(self.outputs.contains(&output), "the folder is neither run's output");
        }
    }

    fn kill_and_run_again(&self) {
        let Self { project, flags: [old_flags, new_flags], outputs: [old, new], new_file } = self;
        let new_file = format!("rendered/eu-west-1/{new_file}");
        project.synth_with(old_flags);
        assert!(!project.has(&new_file));
        let mut run = self.start_synth(*new_flags);
        // So the kill comes while the run is writing.
        while !project.has(&new_file) && run.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        run.kill().unwrap();
        run.wait().unwrap();

        let known: Vec<_> = old.files().chain(new.files()).collect();
        for file @ (path, _) in project.rendered().files() {
            let is_output = known.iter().any(|(name, _)| *name == path);
            assert!(!is_output || known.contains(&file), "{path} is neither old nor new");
        }
        project.synth_with(new_flags);
        assert!(project.rendered() == *new, "the next run left a difference");
        assert!(project.has(&new_file));
    }
}

fn start(project: &Project, args: &[&str]) -> Child {
    project.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn two_runs_at_once_do_not_mix() {
    Fleet::plain().run_at_once();
}

#[test]
#[ignore = "needs Helm"]
fn two_runs_at_once_share_the_cache_and_do_not_mix_charts() {
    Fleet::with_charts().run_at_once();
}

#[test]
fn a_killed_run_leaves_whole_files_and_the_next_mends_the_rest() {
    Fleet::plain().kill_and_run_again();
}

#[test]
#[ignore = "needs Helm"]
fn a_killed_run_leaves_whole_charts_and_the_next_mends_the_rest() {
    Fleet::with_charts().kill_and_run_again();
}

/// Holds the output folder as a run that is writing does.
#[cfg(unix)]
fn hold(project: &Project) -> File {
    let folder = File::open(project.path("rendered")).unwrap();
    folder.lock().unwrap();
    folder
}

#[cfg(unix)]
#[track_caller]
fn assert_waits(run: &mut Child) {
    let mut line = String::new();
    BufReader::new(run.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "note: waiting for another run that uses rendered\n");
}

#[cfg(unix)]
#[test]
fn a_wait_is_announced() {
    let project = Project::new();
    project.synth();
    for command in ["synth", "check", "diff"] {
        project.run(&[command]).succeeds().never_says("waiting");
        let held = hold(&project);
        let mut run = start(&project, &[command]);
        assert_waits(&mut run);
        drop(held);
        Outcome::from(run.wait_with_output().unwrap()).succeeds();
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_is_replaced_during_the_wait_is_waited_for_too() {
    let project = Project::minimal_example();
    project.synth();
    let old = hold(&project);
    let mut run = start(&project, &["diff"]);
    assert_waits(&mut run);

    fs::rename(project.path("rendered"), project.path("old")).unwrap();
    project.synth();
    let (new, file) = (hold(&project), "rendered/eu-west-1/values/argocd.yaml");
    let text = project.read(file);
    fs::remove_file(project.path(file)).unwrap();
    drop(old);
    assert_waits(&mut run);
    project.write(file, text);
    drop(new);
    Outcome::from(run.wait_with_output().unwrap()).succeeds();
}

#[cfg(unix)]
#[test]
fn a_report_that_nobody_reads_holds_no_lock() {
    let project = Project::new();
    project.synth();
    // More than a pipe holds, so the run is still printing when `synth` starts.
    let data = "x ".repeat(200_000);
    let object = json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "a", "namespace": "a"}, "data": {"a": data},
    });
    project.template("a.yaml", &object.to_string());
    let mut run = start(&project, &["diff", "--format", "json"]);
    run.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    File::open(project.path("rendered")).unwrap().try_lock().unwrap();
    assert!(run.try_wait().unwrap().is_none());
    assert!(run.wait_with_output().unwrap().status.success());
}
