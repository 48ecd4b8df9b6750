//! The folders among the bundles that the config does not name.

use super::store::folder::Folder;
use crate::project::Project;

/// A folder in the output folder that looks like a bundle, but that the config does not name.
pub enum Unlisted {
    /// Its own index says that it is the bundle of a cluster that has left the config.
    Dropped,
    /// Its index is that of another folder.
    Copy,
    /// Its index names this cluster, which is not one of this project's.
    OfAnotherProject(String),
    /// It has no readable index.
    Unproven,
}

impl Unlisted {
    pub fn identify(folder: &Folder, name: &str, project: &Project) -> Self {
        let Some(index) = folder.index(name) else { return Self::Unproven };
        let cluster = index.cluster();
        if *cluster.name != *name {
            Self::Copy
        } else if project.may_have_had(&cluster, index.project_name.as_deref())
            && (!cluster.is_named_cluster()
                || index.project_name.is_some()
                || is_in_use(folder, project))
        {
            Self::Dropped
        } else {
            Self::OfAnotherProject(index.cluster_name)
        }
    }
}

/// Whether this project has written to the output folder before. Two projects without names cannot
/// be told apart, so one removes nothing from a folder that is new to it.
fn is_in_use(folder: &Folder, project: &Project) -> bool {
    project.fleet.clusters.iter().any(|cluster| folder.index(&cluster.name).is_some())
}
