//! minijinja's filters, made strict, bounded, and true to YAML's spelling of scalars.

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value as Jinja, filters};
use serde::Serialize;

use super::guard::{self, Bounded};
use super::printed::{escaped, unescaped, with_values};
use super::toyaml;
use super::unknown::{is_unknown, is_unreadable, laid_out, unknown};
use super::values::{spelt_scalar, to_node};
use crate::base::{digest, limits};
use crate::yaml::json;

/// What a filter reads of its input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Text,
    /// Only the white space, so markers stay and a macro's output is still YAML.
    Layout,
    Value,
}

pub fn add_to(env: &mut Environment) {
    env.add_filter("tojson", tojson);
    add_format(env);
    add_join(env);
    // A macro's output holds markers, so a filter that reads the text must see their values. And
    // none must not turn into "None" or 0.
    for (name, filter, input) in [
        ("string", Jinja::from_function(|text: Jinja| text), Input::Text),
        ("safe", Jinja::from_function(filters::safe), Input::Layout),
        ("upper", Jinja::from_function(filters::upper), Input::Text),
        ("lower", Jinja::from_function(filters::lower), Input::Text),
        ("title", Jinja::from_function(filters::title), Input::Text),
        ("capitalize", Jinja::from_function(filters::capitalize), Input::Text),
        ("replace", Jinja::from_function(filters::replace), Input::Text),
        ("split", Jinja::from_function(filters::split), Input::Text),
        ("sha256", Jinja::from_function(sha256), Input::Text),
        ("b64encode", Jinja::from_function(b64encode), Input::Text),
        ("trim", Jinja::from_function(filters::trim), Input::Layout),
        ("indent", Jinja::from_function(filters::indent), Input::Layout),
        ("length", Jinja::from_function(filters::length), Input::Value),
        ("count", Jinja::from_function(filters::length), Input::Value),
        ("int", Jinja::from_function(filters::int), Input::Value),
        ("float", Jinja::from_function(filters::float), Input::Value),
        ("urlencode", Jinja::from_function(urlencode), Input::Value),
    ] {
        env.add_filter(name, move |state: &mut State, value: Jinja, rest: Rest<ValueOrKwargs>| {
            let mut arguments = rest.into_values();
            if value.is_none() || value.is_undefined() {
                return Err(ErrorKind::UndefinedError.into());
            }
            let is_hidden = if input == Input::Layout { is_unknown } else { is_unreadable };
            if is_hidden(&value) || arguments.iter().any(is_unreadable) {
                return Ok(unknown());
            }
            // The two texts of `replace` may be numbers with a spelling, or a macro's output.
            for text in
                arguments.iter_mut().take(2).filter(|text| name == "replace" && !text.is_kwargs())
            {
                *text = spelled(state, &with_values(text.clone())?)?;
            }
            laid_out(value, |value| {
                let value = match input {
                    Input::Value if spelt_scalar(&value).is_none() => with_values(value)?,
                    Input::Value if name != "urlencode" && to_node(&value)?.as_bool().is_some() => {
                        Jinja::from(value.is_true())
                    }
                    Input::Text | Input::Value => spelled(state, &with_values(value)?)?,
                    Input::Layout => spelled(state, &value)?,
                };
                if name == "indent" {
                    guard::check_indent(&value, &arguments)?;
                }
                arguments.insert(0, value);
                filter.call(state, &arguments)
            })
        });
    }
}

fn sha256(state: &State, text: &str) -> Result<String, Error> {
    guard::charge(state, text.len())?;
    Ok(digest::sha256(unescaped(text).as_bytes()))
}

fn urlencode(state: &mut State, value: Jinja) -> Result<Jinja, Error> {
    let value = match value.kind() {
        ValueKind::Bool => spelled(state, &value)?,
        ValueKind::Map => with_spelled_values(state, &value)?,
        _ => value,
    };
    Jinja::from_function(filters::urlencode).call(state, &[value])
}

fn b64encode(text: &str) -> String {
    BASE64_STANDARD.encode(unescaped(text).as_bytes())
}

