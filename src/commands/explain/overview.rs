//! `explain` without a name: all regions, releases, tokens and skipped files.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::token;
use crate::base::words;
use crate::fence;
use crate::fence::FenceConfig;
use crate::model::{Cluster, Skipped};
use crate::print::{BOLD, ClusterNames, group, paint, table, with_placeholders};
use crate::redact::Redacted;
use crate::render::Rendered;
use crate::yaml::Node;

/// One cluster's part.
#[derive(Serialize)]
pub struct Overview {
    #[serde(skip)]
    pub cluster: Arc<Cluster>,
    cluster_name: String,
    /// Only in a project that lists clusters.
    #[serde(rename = "cluster", skip_serializing_if = "Option::is_none")]
    variable: Option<Node>,
    /// Only in a project that has the built-in Argo CD.
    #[serde(skip_serializing_if = "Option::is_none")]
    argocd: Option<FenceConfig>,
    tokens: BTreeMap<String, TokenRow>,
    releases: Vec<ReleaseRow>,
    skipped: Vec<Skipped>,
    #[serde(skip)]
    objects: usize,
}

#[derive(Serialize)]
struct TokenRow {
    state: &'static str,
    value: Option<Redacted<Node>>,
    source: String,
}

#[derive(Serialize)]
struct ReleaseRow {
    name: String,
    enabled: bool,
    chart: String,
    version: String,
    namespace: String,
}

impl Overview {
    pub fn of(rendered: &Rendered) -> Self {
        let Rendered { config, deployment, .. } = rendered;
        let tokens = config.scope.tokens.all().into_iter().map(|(name, token)| {
            let row = TokenRow {
                state: token.state.name(),
                value: token::value(name, token, rendered),
                source: token::source(token),
            };
            (name.to_owned(), row)
        });
        let releases = config.profile.releases.iter().map(|release| ReleaseRow {
            name: release.name.clone(),
            enabled: release.enabled.value,
            chart: release.path.as_ref().map_or(&release.chart.chart, |path| &path.value).clone(),
            version: release.chart.version.clone(),
            namespace: release.chart.namespace.clone(),
        });
        Self {
            cluster: config.cluster.clone(),
            cluster_name: config.cluster.cluster_name.to_string(),
            variable: config.cluster.is_named_cluster().then(|| config.cluster.variable()),
            argocd: config
                .profile
                .releases
                .iter()
                .any(|release| release.is_built_in_argocd)
                .then(|| config.profile.argocd.clone()),
            tokens: tokens.collect(),
            releases: releases.collect(),
            skipped: deployment.metadata.skipped.clone(),
            objects: deployment.objects().count(),
        }
    }

    pub fn text(all: &[Self]) -> String {
        let names = ClusterNames::new(all.iter().map(|overview| &overview.cluster));
        let place = |regions: &[Arc<str>]| {
            if regions.len() < all.len() { names.name(regions) } else { String::new() }
        };
        let ui = all
            .iter()
            .find(|overview| overview.argocd.as_ref().is_some_and(|fence| fence.enabled))
            .map(Self::how_to_reach_the_ui);
        let heading = format!("{}S", names.noun().to_uppercase());
        [
            cluster_table(all),
            release_table(all, &heading, &place),
            token_table(all, &heading, &place),
            skipped_table(all, &heading, &place),
            ui.unwrap_or_default(),
        ]
        .concat()
    }

    fn how_to_reach_the_ui(&self) -> String {
        let heading = paint(BOLD, format!("The Argo CD UI of {}:", self.cluster.name));
        format!("{heading}\n{}", fence::how_to_reach_the_ui(&self.cluster_name))
    }
}

/// Names the clusters that a row holds for, or gives nothing if that is all of them.
type ClusterRow<'a> = dyn Fn(&[Arc<str>]) -> String + 'a;

fn on_or_off(enabled: bool) -> String {
    if enabled { "on" } else { "off" }.to_owned()
}

