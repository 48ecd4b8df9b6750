//! Finds the files that a setting names by glob or folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::Result;
use super::diagnostic::{Diagnostic, Diagnostics};
use super::files::{file_name, here_if_empty, list};
use super::source::Located;

/// The files that the globs or folders of `setting` match, in two lists: those that `wanted` picks,
/// and the rest. Each glob must match a wanted file. Files inside `out` are skipped.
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
        // A path that exists is taken literally, even if it has a glob's brackets.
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

/// A glob search. The glob crate's own would follow a symlink loop until the system stops it.
struct Search<'a> {
    out: Option<&'a Path>,
    /// The real paths of the folders that a recursive search is inside.
    ancestors: Vec<PathBuf>,
    /// The folders that were searched already, each with how many parts of the pattern were left.
    searched: HashSet<(PathBuf, usize)>,
    found: Vec<PathBuf>,
    /// A name in the pattern that does not exist, and the names beside it, for "did you mean".
    dead_end: Option<(String, Vec<String>)>,
}

impl Search<'_> {
    fn visit(&mut self, path: &Path, parts: &[&str]) -> Result<(), Diagnostic> {
        if !here_if_empty(path).is_dir() {
            // A dangling symlink counts as found, so that reading it gives an error.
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
        // Symlinks can lead to one folder by exponentially many paths, so search each folder once.
        if !self.searched.insert((real.clone(), parts.len())) {
            return Ok(());
        }
        self.ancestors.push(real);
        for entry in list(folder)? {
            let path = folder.join(entry.file_name());
            if file_name(&path).starts_with('.') && path.is_dir() {
                // Report the folder as left out, but do not enter it: it may be all of `.git`.
                self.found.extend(parts.is_empty().then_some(path));
            } else {
                self.visit(&path, parts)?;
            }
        }
        self.ancestors.pop();
        Ok(())
    }
}
