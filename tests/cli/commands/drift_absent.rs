//! `drift` in a build without the feature `cluster`.

use crate::support::Project;

#[test]
fn says_how_to_get_it_whatever_the_flags() {
    for args in [&["drift"][..], &["drift", "--watch", "--kube-context", "x", "--format", "json"]] {
        Project::empty().run(args).fails_with(&["built without `drift`", "--features cluster"]);
    }
}
