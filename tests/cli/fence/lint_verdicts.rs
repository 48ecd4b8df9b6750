//! Holds `lint` and the real Argo CD to one table of cases.

#![cfg(unix)]

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::fence::lint_cases::{CASES, Case, MAP, ROLE, Verdict};
use crate::support::{
    ArgoCd, ChartRepo, Cluster, GitRepo, Project, REGION, ROOT_APPLICATION, Rights, shared_path,
};

fn project() -> Project {
    let gitops =
        json!({"repo_url": "file:///nowhere.git", "path": "apps", "sync_policy": "manual"});
    let project = Project::with_argocd(json!({"enabled": true, "gitops": gitops}));
    project.set("helmsynth.tenancy.extra_resources", json!({"": ["endpoints", "events"]}));
    project
}

fn repository((name, files, _): &Case, application: &str) -> GitRepo {
    let repository = GitRepo::new();
    for (position, (path, text)) in files.iter().enumerate() {
        let path = path.strip_prefix("../").map_or(format!("apps/{path}"), str::to_owned);
        let path = path.replace("APP", application);
        if let Some(target) = text.strip_prefix("-> ") {
            let link = repository.root().join(path);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            symlink(target, link).unwrap();
        } else {
            let text = text.replace("MAP", MAP).replace("ROLE", ROLE);
            let text = text.replace("NAME", &format!("{name}-{position}"));
            repository.write(&path, &text.replace("HALF", &"#".repeat(5_000_000)));
        }
    }
    repository
}

#[test]
fn lint_gives_each_cases_verdict() {
    let (project, mut wrong) = (project(), Vec::new());
    for case @ (name, _, verdict) in CASES {
        let repository = repository(case, "gco-gitops-root");
        let root = repository.root();
        let outcome = project.run(&["lint", root.to_str().unwrap(), "--format", "json"]);
        let says = |code, text| outcome.code == code && outcome.to_string().contains(text);
        let agrees = match *verdict {
            Verdict::Applies(count) if outcome.code == 0 => {
                let report = outcome.json();
                let found = report["regions"][REGION]["resources"].as_array().unwrap();
                let applied = found.iter().filter(|object| object["message"] == "");
                applied.map(|object| &object["id"]).collect::<HashSet<_>>().len() == count
            }
            Verdict::Applies(_) => false,
            Verdict::Fails(code, text) => says(code, text),
            Verdict::Drops(text) => says(1, text),
            Verdict::Unknown(text) => says(2, text),
        };
        if !agrees {
            wrong.push(format!("{name}: wanted {verdict:?}, got {outcome}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The fenced Argo CD of a bundle, with its own account's rights and the chart's settings.
#[test]
#[ignore = "needs an API server, Helm and Argo CD"]
fn argocd_gives_each_cases_verdict() {
    let (project, cluster, charts) = (project(), Cluster::with_controllers(), ChartRepo::start());
    let bundle = project.set("helmsynth.releases.argocd.repo_url", json!(charts.url())).synth();
    cluster.deploy(&bundle).succeeds();
    // The chart that tests install is a stand-in, which lacks the real one's defaults.
    let defaults = fs::read(shared_path("real-world/argo-cd/default-values.json")).unwrap();
    let defaults: Value = serde_json::from_slice(&defaults).unwrap();
    let labels = json!({"app.kubernetes.io/part-of": "argocd"});
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "argocd-cm", "namespace": "argocd", "labels": labels},
        "data": {"resource.exclusions": defaults["configs"]["cm"]["resource.exclusions"]}});
    cluster.apply(&settings.to_string());
    let (mut repositories, mut applications) = (Vec::new(), Vec::new());
    for case @ (name, ..) in CASES {
        let repository = repository(case, name);
        let mut application = bundle.object(ROOT_APPLICATION);
        application["metadata"]["name"] = json!(name);
        application["spec"]["source"]["repoURL"] = json!(repository.url());
        // One sync by hand, since an automated one is tried again for minutes.
        application["operation"] = json!({"sync": {"revision": repository.commit()}});
        applications.push(application);
        repositories.push(repository);
    }
    cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": applications}).to_string());
    let argocd = ArgoCd::start(&cluster, Rights::Fenced);

    let mut wrong = Vec::new();
    for (name, _, verdict) in CASES {
        let status =
            argocd.await_status(name, |status| status["operationState"]["finishedAt"].is_string());
        let sync = &status["operationState"];
        let objects = sync["syncResult"]["resources"].as_array().map_or(0, Vec::len);
        let applied = (sync["phase"] == "Succeeded").then_some(objects);
        let agrees = match *verdict {
            Verdict::Applies(count) => applied == Some(count),
            Verdict::Fails(..) => applied.is_none(),
            Verdict::Drops(_) => applied == Some(0),
            Verdict::Unknown(_) => applied.is_some(),
        };
        if !agrees {
            wrong.push(format!("{name}: wanted {verdict:?}, got {applied:?}: {}", sync["message"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
