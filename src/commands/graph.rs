//! `graph`.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::outcome::Outcome;
use super::output;
use super::session::Session;
use super::shared::Format;
use crate::base::{Result, words};
use crate::kube::references::{self, Relation};
use crate::model::{Cluster, Deployment, Item, Providers, ResourceId, Step};
use crate::print::ClusterNames;
use crate::{model, print};

pub fn run(session: &Session) -> Result<Outcome> {
    let graphs = session.run(|pipeline, faults| {
        Some(pipeline.each(faults, |rendered, _| {
            Some((rendered.config.cluster, Graph::of(&rendered.deployment)))
        }))
    })?;
    output::text(&match session.format {
        Format::Json => {
            output::json_by_region(graphs.iter().map(|(cluster, graph)| (&*cluster.name, graph)))
        }
        Format::Mermaid => draw(graphs, &MERMAID),
        _ => draw(graphs, &DOT),
    })?;
    Ok(Outcome::Success)
}

/// One cluster's steps, in order, and the dependencies between what they hold.
#[derive(Serialize, PartialEq, Eq, Hash, Clone)]
pub struct Graph {
    steps: Vec<GraphStep>,
    edges: BTreeSet<Edge>,
}

#[derive(Serialize, PartialEq, Eq, Hash, Clone)]
struct GraphStep {
    name: String,
    /// The ids of its objects, or of its release and that chart's objects.
    nodes: Vec<String>,
}

/// `from` depends on `to`.
#[derive(Serialize, PartialEq, Eq, Hash, Clone, PartialOrd, Ord)]
struct Edge {
    from: String,
    to: String,
    relation: Relation,
}

impl Graph {
    pub fn of(deployment: &Deployment) -> Self {
        let mut steps: Vec<GraphStep> = (deployment.steps.iter())
            .map(|step| match step {
                Step::Apply(file) => GraphStep {
                    name: format!("apply {}", model::path_of(&file.origin)),
                    nodes: file.objects.iter().map(|object| object.id.to_string()).collect(),
                },
                Step::Helm(release) => GraphStep {
                    name: format!("helm {} {}", release.chart.chart, release.chart.version),
                    nodes: std::iter::once(release.id().to_string())
                        .chain(release.objects().iter().map(|object| object.steady.id.to_string()))
                        .collect(),
                },
            })
            .collect();
        if !deployment.removals.prune.is_empty() {
            let nodes = deployment.removals.prune.iter().map(ToString::to_string).collect();
            steps.push(GraphStep { name: format!("prune {}", model::PRUNE), nodes });
        }
        for uninstall in &deployment.removals.uninstall {
            steps.push(GraphStep {
                name: "uninstall".to_owned(),
                nodes: vec![uninstall.id().to_string()],
            });
        }

        let (providers, kinds) = (Providers::of(deployment), &deployment.scopes);
        let objects: HashMap<_, _> = deployment
            .all_objects()
            .map(|object| (kinds.identity(&object.id), &object.id))
            .collect();
        let mut edges = BTreeSet::new();
        for item in &providers.items {
            let mut clusters: Vec<(Relation, ResourceId)> = providers
                .needed_by(*item)
                .map(|(relation, at)| (relation, providers.items[at].id()))
                .collect();
            let named = item.object().into_iter().flat_map(references::named_by);
            clusters.extend(named.filter_map(|(relation, other)| {
                Some((relation, ResourceId::from(*objects.get(&other)?)))
            }));
            if let Item::Release(release) = item {
                let needs = release.chart.needs.iter();
                clusters
                    .extend(needs.map(|need| (Relation::Needs, ResourceId::Release(need.clone()))));
            }
            let needs = clusters.into_iter().map(|(relation, to)| Edge {
                from: item.id().to_string(),
                to: to.to_string(),
                relation,
            });
            edges.extend(needs.filter(|edge| edge.from != edge.to));
        }
        Self { steps, edges }
    }
}

