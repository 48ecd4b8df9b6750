//! The controls of the level `baseline`, which stop the known ways out of a container.

use super::pod::Pod;
use crate::yaml::Node;

const CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the minor version that first allows it.
const SYSCTLS: [(&str, u16); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];
const SELINUX_TYPES: [(&str, u16); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];
const PROFILES: [&str; 2] = ["RuntimeDefault", "Localhost"];
const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

pub fn check(pod: &mut Pod) {
    host(pod);
    let minor = pod.minor;
    let of_version = |all: &[(&'static str, u16)]| -> Vec<&str> {
        all.iter().filter(|(_, since)| *since <= minor).map(|(name, _)| *name).collect()
    };
    pod.forbid_true(pod.settings("privileged"), "`privileged`");
    let added = pod.settings("capabilities.add").into_iter().flat_map(Node::items);
    pod.allow_only(added, "an added capability", &CAPABILITIES);
    let sysctls =
        pod.spec.items_at("securityContext.sysctls").iter().filter_map(|item| item.get("name"));
    pod.allow_only(sysctls, "a sysctl", &of_version(&SYSCTLS));
    pod.allow_only(
        pod.settings("seLinuxOptions.type"),
        "`seLinuxOptions.type`",
        &of_version(&SELINUX_TYPES),
    );
    for key in ["seLinuxOptions.user", "seLinuxOptions.role"] {
        pod.allow_only(pod.settings(key), &format!("`{key}`"), &[""]);
    }
    if !pod.is_relaxed() {
        pod.allow_only(pod.settings("procMount"), "`procMount`", &["Default"]);
    }
    if minor >= 19 {
        pod.allow_only(pod.settings("seccompProfile.type"), "`seccompProfile.type`", &PROFILES);
    }
    pod.allow_only(pod.settings("appArmorProfile.type"), "`appArmorProfile.type`", &PROFILES);
    let annotations = pod.template.entries_at("metadata.annotations").iter();
    for entry in annotations.filter(|annotation| {
        annotation.key.starts_with("container.apparmor.security.beta.kubernetes.io/")
    }) {
        if !entry.value.as_str().is_some_and(|text| text.starts_with("localhost/")) {
            pod.allow_only(
                [&entry.value],
                "an AppArmor annotation",
                &["", "runtime/default", "localhost/…"],
            );
        }
    }
}

/// Nothing of the node may be shared.
fn host(pod: &mut Pod) {
    for key in ["hostNetwork", "hostPID", "hostIPC"] {
        pod.forbid_true(pod.spec.get(key), &format!("`{key}`"));
    }
    pod.forbid_true(pod.settings("windowsOptions.hostProcess"), "`hostProcess`");
    for path in pod
        .spec
        .items_at("volumes")
        .iter()
        .filter_map(|item| item.get("hostPath"))
        .filter(|host_path| host_path.is_map())
    {
        pod.breach(path, "a volume must not be a `hostPath`");
    }
    for container in pod.containers() {
        let ports = container.items_at("ports").iter().filter_map(|port| port.get("hostPort"));
        for port in
            ports.filter(|port| port.as_number().is_some_and(|number| number.as_u64() != Some(0)))
        {
            pod.breach(port, "`hostPort` must not be set");
        }
        let handlers = HANDLERS.iter().filter_map(|path| container.at(path));
        let hosts = handlers
            .flat_map(|handler| [handler.at("httpGet.host"), handler.at("tcpSocket.host")])
            .flatten();
        if pod.minor >= 34 {
            pod.allow_only(hosts, "the `host` of a probe or hook", &[""]);
        }
    }
}
