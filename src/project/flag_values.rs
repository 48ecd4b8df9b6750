//! The values that come from outside the project's files: from `-c`, or from a piped context file.
//! People pass secrets that way, so none of these is cached, and a secret one is not committed.

use super::config::context::Context;
use super::config::keys::reserved_names;
use super::flags::ProjectFlags;
use crate::redact::Secrets;
use crate::yaml::Node;

/// One string or number from a flag.
pub struct FlagValue {
    /// The dotted path in the context.
    pub path: String,
    pub value: Node,
}

/// All such values of a run.
#[derive(Default)]
pub struct FlagValues {
    pub all: Vec<FlagValue>,
    texts: Secrets,
}

impl FlagValues {
    pub fn of(context: &Context, options: &ProjectFlags) -> Self {
        let context_files = context.file_layers().skip(1).zip(&options.context_files);
        let piped = context_files.filter(|(_, path)| !path.is_file()).map(|(layer, _)| layer);
        let mut values = Self::default();
        for layer in piped.chain(context.flags()) {
            layer.walk(&mut |keys, node| {
                if is_data(keys) && (node.as_str().is_some() || node.as_number().is_some()) {
                    values.texts.add(node);
                    values.all.push(FlagValue { path: keys.join("."), value: node.clone() });
                }
            });
        }
        values
    }

    pub fn any_is_in(&self, text: &str) -> bool {
        self.texts.is_in(text)
    }
}

/// Whether the keys lead to the user's own data, and not to a setting such as a chart's version.
fn is_data(keys: &[&str]) -> bool {
    let holds_data = |key: &&str| ["tokens", "values", "patches", "context"].contains(key);
    keys.first().is_some_and(|first| reserved_names().all(|name| name != *first))
        || keys.iter().any(holds_data)
}
