//! The rules that a pod's volumes share with PersistentVolumes and CSI drivers.

use super::field::ObjectField;
use super::forms::{ABSOLUTE, CSI_DRIVER, NO_BACKSTEP};
use super::table::ValueRule::*;
use crate::kube::rules::Table;
use crate::kube::rules::table::ValueRule;

/// What a pod's volume and a PersistentVolume have in common.
#[rustfmt::skip]
pub const SHARED: Table = &[
    ("", SOURCES),
    ("hostPath.path", Is(NO_BACKSTEP)),
    ("hostPath.type", OneOf(&[
        "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice",
        "BlockDevice",
    ])),
    ("nfs.path", Is(ABSOLUTE)),
    ("csi.driver", Is(CSI_DRIVER)),
    ("awsElasticBlockStore|gcePersistentDisk.partition", Range(0, 255)),
    ("iscsi|fc.lun", Range(0, 255)),
];

pub fn token_lifetime(seconds: ObjectField) {
    if seconds.number().is_some_and(|seconds| !(600.0..=2f64.powi(32)).contains(&seconds)) {
        seconds.must_be("from 600 to 4294967296");
    }
}

#[rustfmt::skip]
pub const SOURCES: ValueRule = Either(&[
    "emptyDir", "hostPath", "configMap", "secret", "projected", "downwardAPI",
    "persistentVolumeClaim", "ephemeral", "csi", "nfs", "local", "awsElasticBlockStore", "azureDisk",
    "azureFile", "cephfs", "cinder", "fc", "flexVolume", "flocker", "gcePersistentDisk", "gitRepo",
    "glusterfs", "iscsi", "photonPersistentDisk", "portworxVolume", "quobyte", "rbd", "scaleIO",
    "storageos", "vsphereVolume",
]);
