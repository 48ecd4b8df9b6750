//! Reading files, and finding them by glob.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use glob::Pattern;

use crate::diagnostic::{Diagnostic, Diagnostics, Located, Source, limits};

/// At most one byte past the size limit, so that an endless file cannot exhaust memory.
pub fn read_bounded(input: impl Read, expected: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected + 1);
    input.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Like [`read_bounded`], for a plain file that most likely has just `expected` bytes. Such a file
/// gives all that it has at once, which saves asking again to see its end.
pub fn read_expecting(mut file: File, expected: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![0; expected + 1];
    let count = file.read(&mut bytes)?;
    bytes.truncate(count);
    if count != expected || count == 0 {
        file.take((limits::FILE_BYTES + 1).saturating_sub(count) as u64).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// A file of a project. Opening a pipe that stands in its place would wait for ever.
pub fn read(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        let error = format!("{} is a pipe, socket or device, not a file", path.display());
        return Err(Diagnostic::error(error).hint("remove it, or put a file in its place"));
    }
    read_argument(path)
}

/// A file that a flag names, which may be a pipe: `--outputs <(…)`.
pub fn read_argument(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    let bytes = File::open(path).and_then(|file| read_bounded(file, 8192));
    let name = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
    Source::decode(&name, &bytes.map_err(|error| Diagnostic::io("read", path, &error))?)
}

/// A folder's entries, in name order.
pub fn list(folder: &Path) -> Result<Vec<fs::DirEntry>, Diagnostic> {
    let entries =
        fs::read_dir(here_if_empty(folder)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|error| Diagnostic::io("read", folder, &error))?;
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    Ok(entries)
}

pub fn here_if_empty(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The files that the globs or folders of `setting` match and `wanted` picks, then the rest.
///
/// Each must match a wanted file. Nothing inside `out` is an input.
pub fn find(
    root: &Path,
    setting: &str,
    globs: &[Located<String>],
    out: &Path,
    wanted: impl Fn(&str) -> bool,
    faults: &mut Diagnostics,
) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let out = out.canonicalize().ok();
    let mut seen = HashSet::new();
    let (mut picked, mut rest) = (Vec::new(), Vec::new());
    for glob in globs {
        let mut search = Search {
            out: out.as_deref(),
            ancestors: Vec::new(),
            searched: HashSet::new(),
            found: Vec::new(),
            dead_end: None,
        };
        let whole = root.join(&glob.value);
        let parts: Vec<&str> = glob.value.split('/').filter(|part| !part.is_empty()).collect();
        let start = if glob.value.starts_with('/') { Path::new("/") } else { root };
        // A name that exists is no pattern, whatever brackets it has.
        let result =
            if whole.exists() { search.visit(&whole, &[]) } else { search.visit(start, &parts) };
        if faults.take(result.map_err(|fault| fault.at(&glob.span))).is_none() {
            continue;
        }
        if !search.found.iter().any(|path| wanted(&file_name(path))) {
            let error = Diagnostic::error(format!(
                "`{setting}` has {:?}, which matches no file to read",
                glob.value
            ))
            .at(&glob.span)
            .hint("paths are relative to the config's folder, and files end in .yaml or .yml");
            faults.push(match search.dead_end {
                Some((part, names)) => error.suggest(&part, names),
                None => error,
            });
        }
        for path in search.found {
            let folder = here_if_empty(path.parent().unwrap_or(&path)).canonicalize().ok();
            if seen.insert((folder, file_name(&path))) {
                if wanted(&file_name(&path)) { &mut picked } else { &mut rest }.push(path);
            }
        }
    }
    (picked, rest)
}

/// The glob crate's own search follows a symlink loop for as long as the system lets it.
struct Search<'a> {
    out: Option<&'a Path>,
    /// The real paths of the folders that a recursive search is inside.
    ancestors: Vec<PathBuf>,
    /// Those that it has been through, each with the number of parts that were left to match.
    searched: HashSet<(PathBuf, usize)>,
    found: Vec<PathBuf>,
    /// A name that does not exist, with those beside it that do.
    dead_end: Option<(String, Vec<String>)>,
}

impl Search<'_> {
    fn visit(&mut self, path: &Path, parts: &[&str]) -> Result<(), Diagnostic> {
        if !here_if_empty(path).is_dir() {
            // A dangling link is found too, so that reading it fails aloud.
            self.found.extend(parts.is_empty().then(|| path.to_owned()));
            return Ok(());
        }
        let real = here_if_empty(path)
            .canonicalize()
            .map_err(|error| Diagnostic::io("read", path, &error))?;
        if self.out == Some(&real) {
            return Ok(());
        }
        let names = || Ok::<_, Diagnostic>(list(path)?.into_iter().map(|entry| entry.file_name()));
        match parts {
            [] | ["**"] => self.descend(path, real, &[]),
            ["**", rest @ ..] => {
                self.visit(path, rest).and_then(|()| self.descend(path, real, parts))
            }
            [part, rest @ ..] if path.join(part).symlink_metadata().is_ok() => {
                self.visit(&path.join(part), rest)
            }
            [part, rest @ ..] => {
                let pattern = Pattern::new(part).map_err(|error| {
                    Diagnostic::error(format!("invalid glob: {}", error.msg))
                        .hint("write, for example, \"templates/**/*.yaml\"")
                })?;
                let texts: Vec<String> =
                    names()?.map(|name| name.to_string_lossy().into_owned()).collect();
                for (name, text) in names()?.zip(&texts).filter(|(_, text)| pattern.matches(text)) {
                    if !text.starts_with('.') || part.starts_with('.') || !path.join(&name).is_dir()
                    {
                        self.visit(&path.join(name), rest)?;
                    }
                }
                self.dead_end.get_or_insert((part.to_string(), texts));
                Ok(())
            }
        }
    }

    fn descend(&mut self, folder: &Path, real: PathBuf, parts: &[&str]) -> Result<(), Diagnostic> {
        if self.ancestors.contains(&real) {
            let error = Diagnostic::error(format!(
                "{} is a symlink loop: it leads to a folder that holds it",
                folder.display()
            ));
            return Err(error.hint("remove the link"));
        }
        // Links can lead to one folder by exponentially many ways.
        if !self.searched.insert((real.clone(), parts.len())) {
            return Ok(());
        }
        self.ancestors.push(real);
        for entry in list(folder)? {
            let path = folder.join(entry.file_name());
            if file_name(&path).starts_with('.') && path.is_dir() {
                // Listed as left out, without reading all of `.git`.
                self.found.extend(parts.is_empty().then_some(path));
            } else {
                self.visit(&path, parts)?;
            }
        }
        self.ancestors.pop();
        Ok(())
    }
}

/// `path` as it starts at `root`, which is the same wherever the command runs: it has no `./`.
pub fn from_root(root: &Path, path: &Path) -> PathBuf {
    let parts = path.strip_prefix(root).unwrap_or(path).components();
    parts.filter(|part| *part != Component::CurDir).collect()
}
