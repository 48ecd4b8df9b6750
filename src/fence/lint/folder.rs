//! The files that Argo CD's repo server takes from a plain directory.

use std::path::{Path, PathBuf};

use super::file;
use super::file::left_out;
use super::options::{DirectoryOptions, is_source_file, needs_a_build};
use crate::base::{Code, Diagnostic, Diagnostics, files};
use crate::kube::Object;
use crate::yaml::Node;

/// A comment by which a file asks Argo CD to pass over it.
const SKIP_MARK: &str = "+argocd:skip-file-rendering";
const ENDINGS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];

/// The settings that decide how one cluster's Argo CD reads a folder.
pub struct FolderReader<'a> {
    pub application: &'a str,
    /// The Application's `spec.source`.
    pub source: Node,
    pub most_bytes: u64,
}

impl FolderReader<'_> {
    pub fn read(
        &self,
        folder: &Path,
        faults: &mut Diagnostics,
    ) -> Result<Vec<Object>, Diagnostics> {
        let shown = files::here_if_empty(folder).display();
        let options = DirectoryOptions::read(folder, self.application, &self.source)?;
        if !options.is_plain {
            refuse_builds(folder)?;
        }
        let mut found = FoundManifests::default();
        found.search(folder, "", &options)?;
        let (mut objects, mut bytes) = (Vec::new(), 0);
        for path in found.files {
            let name = files::file_name(&path);
            if !path.is_file() {
                let warning = left_out(&path.to_string_lossy(), "it leads to no file");
                faults.push(warning.hint("remove it, or mend the link"));
                continue;
            }
            let Some(source) = faults.take(files::read(&path)) else { continue };
            if source.text.contains(SKIP_MARK) {
                let warning = left_out(&source.name, &format!("it says {SKIP_MARK}"));
                faults.push(warning.hint("remove that comment if it is a manifest"));
                continue;
            }
            if name.ends_with(".jsonnet") {
                let because = format!("{shown} has {name}");
                return Err(needs_a_build(&because, "Jsonnet", "jsonnet --yaml-stream").into());
            }
            bytes += path.metadata().map_err(|error| Diagnostic::io("read", &path, &error))?.len();
            if bytes > self.most_bytes {
                let error = Diagnostic::error(format!(
                    "the files of {shown} hold more than the {} bytes that Argo CD reads",
                    self.most_bytes
                ));
                return Err(error.hint("move what is no manifest out of the folder").into());
            }
            let mut file_faults = Diagnostics::default();
            objects.extend(file::objects(&source, &mut file_faults));
            if file_faults.has_errors() || !is_source_file(&name) {
                faults.extend(file_faults);
            }
        }
        if objects.is_empty() && !found.unread.is_empty() {
            let unread = found.unread.join(", ");
            let message =
                format!("{shown} has no manifests, and Argo CD does not look into {unread}");
            faults.push(
                Diagnostic::warning(Code::IgnoredFile, message).hint(
                    "move the manifests up, or point `helm.argocd.gitops.path` at their folder",
                ),
            );
        }
        Ok(objects)
    }
}

fn refuse_builds(folder: &Path) -> Result<(), Diagnostic> {
    for entry in files::list(folder)?.iter().filter(|entry| !entry.path().is_dir()) {
        let name = files::file_name(&entry.path());
        let (tool, build) = match name.as_str() {
            "kustomization.yaml" | "kustomization.yml" | "Kustomization" => {
                ("Kustomize", "kustomize build")
            }
            _ if name.ends_with("Chart.yaml") => ("Helm", "helm template"),
            _ => continue,
        };
        let shown = files::here_if_empty(folder).display();
        return Err(needs_a_build(&format!("{shown} has {name}"), tool, build));
    }
    Ok(())
}

#[derive(Default)]
struct FoundManifests {
    files: Vec<PathBuf>,
    /// The folders that Argo CD does not enter.
    unread: Vec<String>,
}

impl FoundManifests {
    /// `prefix` is the way from the Application's folder to this one.
    fn search(
        &mut self,
        folder: &Path,
        prefix: &str,
        options: &DirectoryOptions,
    ) -> Result<(), Diagnostic> {
        for entry in files::list(folder)? {
            let path = folder.join(entry.file_name());
            let name = files::file_name(&path);
            let relative = format!("{prefix}{name}");
            if !path.is_dir() {
                if ENDINGS.iter().any(|end| name.ends_with(end)) && options.takes(&relative) {
                    self.files.push(path);
                }
            } else if options.recurse && !path.is_symlink() && name != ".git" {
                self.search(&path, &format!("{relative}/"), options)?;
            } else if !name.starts_with('.') {
                self.unread.push(relative);
            }
        }
        Ok(())
    }
}
