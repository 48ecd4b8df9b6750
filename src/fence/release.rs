//! What is special about the release that installs the fenced Argo CD.

use super::names::RELEASE;
use crate::base::{Code, Diagnostic, Diagnostics};
use crate::fence::names::NAMESPACE;
use crate::yaml::Node;

/// Refuses each of the project's values that a value derived from `helm.argocd` would replace.
pub fn refuse_lost_values(written: &Node, derived: &Node, faults: &mut Diagnostics) {
    refuse_losses(written, derived, &format!("values.{RELEASE}"), faults);
}

fn refuse_losses(written: &Node, derived: &Node, path: &str, faults: &mut Diagnostics) {
    if written.is_map() && derived.is_map() {
        for entry in derived.entries() {
            if let Some(below) = written.get(&entry.key) {
                refuse_losses(below, &entry.value, &format!("{path}.{}", entry.key), faults);
            }
        }
    } else if written != derived {
        let owner = if path.contains(".repoServer") {
            "set `helm.argocd.repo_server` instead"
        } else {
            "it is part of the fence"
        };
        let error = Diagnostic::refusal(
            Code::DerivedValueWins,
            match derived.is_map() {
                true => {
                    format!("`{path}` drops the values below it, but the derived ones there stay")
                }
                false => format!("`{path}` is ignored, because a derived value wins over it"),
            },
        );
        faults.push(error.at(&written.span).hint(format!("remove it: {owner}")));
    }
}

/// What a reviewer should know of a change to the values of `release`.
pub fn note_on_upgrade(release: &str, [old, new]: [&Node; 2]) -> Option<&'static str> {
    let scales = |values: &Node| {
        values.at("repoServer.autoscaling.enabled").and_then(Node::as_bool) == Some(true)
    };
    (release == RELEASE && !scales(old) && scales(new)).then_some(
        "going from fixed replicas to the autoscaler drops the repo server to one replica until \
         the autoscaler acts",
    )
}

/// The commands that open a cluster's Argo CD in a browser.
pub fn how_to_reach_the_ui(cluster_name: &str) -> String {
    let kubectl = format!("kubectl --context {cluster_name} -n {NAMESPACE}");
    format!(
        "  {kubectl} port-forward service/argocd-server 8080:80\n\
         Open http://localhost:8080 and log in as admin. This prints the password:\n  \
         {kubectl} get secret argocd-initial-admin-secret \
         -o jsonpath='{{.data.password}}' | base64 -d\n"
    )
}
