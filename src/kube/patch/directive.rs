//! `$patch`, with which a strategic merge asks for something other than merging.

use super::refusal;
use crate::base::Diagnostic;
use crate::yaml::Node;

pub const KEY: &str = "$patch";

/// What to do with the map or list that holds it.
#[derive(Clone, Copy, PartialEq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub fn of_map(patch: &Node) -> Result<Self, Diagnostic> {
        let Some(word) = patch.get(KEY) else { return Ok(Self::Merge) };
        match word.as_str() {
            Some("merge") => Ok(Self::Merge),
            Some("replace") => Ok(Self::Replace),
            Some("delete") => Ok(Self::Delete),
            _ => Err(refusal(
                &word.span,
                "this `$patch` is unknown",
                "write `delete`, `replace` or `merge`",
            )),
        }
    }

    /// A list's directive, which is an item with nothing but `$patch`, and its other items.
    pub fn of_list(patch: &Node) -> Result<(Self, Vec<&Node>), Diagnostic> {
        let is_directive = |item: &&Node| item.entries().len() == 1 && item.get(KEY).is_some();
        let (directives, items): (Vec<_>, Vec<_>) = patch.items().iter().partition(is_directive);
        let directive = match directives[..] {
            [] => Self::Merge,
            [only] => Self::of_map(only)?,
            [_, second, ..] => {
                let message = "this list has a second `$patch` of its own";
                return Err(refusal(&second.span, message, "keep one of them"));
            }
        };
        if directive == Self::Delete && !items.is_empty() {
            return Err(refusal(
                &directives[0].span,
                "this `$patch: delete` would delete the whole list, with the patch's other items",
                "to delete one item, write its key and `$patch: delete` in the same item",
            ));
        }
        Ok((directive, items))
    }
}

/// Refuses a `$patch` in a list that is taken as it is, where it would end up in the object.
pub fn forbid_in(list: &Node) -> Result<(), Diagnostic> {
    let mut found = None;
    list.walk(&mut |_, node| found = found.or(node.entry(KEY)));
    found.map_or(Ok(()), |entry| {
        Err(refusal(
            &entry.key_span,
            "`$patch` has no meaning in this list, which has no merge key and is replaced whole",
            "write the whole list without `$patch`, or change one item with a list of operations",
        ))
    })
}
