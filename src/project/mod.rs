//! Reads a project's files.

mod crds;
mod embedded;
pub mod files;
mod flag_values;
pub mod git_ignored;
mod groups;
mod input_files;
pub mod inside;
mod name_uses;
mod named_files;
mod options;
pub mod process;
mod real_path;
mod secret_sources;
mod template_files;
mod templates;
mod unfilled_tokens;
mod unused_values_files;
mod usage;
mod values_files;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use embedded::ProjectFiles;
pub use flag_values::{FlagValue, FlagValues};
use name_uses::NameUses;
pub use options::ProjectFlags;
pub use real_path::real_path;
pub use secret_sources::SecretSources;
pub use template_files::Ignored;
pub use templates::{ManifestTemplate, Stage, Templates, ValuesTemplate};

use crate::argocd::delivery::ArgoCdSettings;
use crate::config::{
    Allowed, Catalog, Context, Definition, Fleet, Inputs, PathSettings, Profile, Registries, Cluster,
    ClusterConfig,
};
use crate::diagnostic::{Diagnostic, Diagnostics, Located, Source, Span};
use crate::kube::schema::CustomKinds;
use crate::redact::Secrets;
use crate::yaml::Field;

/// A project as its files and the flags describe it: read and parsed, but with nothing rendered.
pub struct Project {
    pub definition: Definition,
    pub fleet: Fleet,
    /// The positions in the fleet of the clusters to work on.
    pub selected: Vec<usize>,
    /// Whether `--region`, `--cluster` or `--select` was given, so that other clusters' bundles
    /// must be left alone.
    pub is_partial: bool,
    /// The config's folder, from which the paths in settings start.
    pub root: PathBuf,
    pub out: PathBuf,
    pub inputs_file: Option<PathBuf>,
    /// Where the lock file is, or would be; with the setting's place, if a setting names it.
    pub lock_file: Located<PathBuf>,
    /// Whether `--offline` was given.
    pub is_offline: bool,
    pub registries: Registries,
    /// The config, and each context file.
    pub config_files: Vec<PathBuf>,
    /// Whether `-c` or `--enable` was given, which no file records.
    pub has_context_flags: bool,
    pub flag_values: FlagValues,
    pub files: Arc<ProjectFiles>,
    pub templates: Templates,
    pub crds: Arc<CustomKinds>,
    pub secret_sources: Arc<SecretSources>,
    /// For the diagnostics that are about no one cluster.
    pub allow: Allowed,
    name_uses: NameUses,
    /// For the clusters without a context of their own, by the overrides that apply. A lone
    /// cluster's is not kept: a large fleet would pile them up.
    profiles: HashMap<Vec<usize>, OnceLock<Arc<Profile>>>,
}

