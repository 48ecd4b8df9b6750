//! Limits on the work that minijinja's fuel does not count. A short loop can nest a value in itself
//! through a namespace, until printing or freeing it overflows the stack. So a check runs after
//! each `{% set ns.key = … %}`.

use minijinja::{Error, ErrorKind, State, Value as Jinja};

use super::values::built_parts;
use crate::base::limits;
use crate::yaml::Budget;

/// Values that we visit, or bytes that we spell out, for one unit of fuel.
pub const WORK_PER_FUEL: usize = 16;

/// Charges a template for work that our own functions do for it.
pub fn charge(state: &State, work: usize) -> Result<(), Error> {
    state.consume_fuel((work / WORK_PER_FUEL) as u64)
}

/// Refuses a value that is nested too deep, holds itself, or has too many parts.
pub fn check(state: &State, value: Jinja) -> Result<(), Error> {
    fn count(value: &Jinja, depth: usize, budget: &mut Budget) -> Result<usize, Error> {
        budget.spend(depth, 0).map_err(|_| ErrorKind::OutOfFuel)?;
        let parts = built_parts(value).unwrap_or_default();
        parts.iter().try_fold(1, |total, part| Ok(total + count(part, depth + 1, budget)?))
    }
    charge(state, count(&value, 0, &mut Budget::default())?)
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

/// Checks the size that `indent` would produce, since it allocates before any limit applies.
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
