//! The bundles in a Git revision, read through one `git cat-file` process and with no checkout.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;

use super::resolve;
use crate::diagnostic::{Diagnostic, limits};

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

struct GitObject {
    id: String,
    is_tree: bool,
    content: Arc<[u8]>,
}

struct TreeEntry {
    name: String,
    id: String,
    is_tree: bool,
}

fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    // A hook's GIT_DIR, alone, would make git take `folder` for the top of the work tree.
    if std::env::var_os("GIT_WORK_TREE").is_none() {
        command.env_remove("GIT_DIR");
        return command;
    }
    // They may be relative to our working folder, which is not git's.
    for name in ["GIT_DIR", "GIT_WORK_TREE"] {
        command.envs(std::env::var_os(name).map(|path| (name, resolve(Path::new(&path)))));
    }
    command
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

impl GitObject {
    /// A tree's files and folders. Each is `MODE NAME\0` and then its id in binary.
    fn entries(&self) -> Vec<TreeEntry> {
        let mut entries = Vec::new();
        let mut rest = &self.content[..];
        while let Some(end) = rest.iter().position(|byte| *byte == 0) {
            let Some((id, after)) = rest[end + 1..].split_at_checked(self.id.len() / 2) else {
                break;
            };
            // Links and submodules are no part of a bundle.
            if let Some((mode @ ("40000" | "100644" | "100755"), name)) =
                String::from_utf8_lossy(&rest[..end]).split_once(' ')
            {
                entries.push(TreeEntry {
                    name: name.to_owned(),
                    id: super::hex(id),
                    is_tree: mode == "40000",
                });
            }
            rest = after;
        }
        entries
    }
}

struct Git {
    child: Child,
    folder: PathBuf,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Git {
    fn start(folder: &Path) -> Result<Self, Diagnostic> {
        let mut command = git_in(folder);
        command
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            Diagnostic::error(format!("cannot run git to read `--base`: {error}"))
                .hint("install git, or name a folder of bundles")
        })?;
        let (requests, answers) =
            child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { child, folder: folder.to_owned(), requests, answers: BufReader::new(answers) })
    }

    /// The objects by these names, with `None` for one that does not exist.
    fn fetch(&mut self, names: &[String]) -> Result<Vec<Option<GitObject>>, Diagnostic> {
        let Self { requests, answers, child, .. } = self;
        let lines: String = names.iter().flat_map(|name| [name, "\n"]).collect();
        // Git answers while we still ask, and would stall on a full pipe if one thread did both.
        let objects: io::Result<Vec<_>> = std::thread::scope(|scope| {
            scope.spawn(|| requests.write_all(lines.as_bytes()));
            let objects = names.iter().map(|_| answer(answers)).collect::<io::Result<_>>();
            objects.inspect_err(|_| drop(child.kill()))
        });
        objects.map_err(|error| {
            let said = self
                .child
                .stderr
                .take()
                .and_then(|stderr| io::read_to_string(stderr).ok())
                .unwrap_or_default();
            let cause = said.lines().next().map_or(error.to_string(), str::to_owned);
            Diagnostic::error(format!(
                "`--base` is no folder, and git cannot read it as a revision: {cause}"
            ))
            .hint(
                "name a folder of bundles, or a revision of the repository that holds the \
                 output folder",
            )
        })
    }

    fn unknown(&self, revision: &str) -> Diagnostic {
        let answer = git_in(&self.folder).args(["rev-parse", "--is-shallow-repository"]).output();
        let hint = match answer.is_ok_and(|answer| answer.stdout.starts_with(b"true")) {
            true => {
                "this is a shallow clone, which may lack it: run `git fetch --unshallow`, or \
                 check out with `fetch-depth: 0`"
            }
            false => "check the spelling, or fetch it; a remote's branch is `origin/NAME`",
        };
        Diagnostic::error(format!("`--base {revision}` is neither a folder nor a Git revision"))
            .hint(hint)
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// One answer: `ID TYPE SIZE` and the content, or `NAME missing`.
fn answer(from: &mut impl BufRead) -> io::Result<Option<GitObject>> {
    let mut line = String::new();
    if from.read_line(&mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let words: Vec<&str> = line.split_whitespace().collect();
    let ([id, kind, _], Some(Ok(size))) =
        (&words[..], words.last().map(|size| size.parse::<usize>()))
    else {
        return Ok(None);
    };
    // One byte past the limit is enough for the file to be refused, if anything reads it.
    let mut content = vec![0; size.min(limits::FILE_BYTES + 1)];
    from.read_exact(&mut content)?;
    io::copy(&mut from.take((size - content.len() + 1) as u64), &mut io::sink())?;
    Ok(Some(GitObject { id: id.to_string(), is_tree: *kind == "tree", content: content.into() }))
}
