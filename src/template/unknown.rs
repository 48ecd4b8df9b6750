//! The values that stand in for what an off token would have decided.

use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr};
use minijinja::{Error, Value as Jinja};

use super::printed::with_values;
use super::turns;

/// A value that depends on an off token.
#[derive(Debug)]
pub struct Unknown {
    /// Whether it is the off token itself. Then we do know that it was defined.
    pub is_token: bool,
}

impl Object for Unknown {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, _: &Jinja) -> Option<Jinja> {
        Some(unknown())
    }
}

pub fn unknown() -> Jinja {
    Jinja::from_object(Unknown { is_token: false })
}

/// The value of a token that is off.
pub fn off_token() -> Jinja {
    Jinja::from_object(Unknown { is_token: true })
}

/// The output of a macro or `set` block that depends on an off token. It may be printed, because
/// every branch is tried. It may not be inspected: a combination of branches could give it a length
/// or content that no single run has.
#[derive(Debug)]
pub struct Shaped(pub Jinja);

impl Object for Shaped {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

/// Runs a filter that changes only white space, on shaped text as on any other.
pub fn laid_out(
    value: Jinja,
    filter: impl FnOnce(Jinja) -> Result<Jinja, Error>,
) -> Result<Jinja, Error> {
    match value.downcast_object_ref::<Shaped>() {
        Some(Shaped(text)) => Ok(Jinja::from_object(Shaped(filter(text.clone())?))),
        None => filter(value),
    }
}

pub fn is_unknown(value: &Jinja) -> bool {
    value.downcast_object_ref::<Unknown>().is_some()
}

/// Whether `value` is unknown, or is captured text that holds something unknown.
pub fn is_unreadable(value: &Jinja) -> bool {
    is_unknown(value)
        || value.downcast_object_ref::<Shaped>().is_some()
        || turns::is_running() && with_values(value.clone()).is_err()
}
