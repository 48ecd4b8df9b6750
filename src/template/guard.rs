//! Bounds on what minijinja's fuel does not count.
//!
//! A loop can wrap a value in itself through a namespace, a few instructions a turn, until
//! printing or freeing it overflows the stack. So each `{% set ns.key = … %}` is compiled with a
//! check behind it.

use std::ops::Range;
use std::sync::LazyLock;

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, State, Value as Jinja};
use regex::Regex;

use super::scan::Scan;
use super::values::is_tree;
use crate::diagnostic::{limits, pattern};
use crate::yaml::Budget;

/// The name under which templates reach [`check`].
pub const CHECK: &str = "_within_limits";

/// Values that we visit, or bytes that we spell out, for one unit of fuel.
const WORK_PER_FUEL: usize = 16;

/// Charges a template for work that our own functions do for it.
pub fn charge(state: &State, work: usize) -> Result<(), Error> {
    state.consume_fuel((work / WORK_PER_FUEL) as u64)
}

/// Refuses a value that is nested too deep, holds itself, or has too many parts.
pub fn check(state: &State, value: Jinja) -> Result<(), Error> {
    fn count(value: &Jinja, depth: usize, budget: &mut Budget) -> Result<usize, Error> {
        budget.spend(depth, 0).map_err(|_| ErrorKind::OutOfFuel)?;
        let kind = value.kind();
        let has_parts = matches!(kind, ValueKind::Seq | ValueKind::Iterable | ValueKind::Map);
        let Some(items) = (has_parts && !is_tree(value)).then(|| value.try_iter().ok()).flatten()
        else {
            return Ok(1);
        };
        let mut total = 1;
        for item in items {
            total += count(&item, depth + 1, budget)?;
            if kind == ValueKind::Map {
                total += count(&value.get_item(&item)?, depth + 1, budget)?;
            }
        }
        Ok(total)
    }
    charge(state, count(&value, 0, &mut Budget::default())?)
}

/// `tag` and a check behind it, if it assigns to a namespace.
pub fn checked(tag: &str) -> Option<String> {
    static SET: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)^(\{%[-+]?\s*set\s+(\w+\.[\w.]+)\s*=.*?)([-+]?%\})$"));
    let (_, [assignment, target, close]) = SET.captures(tag)?.extract();
    Some(format!("{assignment}%}}{{% do {CHECK}({target}) {close}"))
}

/// Leads from a place in the text with checks back to the template as it was written.
pub struct Shifts(Vec<Shift>);

struct Shift {
    /// Where the tag ended before it got its check.
    end: usize,
    /// The bytes that the checks before this one have added, and those with this one's.
    added: Range<usize>,
}

impl Shifts {
    pub fn of(scan: &Scan) -> Self {
        let mut total = 0;
        let shift = |tag: &Range<usize>| {
            let before = total;
            total += checked(&scan.marked[tag.clone()])?.len() - tag.len();
            Some(Shift { end: tag.end, added: before..total })
        };
        Self(scan.code.iter().filter_map(shift).collect())
    }

    pub fn undo(&self, range: Range<usize>) -> Range<usize> {
        let undo = |at: usize| {
            let passed = self.0.partition_point(|shift| shift.end + shift.added.start <= at);
            // A place inside a check is the end of its tag.
            self.0[..passed]
                .last()
                .map_or(at, |last| at.saturating_sub(last.added.end).max(last.end))
        };
        undo(range.start)..undo(range.end)
    }
}

/// Collects text, and fails rather than grow past what a file may hold.
#[derive(Default)]
pub struct Bounded(pub Vec<u8>);

impl std::io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        match self.0.len() > limits::FILE_BYTES {
            true => Err(std::io::ErrorKind::FileTooLarge.into()),
            false => self.0.write(bytes),
        }
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// `indent` builds its result before anything counts it.
pub fn check_indent(text: &Jinja, arguments: &[Jinja]) -> Result<(), Error> {
    let width = |argument: &Jinja| {
        argument.as_usize().or_else(|| argument.get_attr("width").ok()?.as_usize())
    };
    let lines = 1 + text.as_str().map_or(0, |text| text.matches('\n').count());
    match arguments.iter().find_map(width).unwrap_or(0) > limits::FILE_BYTES / lines {
        true => Err(ErrorKind::OutOfFuel.into()),
        false => Ok(()),
    }
}
