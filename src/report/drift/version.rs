//! Chart versions and ranges, as Helm's `--version` reads them.

use std::sync::LazyLock;

use regex::Regex;
use semver::{Comparator, Version, VersionReq};

use crate::diagnostic::pattern;

/// Whether `installed` is the version asked for, or within its range. Whether the range has a
/// newer one by now, only the repository knows, and we do not ask it.
pub fn admits(wanted: &str, installed: &str) -> bool {
    let version = Version::parse(installed.trim_start_matches('v'));
    wanted == installed
        || version.is_ok_and(|version| {
            wanted.split("||").any(|range| is_within(range, &version) == Some(true))
        })
}

/// `None` if `range` is none.
fn is_within(range: &str, version: &Version) -> Option<bool> {
    static TERM: LazyLock<Regex> = LazyLock::new(|| pattern(r"([!<>=~^]*)\s*v?([\w.*+-]+)"));
    let range = match range.split_once(" - ") {
        Some((least, most)) => format!(">={least} <={most}"),
        None => range.to_owned(),
    };
    let mut comparators = Vec::new();
    for (_, [operator, bound]) in TERM.captures_iter(&range).map(|term| term.extract()) {
        let compare = |operator: &str| Comparator::parse(&format!("{operator}{bound}")).ok();
        match operator {
            _ if bound.starts_with(['*', 'x', 'X']) => {}
            "!=" if compare("=")?.matches(version) => return Some(false),
            "!=" => {}
            // To the `semver` crate, a bare version is a caret range.
            "" => comparators.push(compare("=")?),
            "~>" => comparators.push(compare("~")?),
            _ => comparators.push(compare(operator)?),
        }
    }
    Some(VersionReq { comparators }.matches(version))
}

#[cfg(test)]
mod tests {
    #[test]
    fn admits_the_version_or_its_range() {
        for (wanted, admitted, refused) in [
            ("1.2.3", "v1.2.3", "1.2.30"),
            ("v1.2.3", "1.2.3+build", "1.2.3-rc.1"),
            ("1.2.3-rc.1", "1.2.3-rc.1", "1.2.3"),
            ("1.2", "1.2.9", "1.3.0"),
            ("1.x", "1.9.0", "2.0.0"),
            ("*", "9.0.0", "9.0.0-rc.1"),
            ("^1.2.3", "1.9.0", "1.0.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("~1.2.3", "1.2.4", "1.3.0"),
            (">= 2.0 <3", "2.5.0", "1.0.0"),
            (">=2, !=2.1.0", "2.1.1", "2.1.0"),
            ("1.2 - 1.4", "1.4.5", "1.5.0"),
            ("1.x || 3.x", "3.0.0", "2.0.0"),
        ] {
            assert!(super::admits(wanted, admitted), "{wanted} {admitted}");
            assert!(!super::admits(wanted, refused), "{wanted} {refused}");
        }
    }
}
