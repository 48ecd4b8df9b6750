//! minijinja, set up so that it is strict and bounded, and what it prints is data.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, Error, Output, State, UndefinedBehavior, Value as Jinja};

use super::printed::{ESCAPED_OPEN, put_aside, unescaped, with_yaml};
use super::values::to_node;
use super::{filters, guard, hooks, toyaml};
use crate::base::limits;
use crate::yaml::{Hole, HolePart, hole};

pub fn syntax() -> SyntaxConfig {
    let mut syntax = SyntaxConfig::builder();
    syntax.keep_trailing_newline(true).build().expect("the delimiters are the defaults")
}

pub fn for_expressions() -> Environment<'static> {
    let mut env = Environment::new();
    env.set_undefined_behavior(UndefinedBehavior::Strict);
    env.set_fuel(Some(limits::TEMPLATE_FUEL));
    env.set_recursion_limit(limits::TEMPLATE_DEPTH);
    env.set_debug(true);
    // It would print the whole scope, secrets included.
    env.remove_global("debug");
    filters::add_to(&mut env);
    hooks::add_to(&mut env);
    env
}

pub fn for_templates() -> Environment<'static> {
    let mut env = for_expressions();
    env.set_syntax(syntax());
    env.set_auto_escape_callback(|_| AutoEscape::Custom("holes".into()));
    env.set_formatter(print);
    env.add_filter("toyaml", toyaml::filter);
    env.add_function("__bounded", guard::check);
    env.set_path_join_callback(|name, _| base_name(name).into());
    env
}

/// Templates have distinct names, so an include needs no folder.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn print(out: &mut Output, _: &mut State, value: &Jinja) -> Result<(), Error> {
    let data = |text: &str| put_aside(Some(unescaped(text).as_ref().into()));
    // A plain string is data, so its indentation must not be read as YAML layout.
    let value = &if value.is_safe() { value.clone() } else { with_yaml(value.clone())? };
    let text = match value.as_str() {
        // Undefined gets this far only from an `if` expression without an `else`.
        _ if value.is_undefined() => return Ok(()),
        Some(yaml) if value.is_safe() && yaml.contains(ESCAPED_OPEN) => {
            yaml.replace(ESCAPED_OPEN, &data(ESCAPED_OPEN)?)
        }
        Some(yaml) if value.is_safe() => return Ok(out.write_str(yaml)?),
        text => match text.and_then(Hole::parse) {
            None => put_aside(Some(to_node(value)?))?,
            // Start from an empty string, so that a text of just one marker is still a string.
            Some(hole) => hole.parts.iter().try_fold(data("")?, |text, part| match part {
                HolePart::Text(literal) => data(literal).map(|marker| text + &marker),
                HolePart::Name(name) => Ok(text + &hole::marker(name)),
            })?,
        },
    };
    Ok(out.write_str(&text)?)
}
