//! A hub that runs the output of a released version moves to today's in one merge.

use super::hub::{git, register, settle, start_argocd, uids};
use crate::bundle::released::format_2;
use crate::support::{Cluster, Snapshot};

const GIT_URL: &str = "https://git.example.com/acme/platform.git";

#[test]
#[ignore = "needs Helm, an API server and Argo CD"]
fn every_uid_stays_and_no_delete_hook_runs() {
    let ((project, _repository), cluster) = (format_2(), Cluster::with_controllers());
    let url = format!("file://{}", project.root().display());
    for (path, text) in Snapshot::of(project.root()).files() {
        project.write(path, text.replace(GIT_URL, &url));
    }
    git(&project, &["init", "--quiet", "--initial-branch=main"]);
    let commit = || {
        git(&project, &["add", "--all", "rendered"]);
        git(&project, &["commit", "--quiet", "--message=change"]);
        git(&project, &["rev-parse", "HEAD"]).trim().to_owned()
    };
    let released = commit();
    let argocd = start_argocd(&cluster);
    register(&cluster, "prod", &cluster);
    let root = project.read("rendered/argocd/argocd-root.yaml");
    cluster.apply(&root);
    argocd.await_synced("prod.post-helm", &released);
    settle(&cluster, &released, &[]);
    let kinds = "applications,cm,crd,namespaces,pvc,sa";
    let before = uids(&cluster, kinds);
    assert!(before.contains_key("PersistentVolumeClaim/data"));

    for command in ["lock", "synth"] {
        project.run(&[command, "--context-file", "argocd.yaml"]).succeeds();
    }
    assert_eq!(project.read("rendered/argocd/argocd-root.yaml"), root);
    let upgraded = commit();
    argocd.await_synced("prod.store", &upgraded);
    settle(&cluster, &upgraded, &[]);
    let after = uids(&cluster, kinds);
    for (name, uid) in &before {
        assert_eq!(after.get(name), Some(uid), "{name}");
    }
    assert!(!after.contains_key("ConfigMap/farewell"));
    let claim = cluster.get("store", "pvc/data").unwrap();
    assert_eq!(claim["metadata"]["annotations"]["argocd.argoproj.io/sync-options"], "Prune=false");
}
