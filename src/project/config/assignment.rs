//! The flag `-c KEY=VALUE`, as a layer of the context.

use crate::base::{Diagnostic, Source, Span, settings_table};
use crate::yaml::{Budget, Entry, Node, Value, json};

/// One `-c`, with its value both as text and, if it can be read so, as JSON.
pub struct Assignment {
    keys: Vec<String>,
    key_span: Span,
    text: Node,
    json: Option<Node>,
    span: Span,
}

impl Assignment {
    pub fn parse(flag: &str) -> Result<Self, Diagnostic> {
        let source = Source::new("command line", format!("-c {flag}"));
        let (key, value) = flag
            .split_once('=')
            .filter(|(key, _)| !split_key(key).iter().any(String::is_empty))
            .ok_or_else(|| {
                Diagnostic::error("`-c` takes KEY=VALUE")
                    .at(&source.whole())
                    .hint("write, for example, -c helm.argocd.enabled=true")
            })?;
        let key_span = source.span("-c ".len().."-c ".len() + key.len());
        let keys = split_key(key);
        if let Some(problem) = keys.iter().find(|key| key.contains(['[', ']', '\\'])) {
            let error = format!("`-c` cannot set `{problem}`: a key holds no `[`, `]` or `\\`");
            return Err(Diagnostic::error(error).at(&key_span).hint(
                "give a list whole, as in -c 'ports=[80,443]'; write a dot inside a key as `\\.`",
            ));
        }
        Budget::default().spend(keys.len(), 0).map_err(|fault| fault.at(&key_span))?;
        let span = source.span("-c =".len() + key.len()..source.text.len());
        let document = json::read(&Source::new("command line", value)).ok();
        if let Some(duplicate) = document.iter().flat_map(|document| &document.duplicates).next() {
            return Err(duplicate.error());
        }
        let json = document.map(|document| document.root.keeping_spellings().placed(&span));
        Ok(Self { keys, key_span, text: Node::from(value).with_span(&span), json, span })
    }

    /// Whether to read the value as JSON. `null` removes a setting, and a bare number of seconds
    /// must stay a number.
    fn takes_json(&self, path: &[&str]) -> bool {
        path.last() == Some(&"wait_timeout")
            || path.last() != Some(&"revision") && self.json.as_ref().is_some_and(Node::is_null)
    }

    /// `-c helm.argocd.gitops.revision=1234567` must not become a number.
    pub fn layer(&self, below: &Node) -> Node {
        let path: Vec<&str> = self.keys.iter().map(String::as_str).collect();
        let old = path.iter().try_fold(below, |node, key| node.get(key));
        let is_string = settings_table::takes_text(&path) && !self.takes_json(&path)
            || old.and_then(Node::as_str).is_some();
        let value = self.json.as_ref().filter(|_| !is_string).unwrap_or(&self.text);
        path.iter().rev().fold(value.clone().with_span(&self.span), |inner, key| {
            let entry = Entry { key_span: self.key_span.clone(), ..Entry::new(key, inner) };
            Node::new(Value::Map([entry].into()), &self.span)
        })
    }
}

/// The keys of a dotted path in which, as in Helm's `--set`, `\.` is a dot inside a key.
fn split_key(path: &str) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for part in path.split('.') {
        match keys.last_mut().filter(|key| key.ends_with('\\')) {
            Some(key) => key.replace_range(key.len() - 1.., &format!(".{part}")),
            None => keys.push(part.to_owned()),
        }
    }
    keys
}