/// The few statements in which the two languages differ. Names of ours need no escaping.
pub struct Syntax {
    start: &'static str,
    end: &'static str,
    open_group: fn(&str, &str) -> String,
    close_group: &'static str,
    node: fn(&str, &str) -> String,
    edge: fn(&str, &str, &str) -> String,
    /// From one step to the next: their groups' names, then their first nodes'.
    sequence: fn([&str; 2], [&str; 2]) -> String,
    escape: fn(&str) -> String,
}

pub const DOT: Syntax = Syntax {
    start: "digraph helmsynth {\n  rankdir=LR;\n  compound=true;\n  node [shape=box];\n",
    end: "}\n",
    open_group: |name, label| format!("subgraph cluster_{name} {{ label=\"{label}\";"),
    close_group: "}",
    node: |name, label| format!("{name} [label=\"{label}\"];"),
    edge: |from, to, label| format!("{from} -> {to} [label=\"{label}\", constraint=false];"),
    sequence: |[a, b], [from, to]| {
        format!(
            "{from} -> {to} [ltail=cluster_{a}, lhead=cluster_{b}, style=dashed, label=\"then\"];"
        )
    },
    escape: |text| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"),
};

pub const MERMAID: Syntax = Syntax {
    start: "flowchart LR\n",
    end: "",
    open_group: |name, label| format!("subgraph {name}[\"{label}\"]"),
    close_group: "end",
    node: |name, label| format!("{name}[\"{label}\"]"),
    edge: |from, to, label| format!("{from} -->|{label}| {to}"),
    sequence: |[a, b], _| format!("{a} -.->|then| {b}"),
    escape: |text| {
        let safe = |c: char| c.is_alphanumeric() || " ,./:()-".contains(c);
        text.chars()
            .map(|c| if safe(c) { c.to_string() } else { format!("#{};", c as u32) })
            .collect()
    },
};

/// Clusters with the same graph are drawn once.
pub fn draw(graphs: Vec<(Arc<Cluster>, Graph)>, syntax: &Syntax) -> String {
    let names = ClusterNames::new(graphs.iter().map(|(cluster, _)| cluster));
    let label = |text: &str| (syntax.escape)(&words::printable(text));
    let mut text = syntax.start.to_owned();
    let mut line =
        |depth: usize, statement: &str| text += &format!("{}{statement}\n", "  ".repeat(depth));
    for (number, (graph, regions)) in
        print::group(graphs.into_iter().map(|(cluster, graph)| (graph, cluster.name.clone())))
            .iter()
            .enumerate()
    {
        line(1, &(syntax.open_group)(&format!("r{number}"), &label(&names.name(regions))));
        let mut nodes: HashMap<&str, String> = HashMap::new();
        let step_name = |position: usize| format!("r{number}s{position}");
        let node_name = |position: usize, index: usize| format!("r{number}s{position}n{index}");
        for (position, step) in graph.steps.iter().enumerate() {
            line(
                2,
                &(syntax.open_group)(
                    &step_name(position),
                    &label(&format!("step {}: {}", position + 1, step.name)),
                ),
            );
            for (index, id) in step.nodes.iter().enumerate() {
                line(3, &(syntax.node)(&node_name(position, index), &label(id)));
                nodes.entry(id).or_insert(node_name(position, index));
            }
            line(2, syntax.close_group);
        }
        for next in 1..graph.steps.len() {
            line(
                2,
                &(syntax.sequence)(
                    [&step_name(next - 1), &step_name(next)],
                    [&node_name(next - 1, 0), &node_name(next, 0)],
                ),
            );
        }
        for edge in &graph.edges {
            if let Some((from, to)) = nodes.get(&*edge.from).zip(nodes.get(&*edge.to)) {
                line(2, &(syntax.edge)(from, to, edge.relation.label()));
            }
        }
        line(1, syntax.close_group);
    }
    text + syntax.end
}