/// `%s` spells a boolean, a list or a map as YAML does.
fn add_format(env: &mut Environment) {
    let format = Jinja::from_function(filters::format);
    env.add_filter("format", move |state: &mut State, given: Rest<ValueOrKwargs>| {
        let given = given.into_values();
        if given.iter().any(is_unreadable) {
            return Ok(unknown());
        }
        let (mut arguments, mut texts) = (Vec::new(), Vec::new());
        for (position, value) in given.into_iter().enumerate() {
            let number =
                spelt_scalar(&value).or((value.kind() == ValueKind::Bool).then(|| value.clone()));
            arguments.push(match (value.kind(), number) {
                (_, Some(number)) => {
                    texts.push((position, spelled(state, &value)?));
                    number
                }
                (ValueKind::Number | ValueKind::Undefined, _) => value,
                // It is keyword arguments, that of `'%(key)s' | format(map)`, or printed whole.
                (ValueKind::Map, _) => {
                    texts.push((position, with_spelled_values(state, &value)?));
                    texts.extend(spelled(state, &value).map(|whole| (position, whole)));
                    map_values(&value, |child| child)?
                }
                _ => spelled(state, &with_values(value)?)?,
            });
        }
        // Try each argument as text, and keep that where minijinja accepts it: `%s` takes text, and
        // `%d` does not.
        for (position, text) in texts {
            let before = std::mem::replace(&mut arguments[position], text);
            if format.call(state, &arguments).is_err() {
                arguments[position] = before;
            }
        }
        format.call(state, &arguments)
    });
}

fn add_join(env: &mut Environment) {
    let join = Jinja::from_function(filters::join);
    env.add_filter("join", move |state: &mut State, value: Jinja, rest: Rest<ValueOrKwargs>| {
        let mut rest = rest.into_values();
        if value.is_none() {
            return Err(ErrorKind::UndefinedError.into());
        }
        let value = match take_attribute(&mut rest)? {
            Some(attribute) => {
                let options = Kwargs::from_iter([("attribute", attribute)]);
                state.apply_filter("map", &[value, options.into()])?
            }
            None => value,
        };
        let value = match value.is_undefined() {
            true => value,
            false => value
                .try_iter()?
                .take(limits::NODES)
                .map(|item| spelled(state, &toyaml::as_data(item)?))
                .collect::<Result<_, _>>()?,
        };
        let length = |value: &Jinja| value.as_str().map_or(0, str::len);
        let joiner = rest.first().map_or(0, length);
        guard::charge(
            state,
            value.try_iter()?.take(limits::NODES).map(|item| length(&item) + joiner).sum(),
        )?;
        let arguments: Vec<Jinja> = std::iter::once(value).chain(rest).collect();
        join.call(state, &arguments)
    });
}

/// Takes the `attribute` out of the arguments of `join`, be it given by name or by position.
fn take_attribute(arguments: &mut Vec<Jinja>) -> Result<Option<Jinja>, Error> {
    let mut attribute = None;
    if let Some(options) = arguments.pop_if(|last| last.is_kwargs()) {
        let options = Kwargs::try_from(options)?;
        if arguments.is_empty() {
            arguments.extend(options.get::<Option<Jinja>>("d")?);
        }
        attribute = options.get("attribute")?;
        options.assert_all_used()?;
    }
    let second = (arguments.len() == 2).then(|| arguments.remove(1));
    Ok(second.filter(|argument| !argument.is_none()).or(attribute))
}

/// A map, or keyword arguments, with each value changed and without the `null`s.
fn map_values(map: &Jinja, change: impl Fn(Jinja) -> Jinja) -> Result<Jinja, Error> {
    let mut pairs = Vec::new();
    for key in map.try_iter()? {
        let value = map.get_item(&key)?;
        pairs.extend((!value.is_none()).then(|| (key, change(value))));
    }
    Ok(match map.is_kwargs() {
        true => {
            Kwargs::from_iter(pairs.into_iter().map(|(key, value)| (key.to_string(), value))).into()
        }
        false => Jinja::from_pairs(pairs),
    })
}

/// Prepares a map for a filter that prints its values. Booleans and nulls become YAML text, since
/// minijinja would spell them as Python does.
fn with_spelled_values(state: &State, map: &Jinja) -> Result<Jinja, Error> {
    map_values(map, |value| match value.kind() {
        ValueKind::Bool | ValueKind::Seq | ValueKind::Map => {
            spelled(state, &value).unwrap_or(value)
        }
        _ => value,
    })
}

/// A value as text, where minijinja would write `True` and `None`.
fn spelled(state: &State, value: &Jinja) -> Result<Jinja, Error> {
    if value.as_str().is_some() {
        return Ok(value.clone());
    }
    if value.is_none() {
        return Err(ErrorKind::UndefinedError.into());
    }
    let text = escaped(&to_node(value)?.text()).into_owned();
    guard::charge(state, text.len())?;
    Ok(text.into())
}

fn tojson(
    state: &State,
    value: Jinja,
    indent: Option<usize>,
    options: Kwargs,
) -> Result<Jinja, Error> {
    let indent = indent.or(options.get("indent")?);
    options.assert_all_used()?;
    if is_unreadable(&value) {
        return Ok(unknown());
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