impl Project {
    /// Reads on past any fault that it can, so a project may come with errors in `faults`.
    /// `secrets` gets the places in its files that no message may quote.
    pub fn load(
        options: &ProjectFlags,
        secrets: &mut Secrets,
        faults: &mut Diagnostics,
    ) -> Option<Self> {
        let config = faults.take(read_config(&options.config));
        let extra: Vec<_> = options
            .context_files
            .iter()
            .map(|path| faults.take(files::read_argument(path)))
            .collect();
        let extra: Vec<_> = extra.into_iter().collect::<Option<_>>()?;
        let context =
            Context::new(&config?, &extra, &options.assignments, &options.enable, faults)?;
        let mut fleet = Fleet::read(&context, faults);
        if let Some(version) = &options.kube_version {
            fleet.assume(version);
        }
        let paths = Field::read(context.base(), faults, |root| PathSettings::read(&root.get("helmsynth")));
        let selected = fleet.select(&options.selection(), faults);
        let root = options.config.parent().unwrap_or(Path::new(""));
        let out = options.out.clone().unwrap_or_else(|| root.join(&paths.out));

        let registries = Field::read(context.base(), faults, |context| {
            Registries::read(&context.get("helmsynth").get("registries"), root)
        });
        // Each profile reports the faults in this setting.
        let allow = Field::read(context.base(), &mut Diagnostics::default(), |root| {
            Allowed::read(&root.get("helmsynth").get("allow"))
        });
        let files = Arc::new(ProjectFiles::new(root, &out));
        let config_files: Vec<PathBuf> =
            [&options.config].into_iter().chain(&options.context_files).cloned().collect();
        let named = [&paths.charts, &paths.inputs].into_iter().flatten();
        for path in config_files.iter().cloned().chain(named.map(|path| root.join(&path.value))) {
            files.inputs.add(&path);
        }

        let read_settings = |faults: &mut Diagnostics| {
            let catalog = named_file(root, &paths.charts, faults)
                .and_then(|file| Catalog::new(file.as_ref(), &context, faults));
            let inputs = named_file(root, &paths.inputs, faults).and_then(|file| {
                file.map_or(Some(Inputs::default()), |file| Inputs::new(&file, &context, faults))
            });
            (catalog, inputs)
        };
        let read_templates = |faults: &mut Diagnostics| {
            Templates::load(root, &paths.templates, &out, &files, context.built_ins(), faults)
        };
        // CRDs take the longest, so another thread starts on them first.
        let (((catalog, inputs), mut templates), crds) = both(
            faults,
            |faults| both(faults, read_settings, read_templates),
            |faults| Arc::new(crds::load(root, &paths.crds, &out, faults)),
        );
        let (Some(catalog), Some(inputs)) = (catalog, inputs) else {
            faults.extend(crate::config::faults_without_files(&context));
            faults.allow(|fault| allow.covers(fault));
            return None;
        };
        let groups = Field::read(context.base(), faults, |root| {
            crate::config::read_groups(&root.get("helmsynth").get("manifests"), &catalog)
        });
        let mut definition =
            Definition { context, catalog, inputs, groups, forced: options.enable.clone() };
        templates.add_named(root, &out, &files, &definition, &fleet, faults);
        unused_values_files::check(root, &definition, &fleet, &allow, faults);
        let secret_sources = Arc::new(SecretSources::new(&definition, &templates));
        for token in definition.inputs.declarations.values_mut() {
            token.is_secret = secret_sources.is_secret_token(&token.name);
            token
                .default
                .iter()
                .filter(|_| token.is_secret)
                .for_each(|own| secrets.add_places_of(own));
        }
        for layer in definition.context.layers().chain(fleet.all_overlays()) {
            secret_sources.add_places_in(layer, secrets);
        }
        if selected.is_empty() {
            faults.extend(definition.profile(&[]).faults);
        }
        let mut sharers: HashMap<&Vec<usize>, usize> = HashMap::new();
        for position in selected.iter().filter(|at| fleet.own_context(**at).is_none()) {
            *sharers.entry(&fleet.matching[*position]).or_default() += 1;
        }
        let shared = sharers.into_iter().filter(|(_, count)| *count > 1);
        let profiles = shared.map(|(overrides, _)| (overrides.clone(), OnceLock::new())).collect();
        let is_partial = options.is_partial();
        let name_uses = NameUses::new(&definition, &templates);
        let inputs_file = paths.inputs.map(|file| root.join(file.value));
        let lock = paths
            .lock
            .unwrap_or_else(|| Located::new(PathSettings::DEFAULT_LOCK.to_owned(), &Span::default()));
        let project = Self {
            lock_file: Located::new(root.join(lock.value), &lock.span),
            is_offline: options.offline,
            registries,
            config_files,
            has_context_flags: !options.assignments.is_empty() || !options.enable.is_empty(),
            flag_values: FlagValues::of(&definition.context, options),
            files,
            definition,
            fleet,
            selected,
            is_partial,
            root: root.to_owned(),
            out,
            inputs_file,
            templates,
            crds,
            secret_sources,
            allow,
            name_uses,
            profiles,
        };
        usage::check(&project, secrets, faults);
        faults.allow(|warning| project.allow.covers(warning));
        Some(project)
    }

