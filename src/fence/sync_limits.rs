//! The settings of the installed Argo CD that decide what it syncs.

use std::sync::LazyLock;

use regex::Regex;

use super::names::LOCAL_CLUSTER;
use super::pattern;
use super::rights::{SyncRefusal, for_the_platform};
use crate::base::{Diagnostic, Source};
use crate::kube::ObjectId;
use crate::yaml::{self, Dialect, Node};

const SIZE: &str = "reposerver.max.combined.directory.manifests.size";
const USUAL_SIZE: u64 = 10_000_000;

static EXCLUDED: LazyLock<Node> = LazyLock::new(|| {
    let text = include_str!("../../config/argocd-exclusions.yaml");
    let source = Source::new("config/argocd-exclusions.yaml", text);
    yaml::read(&source).expect("the built-in exclusions are valid YAML").remove(0)
});

/// What the values of the `argocd` release say of kinds and sizes.
pub struct SyncLimits {
    exclusions: Vec<Filter>,
    inclusions: Vec<Filter>,
    /// The most that one Application's manifest files may hold together.
    pub most_bytes: u64,
}

/// An entry of `resource.exclusions` or `resource.inclusions`. An empty list matches all.
struct Filter {
    groups: Vec<Option<Regex>>,
    kinds: Vec<String>,
}

impl Filter {
    /// Those of `list` that hold for the cluster in which Argo CD runs.
    fn all(list: &[Node]) -> Vec<Self> {
        fn texts<'a>(entry: &'a Node, key: &str) -> impl Iterator<Item = &'a str> {
            entry.items_at(key).iter().filter_map(Node::as_str)
        }
        let globs = |entry, key| texts(entry, key).map(pattern::compile).collect::<Vec<_>>();
        list.iter()
            .filter(|entry| admits(&globs(entry, "clusters"), LOCAL_CLUSTER))
            .map(|entry| Self {
                groups: globs(entry, "apiGroups"),
                kinds: texts(entry, "kinds").map(str::to_owned).collect(),
            })
            .collect()
    }

    fn matches(&self, id: &ObjectId) -> bool {
        admits(&self.groups, id.group())
            && (self.kinds.is_empty()
                || self.kinds.iter().any(|kind| kind == "*" || *kind == id.kind))
    }
}

fn admits(globs: &[Option<Regex>], text: &str) -> bool {
    globs.is_empty() || globs.iter().flatten().any(|glob| glob.is_match(text))
}

impl SyncLimits {
    pub fn of(values: &Node) -> Result<Self, Diagnostic> {
        let setting = |map: &str, key: &str| values.at(map).and_then(|map| map.get(key));
        let mut exclusions = Filter::all(EXCLUDED.items_at("always"));
        exclusions.extend(match setting("configs.cm", "resource.exclusions") {
            Some(setting) => filters(setting)?,
            None => Filter::all(EXCLUDED.items_at("chart")),
        });
        let inclusions = setting("configs.cm", "resource.inclusions").map(filters).transpose()?;
        let size = setting("configs.params", SIZE).filter(|size| !size.is_null());
        Ok(Self {
            exclusions,
            inclusions: inclusions.unwrap_or_default(),
            most_bytes: size.map(bytes).transpose()?.unwrap_or(USUAL_SIZE),
        })
    }

    /// Why Argo CD would leave the object out, and still report the Application as synced.
    pub fn refusal(&self, id: &ObjectId) -> Option<SyncRefusal> {
        let lists = |filters: &[Filter]| filters.iter().any(|filter| filter.matches(id));
        let why = if lists(&self.exclusions) {
            "in its `resource.exclusions`"
        } else if !self.inclusions.is_empty() && !lists(&self.inclusions) {
            "not in its `resource.inclusions`"
        } else {
            return None;
        };
        Some(for_the_platform(format!(
            "Argo CD drops every {}, because the kind is {why}",
            id.kind
        )))
    }
}

fn filters(setting: &Node) -> Result<Vec<Filter>, Diagnostic> {
    let text = if setting.is_null() { Some("") } else { setting.as_str() };
    let read = |text| yaml::read_as(&Source::new("", text), Dialect::Helm, |_| false).ok();
    match text.and_then(read).as_deref() {
        Some([]) => Ok(Vec::new()),
        Some([list]) if list.is_list() => Ok(Filter::all(list.items())),
        _ => Err(Diagnostic::error("lint cannot tell which kinds this lets Argo CD sync")
            .at(&setting.span)
            .hint("write a string that holds a YAML list of `apiGroups` and `kinds`")),
    }
}

fn bytes(quantity: &Node) -> Result<u64, Diagnostic> {
    const UNITS: [(&str, u64); 7] = [
        ("", 1),
        ("k", 1_000),
        ("M", 1_000_000),
        ("G", 1_000_000_000),
        ("Ki", 1 << 10),
        ("Mi", 1 << 20),
        ("Gi", 1 << 30),
    ];
    let text = quantity.text();
    let count = UNITS.iter().find_map(|(unit, factor)| {
        text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(*factor)
    });
    match count {
        Some(0) => Ok(u64::MAX),
        Some(count) => Ok(count),
        None => Err(Diagnostic::error(format!("lint cannot read this `{SIZE}`"))
            .at(&quantity.span)
            .hint("write a whole number and a unit, such as \"20M\"")),
    }
}
