//! The template functions `file` and `files`. They are not globals, so that a template can have its
//! own variable `file`. `rewrite.rs` compiles each call `file(…)` as `__callee(file, __file)(…)`,
//! which picks the function only there.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, Value as Jinja};

use super::engine::base_name;
use super::errors::refusal;
use super::unknown::{is_unknown, is_unreadable, unknown};
use super::values::{is_tree, to_jinja, to_node};
use crate::base::Diagnostic;
use crate::yaml::{Node, Value};

pub const FUNCTIONS: [&str; 2] = ["file", "files"];

/// Paths and their texts, in the order of the paths.
pub type FileTexts = Arc<[(String, Arc<str>)]>;

/// The files that templates may read. Clusters share renders, so a question must get the same
/// answer throughout a run. Errors have no place; they get that of the call.
pub trait FileReader: Send + Sync {
    fn text(&self, path: &str) -> Result<Arc<str>, Diagnostic>;

    /// At least one file, or an error.
    fn matching(&self, glob: &str) -> Result<FileTexts, Diagnostic>;
}

pub fn add_to(env: &mut Environment, files: &Arc<dyn FileReader>) {
    env.add_function(
        "__callee",
        |theirs: Jinja, ours: Jinja| if may_be_macro(&theirs) { theirs } else { ours },
    );
    let source = files.clone();
    env.add_function("__file", move |path: Jinja| {
        if is_unreadable(&path) {
            return Ok(unknown());
        }
        let text = source.text(&argument("file", &path)?).map_err(refusal)?;
        Ok::<_, Error>(to_jinja(&Value::Str(text).into()))
    });
    let source = files.clone();
    env.add_function("__files", move |glob: Jinja, options: Kwargs| {
        let base_names: Option<Jinja> = options.get("base_names")?;
        options.assert_all_used()?;
        if is_unreadable(&glob) || base_names.as_ref().is_some_and(is_unreadable) {
            return Ok(unknown());
        }
        let texts = source.matching(&argument("files", &glob)?).map_err(refusal)?;
        let map = as_map(&texts, base_names.is_some_and(|flag| flag.is_true())).map_err(refusal)?;
        Ok::<_, Error>(to_jinja(&map))
    });
}

/// Whether the value could be a macro. Data cannot be called, so in `{% for file in names %}{{
/// file(file) }}` the call still means our function.
fn may_be_macro(value: &Jinja) -> bool {
    matches!(value.kind(), ValueKind::Map | ValueKind::Plain)
        && !is_tree(value)
        && !is_unknown(value)
}

fn argument(function: &str, value: &Jinja) -> Result<String, Error> {
    let node = to_node(value)?;
    node.as_str().filter(|path| !path.is_empty()).map(str::to_owned).ok_or_else(|| {
        let found = if node.as_str().is_some() { "an empty string" } else { node.type_name() };
        let error = Diagnostic::error(format!("`{function}` takes a path, found {found}"));
        refusal(error.hint("write it in quotes, from the config's folder"))
    })
}

fn as_map(texts: &FileTexts, base_names: bool) -> Result<Node, Diagnostic> {
    let mut by_key = BTreeMap::new();
    for (path, text) in texts.iter() {
        let key = if base_names { base_name(path) } else { path };
        if let Some((first, _)) = by_key.insert(key, (path, text)) {
            let error = Diagnostic::error(format!("{first} and {path} have the same base name"));
            return Err(error.hint("rename one, or narrow the glob"));
        }
    }
    Ok(Node::map(by_key.into_iter().map(|(key, (_, text))| (key, Value::Str(text.clone()).into()))))
}