    /// The settings of delivery by Argo CD, before any override. Each profile reports their faults.
    pub fn delivery(&self) -> Option<ArgoCdSettings> {
        Field::read(self.definition.context.base(), &mut Diagnostics::default(), |root| {
            ArgoCdSettings::read(root.get("helmsynth").get("deliver"))
        })
    }

    /// Whether Helm values with this text may hold something that is not in Git. Their renders stay
    /// out of the cache, which CI jobs upload.
    pub fn may_be_private(&self, values: &str) -> bool {
        let ignored = self.files.inputs.ignored();
        // Git has no say in a project that it ignores as a whole.
        !ignored.is_empty() && !ignored.contains(&self.config_files[0])
            || self.flag_values.any_is_in(values)
    }

    /// `project_name`, if a file or `-c` sets it for the project as a whole.
    pub fn explicit_name(&self) -> Option<&str> {
        let name = self.definition.context.base().get("project_name")?;
        name.as_str().or(name.spelling())
    }

    /// Whether this project could have written a bundle for `cluster`, which it no longer lists.
    /// `project_name` is what that bundle records.
    pub fn may_have_had(&self, cluster: &Cluster, project_name: Option<&str>) -> bool {
        if self.fleet.has_cluster_named(&cluster.cluster_name) {
            return true;
        } else if cluster.is_named_cluster() {
            return self.fleet.has_clusters && project_name == self.explicit_name();
        }
        let base = self.definition.context.project_name(&[]);
        // Unless the project is named, the prefix names it.
        let prefix = self.explicit_name().is_none().then_some("helmsynth.tenancy.prefix");
        let keys = || ["project_name"].into_iter().chain(prefix);
        let overrides = self.fleet.overrides.iter();
        let others = overrides.filter_map(|context| keys().find_map(|key| context.str_at(key)));
        let mut names = base.as_deref().into_iter().chain(others);
        names.any(|project| *cluster.cluster_name == format!("{project}-{}", cluster.region))
    }

    /// The config of the cluster at `position` in the fleet.
    pub fn cluster(&self, position: usize, faults: &mut Diagnostics) -> ClusterConfig {
        let make = || Arc::new(self.definition.profile(&self.fleet.overlays(position)));
        let shared = self.profiles.get(&self.fleet.matching[position]);
        let profile = match shared.filter(|_| self.fleet.own_context(position).is_none()) {
            Some(shared) => shared.get_or_init(make).clone(),
            None => make(),
        };
        let name_use = self.name_uses.unmet_in(&profile);
        self.definition.cluster(&self.fleet, position, profile, name_use.as_ref(), faults)
    }
}

/// Runs two readers side by side. Their faults keep their order.
fn both<A: Send, B: Send>(
    faults: &mut Diagnostics,
    first: impl FnOnce(&mut Diagnostics) -> A + Send,
    second: impl FnOnce(&mut Diagnostics) -> B + Send,
) -> (A, B) {
    let mut later = Diagnostics::default();
    let results = rayon::join(|| first(faults), || second(&mut later));
    faults.extend(later);
    results
}

fn read_config(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    files::read_argument(path).map_err(|fault| match path.try_exists() {
        Ok(false) => fault.reworded(format!("there is no config at {}", path.display())).hint(
            "run this beside a cdk.json or helmsynth.yaml, or name yours with `--config FILE`; \
             `helmsynth init --clusters` starts a project",
        ),
        _ if path.is_dir() => {
            let file =
                ProjectFlags::default_config(path, &[]).unwrap_or_else(|_| path.join("helmsynth.yaml"));
            fault.hint(format!("name the file: --config {}", file.display()))
        }
        _ => fault,
    })
}

/// The file that a setting names, if it names one; `None` if it cannot be read.
fn named_file(
    root: &Path,
    setting: &Option<Located<String>>,
    faults: &mut Diagnostics,
) -> Option<Option<Arc<Source>>> {
    let read = |path: &Located<String>| {
        files::read(&root.join(&path.value)).map_err(|fault| fault.at(&path.span))
    };
    faults.take(setting.as_ref().map(read).transpose())
}
