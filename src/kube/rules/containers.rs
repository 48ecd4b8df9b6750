//! One container: its ports, mounts, probes and hooks.

use super::forms::{Form, NO_BACKSTEP, PORT_NAME, RELATIVE, form};
use super::table::ValueRule::*;
use super::table::{OPTIONAL_PORT, PORT, PROTOCOL, ValueRule};
use super::{ObjectField, Table, env, resources, security};

pub const PORT_OR_NAME: ValueRule = Rows(&[("", PORT), ("", Strict(&Is(PORT_NAME)))]);

pub const CONTAINER: Table = &[
    ("imagePullPolicy", OneOf(&["Always", "IfNotPresent", "Never"])),
    ("terminationMessagePolicy", OneOf(&["File", "FallbackToLogsOnError"])),
    ("ports", Unique("name")),
    (
        "ports.*",
        Rows(&[("containerPort", PORT), ("hostPort", OPTIONAL_PORT), ("protocol", PROTOCOL)]),
    ),
    ("env.*", Rows(env::VARIABLE)),
    ("envFrom.*", Rows(env::SOURCE)),
    ("resources", With(resources::requirements)),
    ("resizePolicy", Unique("resourceName")),
    ("resizePolicy.*.resourceName", OneOf(&["cpu", "memory"])),
    ("resizePolicy.*.restartPolicy", OneOf(&["NotRequired", "RestartContainer"])),
    ("volumeMounts", Unique("mountPath")),
    ("volumeMounts.*", Rows(MOUNT)),
    ("volumeDevices", Unique("name")),
    ("volumeDevices.*.devicePath", Is(NO_BACKSTEP)),
    ("livenessProbe|readinessProbe|startupProbe", Rows(PROBE)),
    ("livenessProbe|startupProbe.successThreshold", With(one_success)),
    (
        "readinessProbe.terminationGracePeriodSeconds",
        With(|field| field.forbid("of a readiness probe")),
    ),
    ("lifecycle.postStart|preStop", Rows(HANDLER)),
    ("securityContext", Rows(security::CONTAINER)),
    ("", With(mounts)),
];

const MOUNT: Table = &[
    ("subPath|subPathExpr", Is(RELATIVE)),
    ("mountPropagation", Strict(&OneOf(&["None", "HostToContainer", "Bidirectional"]))),
    ("recursiveReadOnly", Strict(&OneOf(&["Disabled", "IfPossible", "Enabled"]))),
];

const HEADER: Form = form("a header name of letters, digits and `-`", |text| {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
});

const HANDLER: Table = &[
    ("", Either(&["exec", "httpGet", "tcpSocket", "grpc", "sleep"])),
    ("httpGet|tcpSocket.port", PORT_OR_NAME),
    ("httpGet.scheme", OneOf(&["HTTP", "HTTPS"])),
    ("httpGet.httpHeaders.*.name", Is(HEADER)),
    ("grpc.port", PORT),
    ("sleep.seconds", Since(33, &AtLeast(0))),
    ("sleep.seconds", Before(33, &AtLeast(1))),
];

const PROBE: Table = &[
    ("", Rows(HANDLER)),
    ("initialDelaySeconds|timeoutSeconds|periodSeconds", AtLeast(0)),
    ("successThreshold|failureThreshold", AtLeast(0)),
    ("terminationGracePeriodSeconds", AtLeast(1)),
];

fn one_success(threshold: ObjectField) {
    if threshold.int().is_some_and(|count| count > 1) {
        threshold.must_be("1 in a liveness or startup probe");
    }
}

fn mounts(container: ObjectField) {
    let devices = container.get("volumeDevices");
    let (names, paths) = (devices.names("name"), devices.names("devicePath"));
    for mount in container.get("volumeMounts").items() {
        if mount.get("subPath").is_filled() {
            mount.get("subPathExpr").forbid_filled("beside `subPath`");
        }
        let propagation = mount.get("mountPropagation");
        if propagation.is("Bidirectional") && container.get("securityContext.privileged").is_empty()
        {
            propagation.must_be("`None` or `HostToContainer` unless the container is privileged");
        }
        if matches!(mount.get("recursiveReadOnly").text(), Some("Enabled" | "IfPossible")) {
            mount.get("readOnly").require("to be true with `recursiveReadOnly`");
            propagation.obey(&OneOf(&["None"]));
        }
        for (key, taken) in [("name", &names), ("mountPath", &paths)] {
            let text = mount.get(key).text();
            if text.zip(taken.as_ref()).is_some_and(|(text, taken)| taken.contains(text)) {
                mount.get(key).must_be("different from those of `volumeDevices`");
            }
        }
    }
}

/// Kubernetes 1.33 refuses these policies, 1.34 drops them silently, and 1.35 allows them.
const RESTART_POLICY: ValueRule = Since(35, &Strict(&OneOf(&["Always", "OnFailure", "Never"])));

pub fn main(container: ObjectField) {
    let policy = container.get("restartPolicy");
    policy.obey(&RESTART_POLICY);
    if !container.is_since(34) {
        policy.forbid("of all but init containers before Kubernetes 1.35");
    }
}

pub fn init(container: ObjectField) {
    let policy = container.get("restartPolicy");
    policy.obey(&RESTART_POLICY);
    if !container.is_since(34) {
        policy.obey(&Strict(&OneOf(&["Always"])));
    }
    if policy.is_not("Always") {
        for key in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            container.get(key).forbid("of an init container without `restartPolicy: Always`");
        }
    }
}
