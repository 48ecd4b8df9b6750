//! Claims, persistent volumes, storage classes and CSI drivers.

use super::forms::{self, Form, LABEL, NAME, NO_BACKSTEP, QUALIFIED, form};
use super::table::ValueRule::{self, *};
use super::{ObjectField, Table, metadata, resources, scheduling, volume_sources};

const VOLUME_MODE: ValueRule = Strict(&OneOf(&["Filesystem", "Block"]));

fn access_modes(modes: ObjectField) {
    const MODES: &[&str] = &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];
    modes.items().for_each(|mode| mode.one_of(MODES));
    let is_single = |mode: ObjectField| mode.is("ReadWriteOncePod");
    if modes.items().any(is_single) && modes.items().any(|mode| mode.is_not("ReadWriteOncePod")) {
        modes.fault("must have no other mode beside `ReadWriteOncePod`");
    }
}

pub const CLAIM: Table = &[("spec", Rows(CLAIM_SPEC))];

pub const CLAIM_SPEC: Table = &[
    ("accessModes", With(access_modes)),
    ("resources.requests.storage", With(resources::positive)),
    ("selector", Rows(metadata::SELECTOR)),
    ("storageClassName", Is(NAME)),
    ("volumeAttributesClassName", Since(34, &Is(NAME))),
    ("volumeMode", VOLUME_MODE),
    ("dataSourceRef", With(data_source)),
];

/// The server drops a `dataSource` that it does not know, but not a `dataSourceRef`.
fn data_source(source: ObjectField) {
    // The server also drops a source in another namespace, unless a feature gate is on.
    if source.get("namespace").is_empty() {
        source.get("apiGroup").obey(&Is(NAME));
        if source.get("apiGroup").is_empty() {
            source.get("kind").one_of(&["PersistentVolumeClaim"]);
        }
    }
}

pub const VOLUME: Table = &[("spec", Rows(VOLUME_SPEC))];

const VOLUME_SPEC: Table = &[
    ("", Rows(volume_sources::SHARED)),
    ("accessModes", With(access_modes)),
    ("capacity", Keys(form("`storage`", |key| key == "storage"))),
    ("capacity.storage", With(resources::positive)),
    ("persistentVolumeReclaimPolicy", OneOf(&["Retain", "Delete", "Recycle"])),
    ("storageClassName", Is(NAME)),
    ("volumeMode", VOLUME_MODE),
    ("nodeAffinity.required", Rows(scheduling::NODE_SELECTOR)),
    ("local.path", Is(NO_BACKSTEP)),
    (
        "csi.controllerPublishSecretRef|controllerExpandSecretRef|nodePublishSecretRef|nodeExpandSecretRef",
        Rows(&[("name|namespace", Required), ("name", Is(NAME)), ("namespace", Is(LABEL))]),
    ),
    (
        "",
        With(|spec| {
            if spec.get("local").is_set() && spec.get("nodeAffinity").is_unset() {
                spec.get("nodeAffinity").require("for a `local` volume");
            }
            let policy = spec.get("persistentVolumeReclaimPolicy");
            if policy.is("Recycle") && spec.get("hostPath.path").is("/") {
                policy.must_be("`Retain` or `Delete` for the host's `/`");
            }
        }),
    ),
];

const PROVISIONER: Form = form(QUALIFIED.wanted, |text| forms::is_qualified(&text.to_lowercase()));

pub const CLASS: Table = &[
    ("provisioner", Is(PROVISIONER)),
    ("parameters", Keys(form("some text", |key| !key.is_empty()))),
    ("reclaimPolicy", OneOf(&["Delete", "Retain"])),
    ("volumeBindingMode", Strict(&OneOf(&["Immediate", "WaitForFirstConsumer"]))),
    ("allowedTopologies.*.matchLabelExpressions", Unique("key")),
    (
        "allowedTopologies.*.matchLabelExpressions.*",
        Rows(&[("key", Is(QUALIFIED)), ("values", Unique(""))]),
    ),
];

pub const CSI_DRIVER: Table = &[
    ("spec.fsGroupPolicy", Strict(&OneOf(&["ReadWriteOnceWithFSType", "File", "None"]))),
    ("spec.volumeLifecycleModes.*", Strict(&OneOf(&["Persistent", "Ephemeral"]))),
    ("spec.tokenRequests", Unique("audience")),
    ("spec.tokenRequests.*.expirationSeconds", With(volume_sources::token_lifetime)),
];
