//! The volumes of a pod.

use super::forms::{FILE_PATH, NAME};
use super::table::ValueRule::*;
use super::table::unique;
use super::{ObjectField, Table, env, resources, storage};
use crate::kube::rules::volume_sources::{SHARED, token_lifetime};

pub const VOLUME: Table = &[
    ("", Rows(SHARED)),
    ("emptyDir.sizeLimit", With(resources::not_negative)),
    ("configMap.name", Required),
    ("configMap|secret|downwardAPI|projected.defaultMode", With(mode)),
    ("configMap|secret|downwardAPI.items.*", Rows(FILE)),
    ("projected.sources.*", Rows(PROJECTION)),
    ("projected.sources", With(distinct_files)),
    ("csi.nodePublishSecretRef.name", Required),
    ("csi.nodePublishSecretRef.name", Is(NAME)),
    ("ephemeral.volumeClaimTemplate.spec", Rows(storage::CLAIM_SPEC)),
    (
        "ephemeral.volumeClaimTemplate.metadata.name|namespace",
        With(|field| {
            field.forbid_filled("here: the claim is named after its pod");
        }),
    ),
];

const FILE: Table = &[
    ("path", Is(FILE_PATH)),
    ("mode", With(mode)),
    ("", Either(&["fieldRef", "resourceFieldRef"])),
    ("fieldRef.apiVersion", OneOf(&["v1"])),
    ("fieldRef.fieldPath", With(env::file_path)),
    ("resourceFieldRef", Rows(env::RESOURCE_FIELD)),
    ("resourceFieldRef.containerName", Required),
];

const PROJECTION: Table = &[
    ("", Either(&["configMap", "secret", "downwardAPI", "serviceAccountToken"])),
    ("configMap|secret.name", Required),
    ("configMap|secret|downwardAPI.items.*", Rows(FILE)),
    ("serviceAccountToken.path", Is(FILE_PATH)),
    ("serviceAccountToken.expirationSeconds", With(token_lifetime)),
];

fn mode(mode: ObjectField) {
    if mode.int().is_some_and(|bits| !(0..=0o777).contains(&bits)) {
        mode.must_be("from 0 to 511, which is 0777 in octal");
    }
}

fn distinct_files(sources: ObjectField) {
    let lists = sources.items().flat_map(|source| {
        ["configMap.items", "secret.items", "downwardAPI.items"].map(|path| source.get(path))
    });
    unique(lists.flat_map(ObjectField::items).map(|file| file.get("path")));
}
