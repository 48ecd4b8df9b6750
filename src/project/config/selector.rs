//! Kubernetes' label selectors, such as `env=prod,wave in (1,2),!canary`.

use crate::kube::names;
use crate::model::Labels;

/// One of a selector's comma-separated parts, all of which must hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub key: String,
    pub test: Test,
}

/// What a requirement asks of its label.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Present,
    Absent,
    /// `=`, `==` and `in`.
    In(Vec<String>),
    /// `!=` and `notin`. As in Kubernetes, these hold where the label is absent too.
    NotIn(Vec<String>),
}

impl Requirement {
    pub fn holds(&self, labels: &Labels) -> bool {
        let value = labels.get(&self.key);
        match &self.test {
            Test::Present => value.is_some(),
            Test::Absent => value.is_none(),
            Test::In(values) => value.is_some_and(|value| values.contains(value)),
            Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
        }
    }
}

/// A selector's requirements, or what is wrong with it.
pub fn parse(selector: &str) -> Result<Vec<Requirement>, String> {
    let mut in_list = false;
    let parts = selector.split(|c| {
        in_list = c == '(' || in_list && c != ')';
        c == ',' && !in_list
    });
    parts.map(|part| requirement(part.trim())).collect()
}

fn requirement(text: &str) -> Result<Requirement, String> {
    if text.is_empty() {
        return Err("a requirement is empty".to_owned());
    }
    let (key, test) = match text.strip_prefix('!') {
        Some(key) => (key.trim_start(), Test::Absent),
        None => {
            let end = text.find(|c: char| c.is_whitespace() || "=!(<>".contains(c));
            let (key, rest) = text.split_at(end.unwrap_or(text.len()));
            (key, test(rest.trim_start())?)
        }
    };
    match names::is_label_key(key) {
        true => Ok(Requirement { key: key.to_owned(), test }),
        false => Err(format!("{key:?} is not a label's key")),
    }
}

/// `text` is all that follows the key.
fn test(text: &str) -> Result<Test, String> {
    if text.is_empty() {
        Ok(Test::Present)
    } else if let Some(rest) = text.strip_prefix("!=") {
        Ok(Test::NotIn(vec![value(rest)?]))
    } else if let Some(rest) = text.strip_prefix("==").or(text.strip_prefix('=')) {
        Ok(Test::In(vec![value(rest)?]))
    } else if let Some(rest) = text.strip_prefix("notin") {
        values(rest).map(Test::NotIn)
    } else if let Some(rest) = text.strip_prefix("in") {
        values(rest).map(Test::In)
    } else {
        Err(format!("{text:?} does not start with `=`, `!=`, `in` or `notin`"))
    }
}

fn values(text: &str) -> Result<Vec<String>, String> {
    let list = text.trim_start().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    list.ok_or("`in` and `notin` take values in parentheses")?.split(',').map(value).collect()
}

fn value(text: &str) -> Result<String, String> {
    let text = text.trim();
    match names::is_label_value(text) {
        true => Ok(text.to_owned()),
        false => Err(format!("{text:?} is not a label's value")),
    }
}
