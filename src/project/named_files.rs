//! Adds to the templates the files that groups and releases name.

use std::path::Path;
use std::sync::Arc;

use super::config::fleet::Fleet;
use super::config::profile::Definition;
use super::embedded::ProjectFiles;
use super::templates::Templates;
use super::{groups, values_files};
use crate::base::{Diagnostics, Span};
use crate::template::FileReader;

impl Templates {
    pub(super) fn add_named(
        &mut self,
        root: &Path,
        out: &Path,
        files: &Arc<ProjectFiles>,
        definition: &Definition,
        fleet: &Fleet,
        faults: &mut Diagnostics,
    ) {
        let (readable, mut found) = (files.clone() as Arc<dyn FileReader>, Diagnostics::default());
        for group in &definition.groups {
            self.groups.push(groups::load(
                root,
                group,
                out,
                &readable,
                &mut self.ignored,
                &mut found,
            ));
        }
        self.values_files = values_files::load(root, definition, fleet, &readable, &mut found);
        let of_groups = self.groups.iter().flatten().map(|template| &template.span);
        let spans = of_groups.chain(self.values_files.values().map(|template| &template.span));
        for source in spans.filter_map(Span::source) {
            files.inputs.add(Path::new(&source.name));
        }
        self.complete &= !found.has_errors();
        faults.extend(found);
    }
}
