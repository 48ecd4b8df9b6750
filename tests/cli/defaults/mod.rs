//! What a project gets without setting anything: the right result, or a refusal.
#![cfg(unix)]

mod gate;
mod helm_setup;
mod masking;
mod secrets;
mod slips;
mod values;

use serde_json::json;

use crate::support::{Outcome, Project};

/// The clusters `dev` and `prod-a`, with the label `env`, and more settings in flow style.
fn fleet(settings: &str) -> Project {
    let project = Project::empty();
    let clusters = "dev: {region: r, labels: {env: dev}}, prod-a: {region: r, labels: {env: prod}}";
    project
        .write("helmsynth.yaml", format!("helmsynth: {{clusters: {{{clusters}}}, {settings}}}\n"));
    project
}

fn git(project: &Project, args: &[&str]) -> Outcome {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    Outcome::of(project.command_of("git").args(identity).args(args)).succeeds()
}

fn commit(project: &Project) {
    git(project, &["init", "--quiet"]);
    git(project, &["add", "--all"]);
    git(project, &["commit", "--quiet", "--allow-empty", "--message", "test"]);
}

fn gate(project: &Project) -> Outcome {
    project.run(&["diff", "--base", "HEAD", "--fail-on", "deleted,replaced,orphaned"])
}

fn allow(project: &Project, code: &str) {
    project.set("helmsynth.allow", json!([{"code": code}]));
}
