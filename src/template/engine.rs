//! minijinja, set up so that what it prints is data.
//!
//! A printed value is put aside and a numbered marker goes into the text. Only after the text is
//! parsed as YAML does the value fill the marker's hole.

use std::cell::RefCell;

use minijinja::value::{Kwargs, Rest, ValueOrKwargs};
use minijinja::{
    AutoEscape, Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value as Jinja,
    filters,
};
use serde::Serialize;

use super::guard::{self, Bounded};
use super::off::Off;
use super::values::{invalid, to_node};
use crate::diagnostic::limits;
use crate::yaml::{Budget, Hole, Node, Part, hole, json};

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

/// What a filter reads of its input.
#[derive(Clone, Copy)]
enum Input {
    Text,
    /// Only the white space, so markers stay and a macro's output is still YAML.
    Layout,
    Size,
    Value,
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
    env.add_filter("tojson", tojson);
    env.add_filter("string", |state: &State, value: Jinja| spelled(state, &with_values(value)?));
    env.add_filter("safe", |state: &State, value: Jinja| {
        Ok::<_, Error>(Jinja::from_safe_string(spelled(state, &value)?.to_string()))
    });
    let join = Jinja::from_function(filters::join);
    env.add_filter("join", move |state: &mut State, value: Jinja, rest: Rest<ValueOrKwargs>| {
        let by_attribute = rest.len() > 1 || rest.iter().any(|argument| argument.is_kwargs());
        let value = match value.is_undefined() || value.is_none() || by_attribute {
            true if value.is_none() => return Err(ErrorKind::UndefinedError.into()),
            true => value,
            false => value
                .try_iter()?
                .take(limits::NODES)
                .map(|item| spelled(state, &item))
                .collect::<Result<_, _>>()?,
        };
        let length = |value: &Jinja| value.as_str().map_or(0, str::len);
        let joiner = rest.first().map_or(0, |joiner| length(joiner));
        guard::charge(
            state,
            value.try_iter()?.take(limits::NODES).map(|item| length(&item) + joiner).sum(),
        )?;
        call(&join, state, value, rest)
    });
    // A macro's output holds markers, so a filter that reads the text must see their values. And
    // none must not turn into "None" or 0.
    for (name, filter, input) in [
        ("upper", Jinja::from_function(filters::upper), Input::Text),
        ("lower", Jinja::from_function(filters::lower), Input::Text),
        ("title", Jinja::from_function(filters::title), Input::Text),
        ("capitalize", Jinja::from_function(filters::capitalize), Input::Text),
        ("replace", Jinja::from_function(filters::replace), Input::Text),
        ("split", Jinja::from_function(filters::split), Input::Text),
        ("trim", Jinja::from_function(filters::trim), Input::Layout),
        ("indent", Jinja::from_function(filters::indent), Input::Layout),
        ("length", Jinja::from_function(filters::length), Input::Size),
        ("count", Jinja::from_function(filters::length), Input::Size),
        ("int", Jinja::from_function(filters::int), Input::Value),
        ("float", Jinja::from_function(filters::float), Input::Value),
        ("urlencode", Jinja::from_function(filters::urlencode), Input::Value),
    ] {
        env.add_filter(name, move |state: &mut State, value: Jinja, rest: Rest<ValueOrKwargs>| {
            let value = match input {
                _ if value.is_none() || value.is_undefined() => {
                    return Err(ErrorKind::UndefinedError.into());
                }
                Input::Text | Input::Layout | Input::Value if Off::is(&value) => return Ok(value),
                Input::Text => spelled(state, &with_values(value)?)?,
                Input::Layout => spelled(state, &value)?,
                Input::Size | Input::Value => with_values(value)?,
            };
            if name == "indent" {
                let arguments: Vec<Jinja> =
                    rest.iter().map(|argument| Jinja::clone(argument)).collect();
                guard::check_indent(&value, &arguments)?;
            }
            call(&filter, state, value, rest)
        });
    }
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

fn call(
    filter: &Jinja,
    state: &mut State,
    value: Jinja,
    rest: Rest<ValueOrKwargs>,
) -> Result<Jinja, Error> {
    let arguments: Vec<Jinja> = std::iter::once(value).chain(rest.into_values()).collect();
    filter.call(state, &arguments)
}

/// A value as text, where minijinja would write `True` and `None`.
fn spelled(state: &State, value: &Jinja) -> Result<Jinja, Error> {
    if value.as_str().is_some() {
        return Ok(value.clone());
    }
    if value.is_none() {
        return Err(ErrorKind::UndefinedError.into());
    }
    let text = if Off::is(value) { value.to_string() } else { to_node(value)?.text() };
    guard::charge(state, text.len())?;
    Ok(text.into())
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

fn tojson(
    state: &State,
    value: Jinja,
    indent: Option<usize>,
    options: Kwargs,
) -> Result<Jinja, Error> {
    let indent = indent.or(options.get("indent")?);
    options.assert_all_used()?;
    if Off::is(&value) {
        return Ok(value);
    }
    let node = to_node(&value)?;
    let text = match indent {
        None => node.json(),
        Some(width) => {
            let indent = " ".repeat(width.min(16));
            let mut bytes = Bounded::default();
            let pretty = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
            node.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, pretty))
                .map_err(|_| ErrorKind::OutOfFuel)?;
            String::from_utf8_lossy(&bytes.0).into_owned()
        }
    };
    guard::charge(state, text.len())?;
    Ok(Jinja::from_safe_string(json::yaml_safe(&text)))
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
