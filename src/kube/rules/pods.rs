//! A pod's spec, alone or in a template, and what joins its containers to the rest of it.

use foldhash::HashSet;

use super::field::all_containers;
use super::forms::{Form, LABEL, NAME, QUALIFIED, form};
use super::network::IP;
use super::table::ValueRule::*;
use super::table::unique;
use super::{ObjectField, Table, containers, metadata, resources, scheduling, security, volumes};
use crate::kube::names;
use crate::kube::rules::network::STRICT_IP;

pub const POD: Table = &[
    ("", With(template)),
    ("spec", With(gated)),
    (
        "spec.containers|initContainers.*.image",
        Is(form("free of outer spaces", |text| text.trim() == text)),
    ),
];

pub const POD_TEMPLATE: Table = &[("template", With(template))];

const SEARCH_DOMAIN: Form = form("a lower-case domain name", |text| {
    let domain = text.strip_suffix('.').unwrap_or(text);
    text == "." || names::is_dns_subdomain(&domain.replace('_', "a"))
});

const OLD_SEARCH_DOMAIN: Form =
    form("a lower-case domain name without `_`, before Kubernetes 1.33", |text| {
        names::is_dns_subdomain(text.strip_suffix('.').unwrap_or(text))
    });

const SPEC: Table = &[
    ("containers|initContainers.*", Rows(containers::CONTAINER)),
    ("containers.*", With(containers::main)),
    ("initContainers.*", With(containers::init)),
    ("restartPolicy", OneOf(&["Always", "OnFailure", "Never"])),
    ("activeDeadlineSeconds", AtLeast(1)),
    ("serviceAccountName|nodeName|priorityClassName", Is(NAME)),
    ("runtimeClassName", Strict(&Is(NAME))),
    ("hostname|subdomain", Is(LABEL)),
    ("preemptionPolicy", scheduling::PREEMPTION),
    ("os.name", OneOf(&["linux", "windows"])),
    ("dnsPolicy", OneOf(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"])),
    ("dnsConfig.nameservers", MostItems(3)),
    ("dnsConfig.nameservers.*", Strict(&Is(IP))),
    ("dnsConfig.nameservers.*", STRICT_IP),
    ("hostAliases.*.ip", STRICT_IP),
    ("dnsConfig.searches", MostItems(32)),
    ("dnsConfig.searches.*", Since(33, &Strict(&Is(SEARCH_DOMAIN)))),
    ("dnsConfig.searches.*", Before(33, &Strict(&Is(OLD_SEARCH_DOMAIN)))),
    ("hostAliases.*.ip", Is(IP)),
    ("hostAliases.*.hostnames.*", Strict(&Is(NAME))),
    ("readinessGates.*.conditionType", Is(QUALIFIED)),
    ("schedulingGates.*.name", Is(QUALIFIED)),
    ("resourceClaims.*.name", Is(LABEL)),
    ("resourceClaims.*.resourceClaimName|resourceClaimTemplateName", Is(NAME)),
    ("resourceClaims.*", Either(&["resourceClaimName", "resourceClaimTemplateName"])),
    ("resources", Since(34, &With(resources::of_pod))),
    ("", Since(34, &With(resources::within_pod))),
    ("overhead.*", With(resources::not_negative)),
    ("volumes", Unique("name")),
    ("affinity", Rows(scheduling::AFFINITY)),
    ("tolerations.*", Rows(scheduling::TOLERATION)),
    ("topologySpreadConstraints.*", Rows(scheduling::SPREAD)),
    ("securityContext", Rows(security::POD)),
    ("", With(security::across_pod)),
    ("", With(across_fields)),
    ("", With(host_ports)),
];

/// Anything with a pod's `metadata` and `spec`.
pub fn template(template: ObjectField) {
    template_with_claims(template, Some(HashSet::default()));
}

/// Checks a pod template. `claims` are the names of a StatefulSet's claim templates, or `None` if
/// one is deferred.
pub fn template_with_claims<'a>(template: ObjectField<'a>, claims: Option<HashSet<&'a str>>) {
    let spec = template.get("spec");
    let annotations = template.get("metadata.annotations");
    // The size of a Pod's annotations was checked with its metadata, so do this only for a
    // template.
    if template.get("kind").is_unset() {
        metadata::annotations(annotations);
    }
    security::annotations(annotations, spec);
    spec.check(SPEC);
    let Some(claims) = claims else { return };
    let mut names = spec.get("volumes").names("name");
    names.iter_mut().for_each(|names| names.extend(&claims));
    let mut not_claims = HashSet::default();
    for volume in spec.get("volumes").items() {
        let name = volume.get("name").text();
        // A claim takes the place of a volume of its name.
        if !claims.is_empty() && name.is_none_or(|name| claims.contains(name)) {
            continue;
        }
        volume.check(volumes::VOLUME);
        if volume.get("persistentVolumeClaim").is_unset() && volume.get("ephemeral").is_unset() {
            not_claims.extend(name);
        }
    }
    for container in all_containers(spec) {
        let devices = container.get("volumeDevices").items();
        for user in container.get("volumeMounts").items().chain(devices.clone()) {
            if user.is_set() {
                user.get("name")
                    .refers_to(names.as_ref(), "the name of one of the pod's `volumes`");
            }
        }
        for name in devices.map(|device| device.get("name")) {
            if name.text().is_some_and(|name| not_claims.contains(name)) {
                name.must_be("the name of a `persistentVolumeClaim` or `ephemeral` volume");
            }
        }
    }
}

fn gated(spec: ObjectField) {
    if spec.get("schedulingGates").is_filled() {
        spec.get("nodeName").forbid_filled("beside `schedulingGates`");
    }
}

fn across_fields(spec: ObjectField) {
    unique(all_containers(spec).map(|container| container.get("name")));
    spec.get("ephemeralContainers").forbid_filled("here: only a running pod can be given them");
    if spec.get("serviceAccountName").is_empty() {
        spec.get("serviceAccount").obey(&Is(NAME));
    }
    if spec.get("dnsPolicy").is("None") {
        spec.get("dnsConfig.nameservers").require("when `dnsPolicy` is `None`");
    }
    let claims = spec.get("resourceClaims").names("name");
    let grace = spec.get("terminationGracePeriodSeconds").int_or(30).filter(|grace| *grace >= 0);
    for container in all_containers(spec) {
        for claim in container.get("resources.claims").items() {
            claim.get("name").refers_to(claims.as_ref(), "the name of one of `resourceClaims`");
        }
        for path in ["lifecycle.postStart.sleep.seconds", "lifecycle.preStop.sleep.seconds"] {
            let seconds = container.get(path);
            if seconds.int().zip(grace).is_some_and(|(seconds, grace)| seconds > grace) {
                seconds.must_be("at most `terminationGracePeriodSeconds`, which is 30 if unset");
            }
        }
        if spec.get("restartPolicy").is("Never") {
            for policy in container.get("resizePolicy").items() {
                if policy.get("restartPolicy").is("RestartContainer") {
                    policy
                        .get("restartPolicy")
                        .must_be("`NotRequired` in a pod that never restarts");
                }
            }
        }
    }
}

fn host_ports(spec: ObjectField) {
    let mut taken = HashSet::default();
    for port in spec.get("containers").items().flat_map(|container| container.get("ports").items())
    {
        let host_port = port.get("hostPort");
        let Some(number) = host_port.int().filter(|number| *number != 0) else { continue };
        let container_port = port.get("containerPort").int();
        if spec.get("hostNetwork").is_true()
            && container_port.is_some_and(|port_number| port_number != number)
        {
            host_port.must_be("the same as `containerPort` with `hostNetwork`");
        }
        let address = port.get("protocol").text_or("TCP").zip(port.get("hostIP").text());
        if address.is_some_and(|address| !taken.insert((number, address))) {
            host_port.must_be("different from the pod's other host ports");
        }
    }
}
