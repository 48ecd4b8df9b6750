//! Label selectors, over labels that may be known only in part.

use crate::yaml::Node;

/// What is known of one label.
#[derive(Clone, Copy)]
pub enum Label<'a> {
    Absent,
    Is(&'a str),
    Unknown,
}

impl<'a> Label<'a> {
    /// The label `key` in the map `labels`.
    pub fn in_map(labels: Option<&'a Node>, key: &str) -> Self {
        let Some(labels) = labels else { return Self::Absent };
        match labels.get(key) {
            Some(value) => value.as_str().map_or(Self::Unknown, Self::Is),
            None if labels.as_hole().is_some() || labels.has_key_hole() => Self::Unknown,
            None => Self::Absent,
        }
    }

    fn is_among(self, values: &[Node]) -> Option<bool> {
        match self {
            Self::Absent => Some(false),
            Self::Unknown => None,
            Self::Is(text) if values.iter().any(|value| value.as_str() == Some(text)) => Some(true),
            Self::Is(_) => values.iter().all(|value| value.as_str().is_some()).then_some(false),
        }
    }

    /// Whether it meets a requirement with `operator` and `values`.
    pub fn meets(self, requirement: &Node) -> Option<bool> {
        let values = requirement.get("values").filter(|values| values.is_list());
        match (requirement.str_at("operator")?, self) {
            (_, Self::Unknown) => None,
            ("In", _) => self.is_among(values?.items()),
            ("NotIn", _) => self.is_among(values?.items()).map(|is_among| !is_among),
            ("Exists", label) => Some(matches!(label, Self::Is(_))),
            ("DoesNotExist", label) => Some(matches!(label, Self::Absent)),
            _ => None,
        }
    }
}

/// False if any answer is, and else `None` if any is unknown.
pub fn all_hold(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for answer in answers {
        match answer {
            Some(false) => return Some(false),
            Some(true) => {}
            None => result = None,
        }
    }
    result
}

/// Whether the labels have each pair of the map `wanted`.
pub fn has_all<'a>(wanted: &Node, label: &impl Fn(&str) -> Label<'a>) -> Option<bool> {
    if wanted.as_hole().is_some() || wanted.has_key_hole() {
        return None;
    }
    let pairs = wanted.entries().iter();
    all_hold(pairs.map(|pair| label(&pair.key).is_among(std::slice::from_ref(&pair.value))))
}

/// Whether a selector with `matchLabels` and `matchExpressions` selects the labels.
pub fn selects<'a>(selector: &Node, label: &impl Fn(&str) -> Label<'a>) -> Option<bool> {
    if selector.as_hole().is_some() {
        return None;
    }
    let pairs = selector.get("matchLabels").map(|wanted| has_all(wanted, label));
    let requirements = selector.items_at("matchExpressions").iter();
    all_hold(
        pairs.into_iter().chain(requirements.map(|item| label(item.str_at("key")?).meets(item))),
    )
}
