//! The filter `toyaml`.
//!
//! Block YAML keeps its meaning only if all its lines move alike, and `indent` leaves out the
//! first. So the filter prints a placeholder of two lines, and the YAML is written only once it is
//! known where that stands. The second line tells how far `indent` has moved it.

use minijinja::{Error, State, Value as Jinja};

use super::unknown::{is_unreadable, unknown};
use super::values::to_node;
use super::yaml_blocks::END;
use super::{guard, printed};
use crate::yaml::hole;

pub fn filter(state: &State, value: Jinja) -> Result<Jinja, Error> {
    if is_unreadable(&value) {
        return Ok(unknown());
    }
    let node = to_node(&value)?;
    guard::charge(state, node.json().len())?;
    Ok(Jinja::from_safe_string(format!("{}\n{END}", printed::put_aside(Some(node))?)))
}

/// Turns the result of `toyaml` into a plain string, for joining to other text. Otherwise the whole
/// joined text would be read as YAML. Any other value is unchanged.
pub fn as_data(value: Jinja) -> Result<Jinja, Error> {
    let first_line = value.as_str().and_then(|text| text.strip_suffix(END)).map(str::trim);
    let is_marker = |line: &str| hole::markers(line).any(|(at, _)| at.len() == line.len());
    if first_line.is_some_and(is_marker) { printed::with_values(value) } else { Ok(value) }
}
