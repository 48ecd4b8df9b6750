//! minijinja, set up for a `when`. A wrong answer there deletes objects, so it refuses values that
//! it could misjudge. The checks see the values that the operators really get, however those were
//! looked up.

use std::collections::HashMap;
use std::fmt;

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value as Jinja, filters, tests};

use super::values::{built_parts, invalid, to_node};
use super::{engine, hooks};
use crate::yaml::Node;

/// The cause of a refusal: a value that is not of the type that it is taken for.
#[derive(Debug)]
pub struct DoubtfulValue {
    pub value: Node,
    pub taken_for: &'static str,
}

impl fmt::Display for DoubtfulValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} is taken for {}", self.value.describe(), self.taken_for)
    }
}

impl std::error::Error for DoubtfulValue {}

fn doubt(value: &Jinja, taken_for: &'static str) -> Error {
    match to_node(value) {
        Ok(value) => {
            Error::from(ErrorKind::InvalidOperation).with_source(DoubtfulValue { value, taken_for })
        }
        Err(error) => error,
    }
}

/// A function that the caller provides: has a blank string been read from the context?
pub const READ_BLANK: &str = "__read_blank";

pub fn environment() -> Environment<'static> {
    let mut env = engine::for_expressions();
    env.add_function("__condition", |state: &mut State, value: Jinja| {
        check_condition(state, &value).map(|()| value)
    });
    env.add_function("__examined", |state: &State, value: Jinja| {
        let is_missing = |part: &Jinja| match part.is_undefined() {
            true => Err(ErrorKind::UndefinedError.into()),
            false => Ok(None),
        };
        hooks::changed(state, &value, 0, &is_missing)?;
        hooks::examined(state, value)
    });
    env.add_function("__compared", compared);
    add_tests(&mut env);
    // Without a test, these take each item for a boolean.
    for (name, filter, arguments) in [
        ("select", Jinja::from_function(filters::select), 1),
        ("reject", Jinja::from_function(filters::reject), 1),
        ("selectattr", Jinja::from_function(filters::selectattr), 2),
        ("rejectattr", Jinja::from_function(filters::rejectattr), 2),
    ] {
        env.add_filter(name, move |state: &mut State, given: Rest<ValueOrKwargs>| {
            let mut given = given.into_values();
            if arguments == 2 {
                check_attribute(state, &given)?;
            }
            given.extend((given.len() == arguments).then(|| "__truthy".into()));
            filter.call(state, &given)
        });
    }
    env
}

/// Some items may lack the attribute that `selectattr` tests. If all do, it is likely misspelt.
fn check_attribute(state: &mut State, given: &[Jinja]) -> Result<(), Error> {
    let [items, attribute, test @ ..] = given else { return Ok(()) };
    if test.first().and_then(Jinja::as_str).is_some_and(|test| test.ends_with("defined")) {
        return Ok(());
    }
    let arguments = [items.clone(), attribute.clone(), "defined".into()];
    let having = Jinja::from_function(filters::selectattr).call(state, &arguments)?;
    match items.try_iter()?.next().is_some() && having.try_iter()?.next().is_none() {
        true => Err(invalid(format!(
            "no item has `{attribute}`; if that can be, test it with 'defined' first"
        ))),
        false => Ok(()),
    }
}

fn add_tests(env: &mut Environment) {
    let truthy: fn(&Jinja) -> bool = Jinja::is_true;
    for (name, test) in [("__truthy", truthy), ("true", tests::is_true), ("false", tests::is_false)]
    {
        env.add_test(name, move |state: &mut State, value: Jinja| {
            check_condition(state, &value).map(|()| test(&value))
        });
    }
    for (names, test, family) in [
        (&["eq", "equalto", "=="][..], Jinja::from_function(tests::is_eq), "eq"),
        (&["ne", "!="], Jinja::from_function(tests::is_ne), "eq"),
        (&["sameas"], Jinja::from_function(tests::is_sameas), "eq"),
        (&["lt", "lessthan", "<"], Jinja::from_function(tests::is_lt), "lt"),
        (&["le", "<="], Jinja::from_function(tests::is_le), "lt"),
        (&["gt", "greaterthan", ">"], Jinja::from_function(tests::is_gt), "lt"),
        (&["ge", ">="], Jinja::from_function(tests::is_ge), "lt"),
        (&["in"], Jinja::from_function(tests::is_in), "in"),
    ] {
        for name in names {
            let test = test.clone();
            env.add_test(*name, move |state: &mut State, left: Jinja, right: Jinja| {
                check_comparison(family, &left, &right)?;
                Ok::<_, Error>(test.call(state, &[left, right])?.is_true())
            });
        }
    }
}

/// Whether `text` looks like a boolean, though as a string it is true whatever it says.
pub fn is_word(text: &str) -> bool {
    const WORDS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "0", "1"];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}

fn check_condition(state: &mut State, value: &Jinja) -> Result<(), Error> {
    let is_doubtful = match value.as_str() {
        // An unset variable in CI gives a blank, so refuse it. A blank from `| default('')` is
        // intended.
        Some(text) if text.trim().is_empty() && !value.is_safe() => {
            let read_blank = state.lookup(READ_BLANK).unwrap_or_default();
            read_blank.call(state, &[])?.is_true()
        }
        Some(text) => is_word(text),
        None => value.is_none(),
    };
    if is_doubtful { Err(doubt(value, "a boolean")) } else { Ok(()) }
}

/// The last operand of each comparison, by the number that `rewrite.rs` gave it.
#[derive(Default)]
struct LeftOperands(HashMap<usize, Jinja>);

/// `test` names the operator to the left of `value`, and is empty for the first operand.
fn compared(state: &mut State, site: usize, test: String, value: Jinja) -> Result<Jinja, Error> {
    let operands = state.get_or_insert_extension_with(LeftOperands::default);
    if let Some(left) = operands.0.insert(site, value.clone()).filter(|_| !test.is_empty()) {
        check_comparison(&test, &left, &value)?;
    }
    Ok(value)
}

/// minijinja compares any two values: to it, `"2"` is not 2, and is above 5.
fn check_comparison(test: &str, left: &Jinja, right: &Jinja) -> Result<(), Error> {
    // Only an item of `selectattr` gets this far without a value.
    if left.is_undefined() {
        return Ok(());
    }
    if test == "in" {
        let items: Vec<Jinja> = match right.kind() {
            ValueKind::Seq => right.try_iter()?.collect(),
            _ => built_parts(right).unwrap_or_default(),
        };
        // A list such as `[true, "true"]` covers both types on purpose.
        let is_provided_for = items.iter().any(|item| item.kind() == left.kind());
        let mut doubtful = items.iter().filter(|_| !is_provided_for);
        return doubtful.try_for_each(|item| check_comparison("eq", left, item));
    }
    for (side, other) in [(left, right), (right, left)] {
        let text = side.as_str().map(str::trim);
        let is_ordered = test == "lt" && side.kind() != other.kind();
        match other.kind() {
            ValueKind::Bool
                if side.is_none() || text.is_some_and(|text| text.is_empty() || is_word(text)) =>
            {
                return Err(doubt(side, "a boolean"));
            }
            ValueKind::Number
                if is_ordered
                    || text.is_some_and(|text| text.is_empty() || text.parse::<f64>().is_ok()) =>
            {
                return Err(doubt(side, "a number"));
            }
            ValueKind::String if is_ordered && side.kind() != ValueKind::Number => {
                return Err(doubt(side, "a string"));
            }
            _ => {}
        }
    }
    Ok(())
}
