//! The values that a render prints, kept apart from its text.
//!
//! A printed value is put aside and a numbered marker goes into the text. Only after the text is
//! parsed as YAML does the value fill the marker's hole. So the output of a macro or a `set` block
//! holds markers, and whatever reads such text must first call [`with_values`].

use std::borrow::Cow;
use std::cell::RefCell;

use minijinja::{Error, ErrorKind, Value as Jinja};

use super::yaml_blocks;
use crate::base::limits;
use crate::yaml::{Budget, Hole, HolePart, Node, hole};

#[derive(Default)]
struct Printed {
    values: Vec<Option<Node>>,
    budget: Budget,
}

thread_local! {
    // This is a thread-local because minijinja returns no state from a render. A render stays on
    // one thread.
    static PRINTED: RefCell<Printed> = RefCell::default();
}

/// Runs `render`, and returns with its result the values that its markers stand for. `None` is
/// one that depends on an off token.
pub fn capture<T>(render: impl FnOnce() -> T) -> (T, Vec<Option<Node>>) {
    PRINTED.take();
    let result = render();
    (result, PRINTED.take().values)
}

/// The marker that stands for `value` from now on.
pub fn put_aside(value: Option<Node>) -> Result<String, Error> {
    PRINTED.with_borrow_mut(|printed| {
        let counted = value.clone().unwrap_or_default();
        printed.budget.spend_tree(0, &counted).map_err(|_| ErrorKind::OutOfFuel)?;
        printed.values.push(value);
        Ok(hole::marker(printed.values.len() - 1))
    })
}

/// The value behind the marker `name`; `None` if it is not known yet, or never will be.
pub fn value_of<'a>(name: &str, values: &'a [Option<Node>]) -> Option<&'a Node> {
    values.get(name.parse::<usize>().ok()?)?.as_ref()
}

/// Text with the YAML of its `toyaml`s written in. Its other markers stay.
pub fn with_yaml(value: Jinja) -> Result<Jinja, Error> {
    let Some(text) = value.as_str().filter(|text| text.contains(hole::OPEN)) else {
        return Ok(value);
    };
    let written = PRINTED.with_borrow(|printed| yaml_blocks::write_out(text, &printed.values))?;
    Ok(written.map_or(value, |(text, _)| text.into()))
}

/// Captured text with its values written in, as a string that is data again.
pub fn with_values(value: Jinja) -> Result<Jinja, Error> {
    let value = with_yaml(value)?;
    let Some(hole) = value.as_str().and_then(Hole::parse) else { return Ok(value) };
    PRINTED.with_borrow(|printed| {
        let mut text = String::new();
        for part in &hole.parts {
            match part {
                HolePart::Text(literal) => text += literal,
                HolePart::Name(name) => {
                    let value = value_of(name, &printed.values).ok_or_else(|| unreadable(name))?;
                    text += &escaped(&value.text());
                }
            }
            if text.len() > limits::FILE_BYTES {
                return Err(ErrorKind::OutOfFuel.into());
            }
        }
        Ok(text.into())
    })
}

fn unreadable(marker: &str) -> Error {
    let detail = match hole::is_token_name(marker) {
        true => format!(
            "the token {marker} of a raw block is filled later, so it can only be printed as it is"
        ),
        false => "this reads text that depends on an off token".to_owned(),
    };
    Error::new(ErrorKind::InvalidOperation, detail)
}

/// The escape for a marker's opening character in data: that character, then one that no name has.
pub const ESCAPED_OPEN: &str = "\u{378}\u{380}";

/// Data in the form in which it cannot pass for a marker.
pub fn escaped(text: &str) -> Cow<'_, str> {
    if text.contains(hole::OPEN) {
        text.replace(hole::OPEN, ESCAPED_OPEN).into()
    } else {
        text.into()
    }
}

pub fn unescaped(text: &str) -> Cow<'_, str> {
    match text.contains(hole::OPEN) {
        true => text.replace(ESCAPED_OPEN, &hole::OPEN.to_string()).into(),
        false => text.into(),
    }
}
