//! A Namespace or CRD must come before what needs it.

use super::context::CheckContext;
use crate::base::{Diagnostic, Diagnostics};
use crate::kube::names::STANDARD_NAMESPACES;
use crate::kube::references::Relation;
use crate::model::{HelmRole, Item, Origin, Providers};

pub fn check(context: &CheckContext, faults: &mut Diagnostics) {
    let deployment = context.deployment;
    let providers = Providers::of(deployment);
    for (position, item) in providers.items.iter().enumerate() {
        for (relation, at) in providers.needed_by(*item) {
            let provider = providers.items[at];
            let is_anothers = relation == Relation::Crd
                && item.object().is_some_and(|object| deployment.is_given_api_of(&object.id));
            // Argo CD applies the CRDs of an Application before its other objects.
            let is_sorted_by_argocd = context.settings.deploy_method.is_gitops()
                && item.release().zip(provider.release()).is_some_and(|(a, b)| a.name == b.name);
            if is_anothers
                || is_sorted_by_argocd
                || !comes_too_late(*item, provider, relation, at > position)
            {
                continue;
            }
            let needed = match relation {
                Relation::Namespace => format!("its Namespace `{}`", item.namespace()),
                _ => "its CRD".to_owned(),
            };
            let error =
                format!("{item} is applied before {needed}, which {provider} creates later");
            let error =
                Diagnostic::error(error).at(item.span()).also(provider.span(), "created here");
            faults.push(error.hint(way_out(*item, provider, relation)));
        }
    }
}

fn comes_too_late(item: Item, provider: Item, relation: Relation, is_later: bool) -> bool {
    let is_same_release =
        item.release().zip(provider.release()).is_some_and(|(a, b)| a.name == b.name);
    match (item, provider) {
        _ if relation == Relation::Namespace && STANDARD_NAMESPACES.contains(&item.namespace()) => {
            false
        }
        (Item::ChartObject(object, _), _) if object.only_on_upgrade => false,
        // The release itself has the same fault, and gets the error.
        (Item::ChartObject(_, release), _)
            if relation == Relation::Namespace && item.namespace() == release.chart.namespace =>
        {
            false
        }
        // Helm looks up the kinds of all of a release's objects before it creates the first.
        (Item::ChartObject(object, _), Item::ChartObject(crd, _)) if is_same_release => {
            relation == Relation::Crd
                && object.role == HelmRole::Managed
                && crd.role == HelmRole::Managed
        }
        _ => is_later && !is_same_release,
    }
}

fn way_out(item: Item, provider: Item, relation: Relation) -> String {
    let provider_name = match provider {
        Item::Object(_, origin) => origin.release(),
        _ => provider.release().map(|release| &*release.name),
    };
    match (item, provider, provider_name) {
        (
            Item::Object(_, Origin::Group { name }),
            Item::Object(_, Origin::Group { name: other }),
            _,
        ) => {
            format!("give the group `{name}` `after: {other}`")
        }
        (Item::Object(_, Origin::Group { name }), _, Some(other)) => {
            format!("give the group `{name}` `after: {other}`")
        }
        (Item::Object(_, Origin::Hydrated { release }), _, Some(other)) => {
            format!("give the release `{release}` `needs: [{other}]`")
        }
        (
            Item::Object(_, Origin::Template { name, .. }),
            Item::Object(_, Origin::Group { .. }),
            _,
        ) => {
            format!("rename the template to post-helm-{name}")
        }
        (_, Item::Object(_, Origin::Group { name }), _) => {
            format!("move the group `{name}` up: without `after` it comes before all releases")
        }
        (Item::Object(_, origin), Item::Object(_, other), _) if origin == other => {
            "move that object up in the file".to_owned()
        }
        (_, Item::Object(_, other), None) => {
            format!(
                "files apply in name order, `post-helm-*` last: rename {} to come first",
                other.name()
            )
        }
        (Item::Object(_, origin), ..) if relation == Relation::Crd => {
            format!("rename the template to post-helm-{}", origin.name())
        }
        (Item::Object(_, origin), ..) => {
            format!(
                "rename the template to post-helm-{}, or define the Namespace before it",
                origin.name()
            )
        }
        (Item::ChartObject(_, release), _, Some(other)) if release.name == other => {
            "Helm cannot install both at once: make the object a `post-helm-*` template".to_owned()
        }
        (Item::Release(_), _, other) => {
            format!("set `create_namespace: true`, or `needs: [{}]`", other.unwrap_or(""))
        }
        (Item::ChartObject(_, release), _, other) => {
            format!("give the release `{}` `needs: [{}]`", release.name, other.unwrap_or(""))
        }
    }
}
