//! The source keeps to the order of modules in `docs/architecture.md`, and has no import circles.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use regex::Regex;

use super::docs::{files_below, read};
use crate::support::repo_path;

#[test]
fn modules_use_only_those_above_them() {
    let page = read(&repo_path("docs/architecture.md"));
    let order: Vec<&str> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let folders = fs::read_dir(repo_path("src")).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(order.len(), folders.filter(|path| path.is_dir() && !path.ends_with("bin")).count());
    for (position, module) in order.iter().enumerate() {
        let later = order[position + 1..].join("|");
        let uses_later = Regex::new(&format!(r"crate::(\{{[^;]*)?\b({later})\b")).unwrap();
        for path in
            files_below(&repo_path("src").join(module)).into_iter().filter(|_| !later.is_empty())
        {
            assert_eq!(uses_later.find(&read(&path)), None, "in {}", path.display());
        }
    }
}

/// For each source file of `module`, the others whose items or whose own name it imports.
fn imports(module: PathBuf) -> BTreeMap<PathBuf, BTreeSet<PathBuf>> {
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|end| end == "rs") && !path.ends_with("tests.rs")
    };
    let files: Vec<PathBuf> = files_below(&module).into_iter().filter(is_source).collect();
    let item = Regex::new(r"(?m)^pub\S* (?:struct|enum|type|trait|const|static) (\w+)").unwrap();
    let mut homes: BTreeMap<String, Vec<&PathBuf>> = BTreeMap::new();
    for path in &files {
        let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let items: Vec<String> =
            item.captures_iter(&read(path)).map(|found| found[1].to_owned()).collect();
        items.into_iter().chain([stem]).for_each(|name| homes.entry(name).or_default().push(path));
    }
    let name = module.file_name().unwrap().to_str().unwrap();
    let import = Regex::new(&format!(r"(?m)^use (?:super|crate::{name})::([^;]+);")).unwrap();
    let word = Regex::new(r"\w+").unwrap();
    let imported_by = |path: &PathBuf| {
        let text = read(path);
        let words = import
            .captures_iter(&text)
            .flat_map(|found| word.find_iter(found.get(1).unwrap().as_str()));
        // A name that several files have says nothing of which one is meant.
        let others =
            words.filter_map(|word| homes.get(word.as_str()).filter(|homes| homes.len() == 1));
        others.map(|homes| homes[0].clone()).filter(|other| other != path).collect()
    };
    files.iter().map(|path| (path.clone(), imported_by(path))).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let modules = fs::read_dir(repo_path("src")).unwrap().map(|entry| entry.unwrap().path());
    let mut left: BTreeMap<_, _> = modules.filter(|path| path.is_dir()).flat_map(imports).collect();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > 300, "the imports were not found");
    // What is left once every file without imports has been taken away, again and again, is a circle.
    while let Some(leaf) =
        left.iter().find(|(_, imports)| imports.iter().all(|other| !left.contains_key(other)))
    {
        left.remove(&leaf.0.clone());
    }
    assert!(left.is_empty(), "in or above a circle: {:#?}", left.keys());
}

#[test]
fn only_the_guard_deletes_and_only_the_deploy_tool_writes() {
    let write = Regex::new(r"\bapi\s*\.(apply|patch|create|delete)\(").unwrap();
    let mut deletions = 0;
    for path in files_below(&repo_path("src"))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|end| end == "rs"))
    {
        for call in write.captures_iter(&read(&path)) {
            let home = if &call[1] == "delete" { "src/deploy/guard" } else { "src/deploy" };
            assert!(path.starts_with(repo_path(home)), "{} in {}", &call[0], path.display());
            deletions += usize::from(&call[1] == "delete");
        }
    }
    assert!(deletions > 0);
}
