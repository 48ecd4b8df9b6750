//! The bundles in a Git revision, read with no checkout.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::cat_file::{Git, GitObject};
use super::resolve;
use crate::diagnostic::Diagnostic;

pub struct Revision {
    git: Git,
    /// `REV:out`, for messages.
    name: String,
    /// The trees inside the output folder, by name.
    folders: BTreeMap<String, String>,
}

/// The files of some regions' folders, by `region/path`.
pub struct Checkout {
    pub name: String,
    files: HashMap<String, Arc<[u8]>>,
}

impl Revision {
    /// What `revision` has at `out`; nothing, if it has no such folder.
    pub fn open(revision: &str, out: &Path) -> Result<Self, Diagnostic> {
        let real = resolve(out);
        let folder = real.ancestors().find(|folder| folder.is_dir()).unwrap_or(&real);
        let inside: Vec<_> =
            real.iter().skip(folder.iter().count()).map(|part| part.to_string_lossy()).collect();
        let mut git = Git::start(folder)?;
        let commit = git
            .fetch(&[format!("{}^{{commit}}", revision.replace('\n', " "))])
            .map(|mut found| found.pop().flatten());
        let commit = commit?.ok_or_else(|| git.unknown(revision))?;
        let tree = git.fetch(&[format!("{}:./{}", commit.id, inside.join("/"))])?.pop().flatten();
        let entries = tree.iter().filter(|tree| tree.is_tree).flat_map(GitObject::entries);
        let folders =
            entries.filter(|entry| entry.is_tree).map(|entry| (entry.name, entry.id)).collect();
        Ok(Self { git, name: format!("{revision}:{}", out.display()), folders })
    }

    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.folders.keys().map(String::as_str)
    }

    /// Reads the regions' folders a level at a time, and each distinct tree and file once.
    pub fn checkout(&mut self, regions: &[&str]) -> Result<Checkout, Diagnostic> {
        let mut files = HashMap::new();
        let top = |region: &&str| Some((region.to_string(), self.folders.get(*region)?.clone()));
        let mut level: Vec<(String, String)> = regions.iter().filter_map(top).collect();
        // A bundle's folder, the folders in it, and their files.
        for _ in 0..3 {
            let ids: Vec<String> = level
                .iter()
                .map(|(_, id)| id)
                .collect::<HashSet<_>>()
                .into_iter()
                .cloned()
                .collect();
            let objects: HashMap<&String, Option<GitObject>> =
                ids.iter().zip(self.git.fetch(&ids)?).collect();
            let mut next = Vec::new();
            for (path, id) in level {
                match &objects[&id] {
                    Some(tree) if tree.is_tree => {
                        next.extend(
                            tree.entries()
                                .into_iter()
                                .map(|entry| (format!("{path}/{}", entry.name), entry.id)),
                        );
                    }
                    Some(file) => drop(files.insert(path, file.content.clone())),
                    None => {
                        let error = Diagnostic::error(format!(
                            "Git lacks the content of {}/{path}",
                            self.name
                        ));
                        return Err(error.hint("fetch the revision in full"));
                    }
                }
            }
            level = next;
        }
        Ok(Checkout { name: self.name.clone(), files })
    }
}

impl Checkout {
    pub fn file(&self, region: &str, path: &str) -> Option<Arc<[u8]>> {
        self.files.get(&format!("{region}/{path}")).cloned()
    }
}
