//! Runs a template that is switched off, to learn which objects it once applied and must now prune.
//! An off token's old value is not known, so an expression that names it gives the *unknown value*,
//! which prints as a hole. If that value would pick a branch or feed a loop, the template runs once
//! more for each choice. Everything that such a branch assigns is unknown too.

use minijinja::value::Rest;
use minijinja::{Environment, State, Value as Jinja, filters};

use super::printed::{put_aside, with_values};
use super::turns::with_turns;
use super::unknown::{Shaped, Unknown, is_unknown, is_unreadable, unknown};
use super::values::{built_parts, invalid, to_node};
use super::{engine, hooks};

pub fn environment() -> Environment<'static> {
    let mut env = engine::for_templates();
    env.set_formatter(|out, state, value| {
        // A list or map with an unknown part is not data either.
        if value.as_str().is_some() || value.is_undefined() || to_node(value).is_ok() {
            return engine::print(out, state, value);
        }
        with_turns(|turns| turns.influences += 1);
        match value.downcast_object_ref::<Shaped>() {
            Some(Shaped(text)) => engine::print(out, state, text),
            None => Ok(out.write_str(&put_aside(None)?)?),
        }
    });
    add_reading_hooks(&mut env);
    env.add_global("__unknown", unknown());
    env.add_function("__depends", depends);
    env.add_function("__assigned", |value: Jinja, shape: Jinja| {
        let is_known = !is_unknown(&value) && !is_inside_fork();
        with_turns(|turns| turns.assigned |= !is_known);
        if is_known { value } else { unknown_in_shape(&shape) }
    });
    env.add_function(
        "__branch",
        |state: &State, site: u32, end: u32, usual: bool, value: Jinja| {
            if is_unreadable(&value) { Jinja::from(usual != fork(state, site, end)) } else { value }
        },
    );
    env.add_function("__loop", |state: &State, site: u32, end: u32, shape: Jinja, items: Jinja| {
        match is_unreadable(&items) {
            true => {
                Ok(Vec::from_iter(fork(state, site, end).then(|| unknown_in_shape(&shape))).into())
            }
            false => with_values(items),
        }
    });
    env.add_function("__leave", |state: &State, end: u32| {
        with_turns(|turns| turns.leave(&(state.name().to_owned(), end)))
    });
    env.add_function("__loaded", |state: &State, name: Jinja| {
        match holds_unreadable(state, &name) {
            true => Err(invalid("the name of this template depends on an off token")),
            false => hooks::examined(state, name),
        }
    });
    env.add_function("__influences", || with_turns(|turns| turns.influences));
    env.add_function("__captured", |before: u64, value: Jinja| {
        let is_shaped = value.as_str().is_some() && with_turns(|turns| turns.influences) > before;
        if is_shaped { Jinja::from_object(Shaped(value)) } else { value }
    });
    for (name, filter) in [
        ("items", Jinja::from_function(filters::items)),
        ("list", Jinja::from_function(filters::list)),
    ] {
        env.add_filter(name, move |state: &mut State, value: Jinja| match is_unreadable(&value) {
            true => Ok(unknown()),
            false => filter.call(state, &[with_values(value)?]),
        });
    }
    env
}

/// A macro can bring an unknown value into an expression that names none. The expression runs on,
/// and `__settled` throws its result away.
fn add_reading_hooks(env: &mut Environment) {
    fn misread(value: Jinja) -> Jinja {
        with_turns(|turns| turns.misread = true);
        value
    }
    env.add_function("__begin", || with_turns(|turns| std::mem::take(&mut turns.misread)));
    env.add_function("__settled", |outer: bool, value: Jinja| {
        match with_turns(|turns| std::mem::replace(&mut turns.misread, outer)) {
            true => unknown(),
            false => value,
        }
    });
    for name in ["__condition", "__defaulted"] {
        env.add_function(name, |value: Jinja| match is_unreadable(&value) {
            true => misread(value),
            false => hooks::condition(value),
        });
    }
    env.add_function("__picked", |value: Jinja| match is_unreadable(&value) {
        true => Ok(misread("?".into())),
        false => with_values(value),
    });
    env.add_function("__joined", |value: Jinja| match is_unreadable(&value) {
        true => Ok(misread("?".into())),
        false => hooks::joined(value),
    });
    env.add_function("__examined", |state: &State, value: Jinja| {
        match holds_unreadable(state, &value) {
            true => Ok(misread(value)),
            false => hooks::examined(state, value),
        }
    });
}

fn holds_unreadable(state: &State, value: &Jinja) -> bool {
    let stop = |part: &Jinja| if is_unreadable(part) { Err(invalid("")) } else { Ok(None) };
    hooks::changed(state, value, 0, &stop).is_err()
}

fn is_inside_fork() -> bool {
    with_turns(|turns| !turns.inside.is_empty())
}

/// Notes a fork, and tells whether this run goes the other way there.
fn fork(state: &State, site: u32, end: u32) -> bool {
    let name = state.name().to_owned();
    with_turns(|turns| {
        turns.influences += 1;
        turns.enter((name.clone(), site), (name, end))
    })
}

/// Whether an expression depends on an unknown value. `named` alternates between a variable and the
/// keys that are looked up in it. None in place of the keys means that the variable is only tested
/// with `is defined`.
fn depends(state: &State, named: Rest<Jinja>) -> bool {
    let reaches_unknown = |pair: &[Jinja]| {
        let Some(keys) = built_parts(&pair[1]).filter(|_| !pair[1].is_none()) else {
            return pair[0]
                .downcast_object_ref::<Unknown>()
                .is_some_and(|stand_in| !stand_in.is_token);
        };
        let found =
            keys.iter().fold(pair[0].clone(), |value, key| value.get_item(key).unwrap_or_default());
        holds_unreadable(state, &found)
    };
    is_inside_fork() || named.chunks_exact(2).any(reaches_unknown)
}

/// An unknown value that can be unpacked like `shape`.
fn unknown_in_shape(shape: &Jinja) -> Jinja {
    built_parts(shape).map_or_else(unknown, |parts| parts.iter().map(unknown_in_shape).collect())
}
