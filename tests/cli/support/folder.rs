//! A folder's contents at one moment.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

#[derive(Debug, PartialEq)]
enum Entry {
    Folder,
    File(String),
    Link(PathBuf),
}

/// Equal when two folders hold the same names, texts and links. An absent folder is empty.
#[derive(Debug)]
pub struct Snapshot {
    root: PathBuf,
    entries: BTreeMap<String, Entry>,
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

impl Snapshot {
    pub fn of(root: &Path) -> Self {
        let mut snapshot = Self { root: root.to_owned(), entries: BTreeMap::new() };
        if root.exists() {
            snapshot.read("");
        }
        snapshot
    }

    /// Each regular file's relative path and text, in path order.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().filter_map(|(path, entry)| match entry {
            Entry::File(text) => Some((path.as_str(), text.as_str())),
            Entry::Folder | Entry::Link(_) => None,
        })
    }

    /// The files that `action` writes, even with the bytes that they had.
    pub fn written_by(&self, action: impl FnOnce()) -> Vec<String> {
        // Backdated, so that the answer does not hang on the clock's resolution.
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
        for (path, _) in self.files() {
            let file = File::options().write(true).open(self.root.join(path)).unwrap();
            file.set_modified(long_ago).unwrap();
        }
        action();
        let modified = |path: &str| self.root.join(path).metadata().unwrap().modified().unwrap();
        Self::of(&self.root)
            .files()
            .filter(|(path, _)| modified(path) != long_ago)
            .map(|(path, _)| path.to_owned())
            .collect()
    }

    fn read(&mut self, prefix: &str) {
        for item in fs::read_dir(self.root.join(prefix)).unwrap() {
            let item = item.unwrap();
            let name = format!("{prefix}{}", item.file_name().to_string_lossy());
            let kind = item.file_type().unwrap();
            let entry = if kind.is_symlink() {
                Entry::Link(fs::read_link(item.path()).unwrap())
            } else if kind.is_dir() {
                self.read(&format!("{name}/"));
                Entry::Folder
            } else {
                Entry::File(String::from_utf8_lossy(&fs::read(item.path()).unwrap()).into_owned())
            };
            self.entries.insert(name, entry);
        }
    }
}
