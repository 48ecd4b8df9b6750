//! Gathers one object's faults, and words them.

use super::ObjectField;
use crate::base::Diagnostic;
use crate::kube::value_display::ValueDisplay;
use crate::yaml::Node;

/// The most faults to report for one object. Finding each one's path takes a search of the object.
const MOST_FAULTS: usize = 100;

/// The keys and indexes from `node` down to `target`, last first.
fn steps(node: &Node, target: &Node) -> Option<Vec<String>> {
    if std::ptr::eq(node, target) {
        return Some(Vec::new());
    }
    let in_list =
        node.items().iter().enumerate().find_map(|(index, item)| {
            steps(item, target).map(|below| (below, format!("[{index}]")))
        });
    let (mut below, step) = in_list.or_else(|| {
        node.entries().iter().find_map(|entry| {
            steps(&entry.value, target).map(|below| (below, format!(".{}", entry.key)))
        })
    })?;
    below.push(step);
    Some(below)
}

impl ObjectField<'_> {
    /// The field's path. It is searched for only when there is a fault, so valid objects cost
    /// nothing.
    fn path(self) -> String {
        let hidden =
            self.under_free_key.filter(|_| matches!(self.report.values, ValueDisplay::Hidden));
        let target = hidden.unwrap_or(self.nearest);
        let mut steps = steps(&self.report.object.node, target).unwrap_or_default();
        steps.reverse();
        if hidden.is_some() {
            steps.pop();
            steps.push(".***".to_owned());
        } else {
            let absent = self.absent.iter().filter(|keys| !keys.is_empty());
            steps.extend(absent.map(|keys| format!(".{keys}")));
        }
        steps.concat().trim_start_matches('.').to_owned()
    }

    fn push(self, problem: &str, finish: impl FnOnce(Diagnostic) -> Diagnostic) {
        let mut faults = self.report.faults.borrow_mut();
        if faults.iter().len() < MOST_FAULTS {
            let message = format!("`{}` {problem} in {}", self.path(), self.report.object.id);
            let scalar = self.node().filter(|node| !node.is_map() && !node.is_list());
            let span = scalar.map_or(self.holder, |node| &node.span);
            faults.push(finish(Diagnostic::error(message).at(span)));
        }
    }

    /// Reports the field's path followed by `problem`, which must quote no value.
    pub fn fault(self, problem: &str) {
        self.push(problem, |error| error);
    }

    pub fn must_be(self, wanted: &str) {
        self.must_be_among(wanted, &[]);
    }

    /// Says what is `wanted` and what was found, and suggests the nearest of `choices`.
    pub fn must_be_among(self, wanted: &str, choices: &[&str]) {
        match self.node().filter(|node| self.report.may_quote(node) && !node.has_children()) {
            Some(node) => self
                .push(&format!("must be {wanted}, found {}", node.describe()), |error| {
                    error.suggest(node.as_str().unwrap_or(""), choices)
                }),
            None => self.fault(&format!("must be {wanted}")),
        }
    }

    /// Reports the field if it is absent or empty. `when` ends the sentence "is required".
    pub fn require(self, when: &str) {
        if self.is_empty() {
            self.fault(format!("is required {when}").trim_end());
        }
    }

    /// Reports the field if it is there at all. `when` ends the sentence "must be left out".
    pub fn forbid(self, when: &str) {
        if self.is_set() {
            self.fault(&format!("must be left out {when}"));
        }
    }

    /// Like [`ObjectField::forbid`], for a field whose empty value is the same as none.
    pub fn forbid_filled(self, when: &str) {
        if self.is_filled() {
            self.forbid(when);
        }
    }
}
