//! minijinja, set up so that what it prints is data.
//!
//! A printed value is put aside and a numbered marker goes into the text. Only after the text is
//! parsed as YAML does the value fill the marker's hole.

use std::cell::RefCell;

use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value as Jinja,
};

use super::off::Off;
use super::values::{invalid, to_node};
use super::{filters, guard};
use crate::diagnostic::limits;
use crate::yaml::{Budget, Hole, Node, Part, hole};

#[derive(Default)]
struct Printed {
    values: Vec<Node>,
    budget: Budget,
    /// The template is rendered only for its ids.
    off: bool,
}

thread_local! {
    // A render runs on one thread from start to end, and minijinja hands no state back from it.
    static PRINTED: RefCell<Printed> = RefCell::default();
}

/// Runs `render`, and returns with its result the values that its markers stand for.
pub fn capture<T>(off: bool, render: impl FnOnce() -> T) -> (T, Vec<Node>) {
    PRINTED.set(Printed { off, ..Printed::default() });
    let result = render();
    (result, PRINTED.take().values)
}

/// The environment for expressions: strict, bounded, and with YAML's spelling of scalars.
pub fn for_expressions() -> Environment<'static> {
    let mut env = Environment::new();
    env.set_undefined_behavior(UndefinedBehavior::Strict);
    env.set_fuel(Some(limits::TEMPLATE_FUEL));
    env.set_recursion_limit(limits::TEMPLATE_DEPTH);
    env.set_debug(true);
    // It would print the whole scope, secrets included.
    env.remove_global("debug");
    filters::add_to(&mut env);
    env
}

pub fn for_templates() -> Environment<'static> {
    let mut env = for_expressions();
    let mut syntax = minijinja::syntax::SyntaxConfig::builder();
    env.set_syntax(
        syntax.keep_trailing_newline(true).build().expect("the delimiters are the defaults"),
    );
    env.set_auto_escape_callback(|_| AutoEscape::Custom("holes".into()));
    env.set_formatter(print);
    env.add_function(guard::CHECK, guard::check);
    env.set_path_join_callback(|name, _| base_name(name).into());
    env
}

/// Templates have distinct names, so an include needs no folder.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn markers_in(value: &Jinja) -> Option<Hole> {
    Hole::parse(value.as_str()?, false)
}

/// `text` with the values in `printed` in place of their markers.
pub fn written_out(text: &str, printed: &[Node]) -> String {
    let Some(hole) = Hole::parse(text, false) else { return text.to_owned() };
    let mut text = String::new();
    for part in hole.parts {
        text += &match part {
            Part::Text(text) => text,
            Part::Name(name) => (name.parse().ok().and_then(|index: usize| printed.get(index)))
                .map_or_else(|| hole::marker(name), Node::text),
        };
        if text.len() > limits::FILE_BYTES {
            break;
        }
    }
    text
}

/// Captured text with its values written in, as a string that is data again.
pub fn with_values(value: Jinja) -> Result<Jinja, Error> {
    let Some(text) = value.as_str().filter(|text| text.contains(hole::OPEN)) else {
        return Ok(value);
    };
    PRINTED.with_borrow(|printed| {
        let text = written_out(text, &printed.values);
        let open = Hole::parse(&text, false);
        match open.as_ref().and_then(|hole| hole.names().next()) {
            _ if text.len() > limits::FILE_BYTES => Err(ErrorKind::OutOfFuel.into()),
            Some(name) if !printed.off => Err(invalid(format!(
                "the token {name} of a raw block is filled later, so it can only be printed as \
                 it is"
            ))),
            _ => Ok(text.into()),
        }
    })
}

fn print(out: &mut Output, _: &mut State, value: &Jinja) -> Result<(), Error> {
    // Undefined gets this far only from an `if` expression without an `else`.
    if value.is_safe() || value.is_undefined() || Off::is(value) {
        return Ok(write!(out, "{value}")?);
    }
    let Some(hole) = markers_in(value) else { return put_aside(out, to_node(value)?) };
    // The empty string keeps the result a string even if a lone marker follows.
    put_aside(out, "".into())?;
    hole.parts.iter().try_for_each(|part| match part {
        Part::Text(text) => put_aside(out, text.as_str().into()),
        Part::Name(name) => Ok(out.write_str(&hole::marker(name))?),
    })
}

fn put_aside(out: &mut Output, value: Node) -> Result<(), Error> {
    PRINTED.with_borrow_mut(|printed| {
        printed.budget.spend_tree(0, &value).map_err(|_| ErrorKind::OutOfFuel)?;
        printed.values.push(value);
        Ok(out.write_str(&hole::marker(printed.values.len() - 1))?)
    })
}
