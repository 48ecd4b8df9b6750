//! Security contexts, and the annotations that came before them.

use super::field::all_containers;
use super::forms::{Form, NAME, RELATIVE, form};
use super::table::ValueRule::*;
use super::{ObjectField, Table};

const PROFILE_TYPES: &[&str] = &["RuntimeDefault", "Localhost", "Unconfined"];

const SHARED: Table = &[
    ("runAsUser|runAsGroup", With(id)),
    ("seccompProfile|appArmorProfile.type", OneOf(PROFILE_TYPES)),
    ("seccompProfile|appArmorProfile", With(profile)),
    ("seccompProfile.localhostProfile", Is(RELATIVE)),
    (
        "appArmorProfile.localhostProfile",
        Strict(&Is(form("a name without outer spaces", |text| {
            !text.is_empty() && text.trim() == text
        }))),
    ),
    ("windowsOptions.gmsaCredentialSpecName", Strict(&Is(NAME))),
];

const SYSCTL: Form = form("a lower-case name like `net.core.somaxconn`", |text| {
    let is_end = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.split(['.', '/']).all(|part| {
        part.starts_with(is_end)
            && part.ends_with(is_end)
            && part.chars().all(|c| is_end(c) || c == '-' || c == '_')
    })
});

pub const POD: Table = &[
    ("", Rows(SHARED)),
    ("fsGroup", With(id)),
    ("supplementalGroups.*", With(id)),
    ("fsGroupChangePolicy", Strict(&OneOf(&["Always", "OnRootMismatch"]))),
    ("supplementalGroupsPolicy", Since(33, &Strict(&OneOf(&["Merge", "Strict"])))),
    ("seLinuxChangePolicy", Since(33, &Strict(&OneOf(&["Recursive", "MountOption"])))),
    ("sysctls", Unique("name")),
    ("sysctls.*.name", Is(SYSCTL)),
];

pub const CONTAINER: Table = &[
    ("", Rows(SHARED)),
    ("procMount", Since(33, &Strict(&OneOf(&["Default", "Unmasked"])))),
    ("", With(escalation)),
];

fn id(id: ObjectField) {
    if id.number().is_some_and(|id| id < 0.0 || id > f64::from(i32::MAX)) {
        id.must_be("from 0 to 2147483647");
    }
}

fn profile(profile: ObjectField) {
    let path = profile.get("localhostProfile");
    match profile.get("type").text() {
        Some("Localhost") if path.is_unset() => path.require("when `type` is `Localhost`"),
        Some("RuntimeDefault" | "Unconfined") => path.forbid("unless `type` is `Localhost`"),
        _ => {}
    }
}

fn escalation(context: ObjectField) {
    let allowed = context.get("allowPrivilegeEscalation");
    // The server looks for this very spelling, and lets `SYS_ADMIN` pass.
    let is_admin = || context.get("capabilities.add").items().any(|name| name.is("CAP_SYS_ADMIN"));
    if allowed.flag() == Some(false) && (context.get("privileged").is_true() || is_admin()) {
        allowed.must_be("true or unset with `privileged` or `CAP_SYS_ADMIN`");
    }
}

/// What a pod's namespaces and operating system rule out.
pub fn across_pod(spec: ObjectField) {
    if spec.get("hostPID").is_true() {
        spec.get("shareProcessNamespace").forbid_filled("with `hostPID`");
    }
    let host_users = spec.get("hostUsers");
    if spec.is_since(33) && host_users.flag() == Some(false) {
        spec.check(&[(
            "hostPID|hostIPC",
            With(|field| field.forbid_filled("with `hostUsers: false`")),
        )]);
        // A feature gate of 1.35 allows it.
        if !spec.is_since(35) {
            spec.get("hostNetwork").forbid_filled("with `hostUsers: false`");
        }
    }
    for mount in all_containers(spec).map(|container| container.get("securityContext.procMount")) {
        if mount.is("Unmasked")
            && spec.is_since(33)
            && (host_users.is_unset() || host_users.is_true())
        {
            mount.must_be("`Default` unless the pod has `hostUsers: false`");
        }
    }
    for name in spec.get("securityContext.sysctls").items().map(|sysctl| sysctl.get("name")) {
        let Some(text) = name.text().map(|text| text.replace('/', ".")) else { continue };
        let is_ipc =
            ["kernel.shm", "kernel.msg", "fs.mqueue."].iter().any(|start| text.starts_with(start));
        if text.starts_with("net.") && spec.get("hostNetwork").is_true() {
            name.must_be("no setting of the network with `hostNetwork`");
        } else if (is_ipc || text == "kernel.sem") && spec.get("hostIPC").is_true() {
            name.must_be("no setting of IPC with `hostIPC`");
        }
    }
    if spec.get("os.name").is("windows") {
        spec.check(&[("hostPID|hostIPC", With(|field| field.forbid_filled("of a Windows pod")))]);
    }
    #[rustfmt::skip]
    let (foreign, when): (&[&str], _) = match spec.get("os.name").text() {
        Some("linux") => (&["windowsOptions"], "of a Linux pod"),
        Some("windows") => (&[
            "appArmorProfile", "seLinuxOptions", "seccompProfile", "fsGroup", "fsGroupChangePolicy",
            "runAsUser", "runAsGroup", "capabilities", "readOnlyRootFilesystem", "privileged",
            "allowPrivilegeEscalation",
        ], "of a Windows pod"),
        _ => return,
    };
    for context in all_containers(spec).chain([spec]).map(|owner| owner.get("securityContext")) {
        foreign.iter().for_each(|key| context.key(key).forbid(when));
    }
}

pub fn annotations(annotations: ObjectField, spec: ObjectField) {
    const APP_ARMOR: Form = form("`runtime/default`, `unconfined` or `localhost/NAME`", |text| {
        matches!(text, "" | "runtime/default" | "unconfined") || text.starts_with("localhost/")
    });
    const SECCOMP: Form =
        form(APP_ARMOR.wanted, |text| text == "docker/default" || (APP_ARMOR.accepts)(text));
    for (key, value) in annotations.entries().filter(|(_, value)| value.is_set()) {
        match key.split_once('/') {
            Some(("container.apparmor.security.beta.kubernetes.io", name)) => {
                value.has_form(APP_ARMOR);
                let is_of_cluster = |container: &ObjectField| container.get("name").is(name);
                if let Some(container) = all_containers(spec).find(is_of_cluster) {
                    same_profile(value, container.get("securityContext.appArmorProfile.type"));
                }
                let lacks =
                    |list| spec.get(list).names("name").is_some_and(|all| !all.contains(name));
                if lacks("containers") && lacks("initContainers") {
                    value.fault("must end in the name of one of the pod's containers");
                }
            }
            Some(("container.seccomp.security.alpha.kubernetes.io", _))
            | Some(("seccomp.security.alpha.kubernetes.io", "pod")) => value.has_form(SECCOMP),
            Some(("controller.kubernetes.io", "pod-deletion-cost")) => {
                value.has_form(form("a 32-bit integer", |text| text.parse::<i32>().is_ok()));
            }
            _ => {}
        }
    }
}

/// An AppArmor annotation agrees with its container's field.
fn same_profile(annotation: ObjectField, kind: ObjectField) {
    let wanted = match annotation.text() {
        Some("runtime/default") => "RuntimeDefault",
        Some("unconfined") => "Unconfined",
        Some(text) if text.starts_with("localhost/") => "Localhost",
        _ => return,
    };
    if kind.is_set() && kind.is_not(wanted) {
        kind.must_be("the type of profile that the container's AppArmor annotation names");
    }
}