fn cluster_table(all: &[Overview]) -> String {
    let has_clusters = all.iter().any(|overview| overview.cluster.is_named_cluster());
    let rows = all.iter().map(|overview| {
        let Cluster { region, cluster_name, labels, kube_version, .. } = &*overview.cluster;
        let names = if has_clusters { [cluster_name, region] } else { [region, cluster_name] };
        let labels: Vec<String> =
            labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        [
            names[0].to_string(),
            names[1].to_string(),
            labels.join(","),
            kube_version.as_ref().map(|version| version.to_string()).unwrap_or_default(),
            overview.argocd.as_ref().map(|block| on_or_off(block.enabled)).unwrap_or_default(),
            overview.releases.iter().filter(|release| release.enabled).count().to_string(),
            overview.objects.to_string(),
        ]
    });
    let [first, second] = if has_clusters { ["CLUSTER", "REGION"] } else { ["REGION", "CLUSTER"] };
    table([first, second, "LABELS", "KUBERNETES", "ARGO CD", "RELEASES", "OBJECTS"], rows.collect())
}

fn release_table(all: &[Overview], heading: &str, place: &ClusterRow) -> String {
    let releases = all.iter().flat_map(|overview| {
        overview.releases.iter().map(move |release| (&release.name, (release, overview)))
    });
    let mut rows = Vec::new();
    for (name, variants) in group(releases) {
        let cells = variants.into_iter().map(|(release, sharers)| {
            let chart = format!("{} {}", release.chart, release.version);
            ((release.enabled, chart, &release.namespace), sharers.cluster.name.clone())
        });
        for ((enabled, chart, namespace), regions) in group(cells) {
            rows.push([
                name.clone(),
                on_or_off(enabled),
                chart,
                namespace.clone(),
                place(&regions),
            ]);
        }
    }
    table(["RELEASE", "STATE", "CHART", "NAMESPACE", heading], rows)
}

fn token_table(all: &[Overview], heading: &str, place: &ClusterRow) -> String {
    let tokens = all.iter().flat_map(|overview| {
        overview.tokens.iter().map(move |(name, token)| (name, (token, overview)))
    });
    let mut tokens = group(tokens);
    tokens.sort_by_key(|(name, _)| *name);
    let mut rows = Vec::new();
    for (name, variants) in tokens {
        let varies = variants.iter().any(|(token, _)| token.value != variants[0].0.value);
        let cells = variants.into_iter().map(|(token, sharers)| {
            let value = token.value.as_deref().map_or(format!("({})", token.state), Node::typed);
            let form =
                if varies { with_placeholders(&sharers.cluster, &value) } else { value.clone() };
            // Leave out the lines that each cluster has for itself. The first table lists those.
            let is_listed =
                sharers.variable.is_some() && ["CLUSTER_NAME", "REGION"].contains(&&**name);
            let source = if is_listed { "built in" } else { &token.source };
            ((form, source), (sharers.cluster.name.clone(), value))
        });
        for ((form, source), members) in group(cells) {
            let (regions, values): (Vec<_>, Vec<_>) = members.into_iter().unzip();
            let value = words::shorten(if let [only] = &values[..] { only } else { &form }, 48);
            rows.push([name.clone(), value.into_owned(), source.to_owned(), place(&regions)]);
        }
    }
    table(["TOKEN", "VALUE", "SOURCE", heading], rows)
}

fn skipped_table(all: &[Overview], heading: &str, place: &ClusterRow) -> String {
    let skipped = all.iter().flat_map(|overview| {
        overview
            .skipped
            .iter()
            .map(|file| ((&file.template, file.why()), overview.cluster.name.clone()))
    });
    let rows = group(skipped).into_iter();
    let rows = rows.map(|((file, why), regions)| [file.clone(), why, place(&regions)]);
    table(["SKIPPED", "BECAUSE", heading], rows.collect())
}
