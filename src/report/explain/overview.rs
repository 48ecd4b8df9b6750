//! `explain` without a name: all regions, releases, tokens and skipped files.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Masker, source};
use crate::argocd::{self, Block};
use crate::bundle::Skipped;
use crate::diagnostic::words;
use crate::report::style::{BOLD, paint};
use crate::report::table::table;
use crate::report::{RegionNames, group};
use crate::synth::Plan;
use crate::yaml::Node;

/// One region's part.
#[derive(Serialize)]
pub struct Overview {
    #[serde(skip)]
    pub region: Arc<str>,
    cluster_name: String,
    argocd: Block,
    tokens: BTreeMap<String, TokenRow>,
    releases: Vec<ReleaseRow>,
    skipped: Vec<Skipped>,
    #[serde(skip)]
    objects: usize,
}

#[derive(Serialize)]
struct TokenRow {
    state: &'static str,
    value: Option<Node>,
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
    pub fn of(plan: &Plan) -> Self {
        let masker = Masker::new(plan);
        let region = &plan.region;
        let tokens = region.scope.tokens.all().into_iter().map(|(name, token)| {
            let row = TokenRow {
                state: token.state.name(),
                value: masker.token(name, token),
                source: source(token),
            };
            (name.to_owned(), row)
        });
        let releases = region.profile.releases.iter().map(|release| ReleaseRow {
            name: release.name.clone(),
            enabled: release.enabled.value,
            chart: release.chart.chart.clone(),
            version: release.chart.version.clone(),
            namespace: release.chart.namespace.clone(),
        });
        Self {
            region: region.name.clone(),
            cluster_name: region.cluster_name.clone(),
            argocd: region.profile.argocd.clone(),
            tokens: tokens.collect(),
            releases: releases.collect(),
            skipped: plan.skipped.clone(),
            objects: plan.objects().count(),
        }
    }

    /// `value`, with the names of this region and its cluster as placeholders.
    fn generalized(&self, value: &str) -> String {
        words::replace_word(
            &words::replace_word(value, &self.cluster_name, "{cluster_name}"),
            &self.region,
            "{region}",
        )
    }

    pub fn text(all: &[Self]) -> String {
        let names = RegionNames(all.iter().map(|own| own.region.clone()).collect());
        let place = |regions: &[Arc<str>]| {
            if regions.len() < all.len() { names.name(regions) } else { String::new() }
        };
        let on = |enabled: bool| if enabled { "on" } else { "off" }.to_owned();
        let regions = all.iter().map(|own| {
            let releases = own.releases.iter().filter(|release| release.enabled).count();
            [
                own.region.to_string(),
                own.cluster_name.clone(),
                on(own.argocd.enabled),
                releases.to_string(),
                own.objects.to_string(),
            ]
        });
        let mut text =
            table(["REGION", "CLUSTER", "ARGO CD", "RELEASES", "OBJECTS"], regions.collect());

        let releases = all.iter().flat_map(|own| {
            own.releases.iter().map(|release| (&release.name, (release, own.region.clone())))
        });
        let releases = group(releases).into_iter().flat_map(|(_, variants)| {
            let rows = variants.into_iter().map(|(release, region)| {
                let chart = format!("{} {}", release.chart, release.version);
                (
                    [release.name.clone(), on(release.enabled), chart, release.namespace.clone()],
                    region,
                )
            });
            group(rows).into_iter().map(|([name, state, chart, namespace], regions)| {
                [name, state, chart, namespace, place(&regions)]
            })
        });
        text += &table(["RELEASE", "STATE", "CHART", "NAMESPACE", "REGIONS"], releases.collect());

        let mut tokens = group(
            all.iter()
                .flat_map(|own| own.tokens.iter().map(move |(name, token)| (name, (token, own)))),
        );
        tokens.sort_by_key(|(name, _)| *name);
        let tokens = tokens.into_iter().flat_map(|(name, variants)| {
            let varies = variants.iter().any(|(token, _)| token.value != variants[0].0.value);
            let rows = variants.into_iter().map(move |(token, own)| {
                let value = token.value.as_ref().map_or(format!("({})", token.state), Node::json);
                (
                    (if varies { own.generalized(&value) } else { value }, &token.source),
                    own.region.clone(),
                )
            });
            group(rows).into_iter().map(move |((value, source), regions)| {
                [
                    name.clone(),
                    words::shorten(&value, 48).into_owned(),
                    source.clone(),
                    place(&regions),
                ]
            })
        });
        text += &table(["TOKEN", "VALUE", "SOURCE", "REGIONS"], tokens.collect());

        let skipped = all.iter().flat_map(|own| {
            own.skipped.iter().map(|file| ((&file.template, file.why()), own.region.clone()))
        });
        let skipped = group(skipped)
            .into_iter()
            .map(|((file, why), regions)| [file.clone(), why, place(&regions)]);
        text += &table(["SKIPPED", "BECAUSE", "REGIONS"], skipped.collect());
        text + &all
            .iter()
            .find(|own| own.argocd.enabled)
            .map(Self::how_to_reach_the_ui)
            .unwrap_or_default()
    }

    fn how_to_reach_the_ui(&self) -> String {
        let kubectl = format!("kubectl --context {} -n {}", self.cluster_name, argocd::NAMESPACE);
        format!(
            "{}\n  {kubectl} port-forward service/argocd-server 8080:80\n\
             Open http://localhost:8080 and log in as admin. This prints the password:\n  \
             {kubectl} get secret argocd-initial-admin-secret -o jsonpath='{{.data.password}}' | base64 -d\n",
            paint(BOLD, format!("The Argo CD UI of {}:", self.region)),
        )
    }
}
