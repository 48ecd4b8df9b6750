//! All the objects of one cluster, indexed for the checks across objects.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::makers::Makers;
use crate::base::{Code, Diagnostic, Span};
use crate::checks::context::CheckContext;
use crate::checks::schemas::of_placed;
use crate::kube::workload::Workload;
use crate::kube::{Identity, ObjectId, kinds};
use crate::model::Placed;

/// One cluster's objects, its charts' too.
pub struct Inventory<'a> {
    pub context: &'a CheckContext<'a>,
    pub objects: Vec<Placed<'a>>,
    pub workloads: Vec<(Placed<'a>, Workload<'a>)>,
    /// Positions in `objects`. A template that adds fields to a chart's object shares its identity.
    by_identity: HashMap<Identity<'a>, Vec<usize>>,
    makers: OnceCell<Makers<'a>>,
}

impl<'a> Inventory<'a> {
    pub fn of(context: &'a CheckContext<'a>) -> Self {
        let objects = Placed::all(context.deployment, |_| true);
        let mut by_identity: HashMap<_, Vec<usize>> = HashMap::with_capacity(objects.len());
        let identity = |placed: &Placed<'a>| context.deployment.scopes.identity(&placed.object.id);
        for (position, placed) in objects.iter().enumerate() {
            by_identity.entry(identity(placed)).or_default().push(position);
        }
        // Of an object and its additions, the chart's comes last and is the whole one.
        let whole = |(position, placed): (usize, &Placed<'a>)| {
            let workload = Workload::of(placed.object)?;
            (by_identity[&identity(placed)].last() == Some(&position))
                .then_some((*placed, workload))
        };
        let workloads = objects.iter().enumerate().filter_map(whole).collect();
        Self { context, objects, workloads, by_identity, makers: OnceCell::new() }
    }

    pub fn find(&self, target: &Identity<'a>) -> impl Iterator<Item = &Placed<'a>> + Clone {
        self.by_identity.get(target).into_iter().flatten().map(|position| &self.objects[*position])
    }

    pub fn identities(&self) -> impl Iterator<Item = &Identity<'a>> {
        self.by_identity.keys()
    }

    /// The objects to judge: those that `skip_validation` does not name.
    pub fn judged(&self) -> impl Iterator<Item = &Placed<'a>> {
        self.objects.iter().filter(|placed| !self.context.is_exempt(placed.object))
    }

    pub fn judged_workloads(&self) -> impl Iterator<Item = &(Placed<'a>, Workload<'a>)> {
        self.workloads.iter().filter(|(placed, _)| !self.context.is_exempt(placed.object))
    }

    pub fn makers(&self) -> &Makers<'a> {
        self.makers.get_or_init(|| Makers::of(&self.objects, &self.workloads))
    }

    /// Whether a chart that is not opened could put objects into `namespace`, which is empty for
    /// those that have none.
    pub fn is_partly_unknown(&self, namespace: &str) -> bool {
        let mut unopened =
            self.context.deployment.releases().filter(|release| release.contents.is_none());
        unopened.any(|release| namespace.is_empty() || release.chart.namespace == namespace)
    }

    /// The error that `placed` is sure not to work.
    pub fn error(&self, placed: &Placed, span: &Span, message: String) -> Diagnostic {
        self.locate(placed, Diagnostic::refusal(Code::WillNotWork, message).at(span))
    }

    /// The warning that `placed` needs something that someone else may make.
    pub fn warning(&self, placed: &Placed, span: &Span, message: String) -> Diagnostic {
        self.locate(placed, Diagnostic::warning(Code::MissingReference, message).at(span))
    }

    pub fn locate(&self, placed: &Placed, fault: Diagnostic) -> Diagnostic {
        of_placed(fault, placed, self.context.deployment.cluster.version())
    }
}

/// A reference names no version, and every built-in kind that one can name has `v1`.
pub fn id_of(target: &Identity) -> ObjectId {
    let version = if kinds::find(target.group, target.kind).is_some() { "v1" } else { "*" };
    let api_version = if target.group.is_empty() {
        version.to_owned()
    } else {
        format!("{}/{version}", target.group)
    };
    ObjectId::new(&api_version, target.kind, target.namespace, target.name)
}
