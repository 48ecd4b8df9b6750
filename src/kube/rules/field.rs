//! A place in an object, read as the server reads it.

use foldhash::HashSet;

use super::faults::RuleFaults;
use crate::base::Span;
use crate::kube::names;
use crate::yaml::Node;

#[derive(Clone, Copy, PartialEq)]
enum FieldState {
    Set,
    /// Absent or `null`.
    Unset,
    /// A deferred value decides.
    Deferred,
}

/// A field that may be set, unset or deferred. Each `is_…` method is true only if the answer is
/// known. So for a deferred field, both `is` and `is_not` are false.
#[derive(Clone, Copy)]
pub struct ObjectField<'a> {
    pub(super) report: &'a RuleFaults<'a>,
    /// The field's own node, or else that of its last ancestor in the file.
    pub(super) nearest: &'a Node,
    /// The key that holds `nearest`.
    pub(super) holder: &'a Span,
    /// The dotted keys from `nearest` to an absent field: all but the last, and the last.
    pub(super) absent: [&'a str; 2],
    /// The first value on its path that stands under a key of the user's choice. That key may have
    /// been a deferred value, so messages must not show it.
    pub(super) under_free_key: Option<&'a Node>,
    state: FieldState,
}

impl<'a> ObjectField<'a> {
    pub fn root(report: &'a RuleFaults<'a>) -> Self {
        let (nearest, holder) = (&report.object.node, report.object.span_of("kind"));
        Self {
            report,
            nearest,
            holder,
            absent: ["", ""],
            under_free_key: None,
            state: FieldState::Set,
        }
    }

    fn child(self, node: &'a Node, holder: &'a Span) -> Self {
        let state = match node.as_hole() {
            Some(_) => FieldState::Deferred,
            None if node.is_null() => FieldState::Unset,
            None => FieldState::Set,
        };
        Self { nearest: node, holder, state, ..self }
    }

    /// The object that this is part of.
    pub fn object(self) -> Self {
        Self::root(self.report)
    }

    /// Whether the cluster runs Kubernetes 1.`minor` or later.
    pub fn is_since(self, minor: u32) -> bool {
        self.report.minor >= minor
    }

    pub fn node(self) -> Option<&'a Node> {
        (self.state == FieldState::Set).then_some(self.nearest)
    }

    /// The child of that key, which may hold dots.
    pub fn key(self, key: &'a str) -> Self {
        let Some(node) = self.node() else {
            let above = if self.absent[0].is_empty() { self.absent[1] } else { self.absent[0] };
            return Self { absent: [above, key], ..self };
        };
        match node.entry(key) {
            Some(entry) => self.child(&entry.value, &entry.key_span),
            None => {
                let state =
                    if node.has_key_hole() { FieldState::Deferred } else { FieldState::Unset };
                Self { absent: ["", key], state, ..self }
            }
        }
    }

    /// The field at a dotted path.
    pub fn get(self, path: &'a str) -> Self {
        path.split(['.']).fold(self, Self::key)
    }

    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let items = self.node().map_or(&[][..], Node::items);
        items.iter().map(move |item| self.child(item, &item.span))
    }

    /// A map's entries, but for those with deferred keys.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.node().map_or(&[][..], Node::entries);
        entries.iter().filter(|entry| entry.key_hole.is_none()).map(move |entry| {
            let field = self.child(&entry.value, &entry.key_span);
            (
                &*entry.key,
                Self { under_free_key: self.under_free_key.or(Some(&entry.value)), ..field },
            )
        })
    }

    /// How many items a list has.
    pub fn count(self) -> Option<usize> {
        (!self.is_deferred()).then(|| self.node().map_or(0, |node| node.items().len()))
    }

    /// The text at `path` in each item of a list, unless one is deferred.
    pub fn names(self, path: &'a str) -> Option<HashSet<&'a str>> {
        self.count()?;
        self.items().map(|item| item.get(path).text()).collect()
    }

    pub fn is_set(self) -> bool {
        self.state == FieldState::Set
    }

    pub fn is_unset(self) -> bool {
        self.state == FieldState::Unset
    }

    /// Whether the key is missing. `null` does not count: in a map of quantities or strings, the
    /// server reads it as zero.
    pub fn is_absent(self) -> bool {
        self.is_unset() && !self.absent[1].is_empty()
    }

    pub fn is_deferred(self) -> bool {
        self.state == FieldState::Deferred
    }

    /// Unset, or the zero of its type, which Go cannot tell from unset.
    pub fn is_empty(self) -> bool {
        self.node().map_or(self.is_unset(), |node| {
            (node.is_list() || node.is_map()) && !node.has_children()
                || node.as_str() == Some("")
                || node.as_bool() == Some(false)
                || self.int() == Some(0)
        })
    }

    pub fn is_filled(self) -> bool {
        self.is_set() && !self.is_empty()
    }

    /// A string, which is empty if unset.
    pub fn text(self) -> Option<&'a str> {
        if self.is_unset() { Some("") } else { self.node()?.as_str() }
    }

    /// A string, or the server's default for an empty one.
    pub fn text_or(self, default: &'a str) -> Option<&'a str> {
        self.text().map(|text| if text.is_empty() { default } else { text })
    }

    pub fn is(self, text: &str) -> bool {
        self.text() == Some(text)
    }

    pub fn is_not(self, text: &str) -> bool {
        self.text().is_some_and(|found| found != text)
    }

    pub fn flag(self) -> Option<bool> {
        self.node()?.as_bool()
    }

    pub fn is_true(self) -> bool {
        self.flag() == Some(true)
    }

    pub fn number(self) -> Option<f64> {
        self.node()?.as_number()?.as_f64()
    }

    /// A 32-bit integer. The server wraps a larger one around, and the schema check reports that.
    pub fn int(self) -> Option<i64> {
        self.number().map(|number| number as i64).filter(|int| i32::try_from(*int).is_ok())
    }

    pub fn int_or(self, default: i64) -> Option<i64> {
        if self.is_unset() { Some(default) } else { self.int() }
    }

    /// A quantity in thousandths, rounded away from zero as the server rounds resources.
    pub fn milli(self) -> Option<f64> {
        let size = self.number().or_else(|| {
            let text = self.node()?.as_str()?.trim();
            names::quantity(text).or_else(|| names::is_bare_unit(text).then_some(0.0))
        })?;
        // The server caps sizes at 63 bits.
        let milli = (size.abs() < 9e18).then_some(size * 1000.0)?;
        let is_whole = (milli - milli.round()).abs() <= milli.abs() * ROUNDING;
        Some(if is_whole { milli.round() } else { milli.abs().ceil().copysign(milli) })
    }

    /// Whether both are quantities, and this is the larger.
    pub fn exceeds(self, other: Self) -> bool {
        self.milli()
            .zip(other.milli())
            .is_some_and(|(amount, other)| amount - other > amount.abs() * ROUNDING)
    }

    /// Whether it is written as `null`, which in a map of quantities the server reads as zero.
    pub fn is_null(self) -> bool {
        self.is_unset() && !self.is_absent()
    }
}

/// A relative tolerance that is larger than any floating-point error.
const ROUNDING: f64 = 1e-14;

pub fn all_containers(spec: ObjectField<'_>) -> impl Iterator<Item = ObjectField<'_>> {
    spec.get("containers").items().chain(spec.get("initContainers").items())
}
