//! Lists the parts of a cluster's config for its way of deploying.

use std::collections::HashMap;

use crate::deliver::Component;
use crate::project::{ClusterConfig, Group};

/// Every group and release in the order of a deploy, also those that are off or disabled.
pub fn components_of<'a>(groups: &'a [Group], config: &'a ClusterConfig) -> Vec<Component<'a>> {
    let mut followers: HashMap<Option<&String>, Vec<Component>> = HashMap::new();
    for group in groups {
        let component =
            Component::Group { name: &group.name, application: group.application.as_ref() };
        followers.entry(group.follows.as_ref()).or_default().push(component);
    }
    let mut components = followers.remove(&None).unwrap_or_default();
    for release in &config.profile.releases {
        components.push(Component::Release {
            name: &release.name,
            application: release.application.as_ref(),
            is_enabled: release.enabled.value,
            is_hydrated: release.hydration.is_some(),
        });
        components.extend(followers.remove(&Some(&release.name)).unwrap_or_default());
    }
    components
}
