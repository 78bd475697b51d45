//! Facts about the container or virtual machine that a node is, or hosts.

use super::hardware::FIRMWARE;
use super::subsets::Subset;
use super::survey::Survey;
use crate::base::value::Map;
use crate::map;

pub const CHROOT: Subset =
    Subset::new("chroot", |survey| map! { "is_chroot" => survey.is_chroot }).aliases("is_chroot");
pub const VIRTUAL: Subset = Subset::new("virtual", virtualization)
    .aliases("virtualization_role virtualization_type")
    .files(&[
        "/proc/1/environ",
        "/proc/cpuinfo",
        "/proc/modules",
        "/run/systemd/container",
        "/sys/devices/virtual/dmi/id/bios_vendor",
        "/sys/devices/virtual/dmi/id/product_name",
        "/sys/devices/virtual/dmi/id/sys_vendor",
    ])
    .links(&["/.dockerenv", "/dev/kvm", "/proc/xen"]);

/// How a firmware entry starts under each hypervisor. The first that fits names the type.
const SIGNS: &[(&str, &str, &str)] = &[
    ("product_name", "KVM", "kvm"),
    ("product_name", "Bochs", "kvm"),
    ("product_name", "AHV", "kvm"),
    ("product_name", "VMware", "VMware"),
    ("product_name", "OpenStack", "openstack"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek GmbH", "virtualbox"),
    ("sys_vendor", "Amazon EC2", "kvm"),
    ("sys_vendor", "DigitalOcean", "kvm"),
    ("sys_vendor", "Google", "kvm"),
    ("sys_vendor", "Hetzner", "kvm"),
    ("sys_vendor", "QEMU", "kvm"),
    ("sys_vendor", "Scaleway", "kvm"),
    ("sys_vendor", "Microsoft Corporation", "VirtualPC"),
    ("sys_vendor", "Parallels", "parallels"),
    ("sys_vendor", "OpenStack Foundation", "openstack"),
];

fn virtualization(survey: &Survey) -> Map {
    let mut variables = survey.file("/proc/1/environ").unwrap_or_default().split('\0');
    let announced = variables.find_map(|variable| variable.strip_prefix("container="));
    let announced =
        announced.map(|name| if ["lxc", "podman"].contains(&name) { name } else { "container" });
    let docker = survey.exists("/.dockerenv").then_some("docker");
    let containers = [docker, announced, survey.file("/run/systemd/container")];
    let mut guest: Vec<_> = containers.into_iter().flatten().collect();
    if !guest.is_empty() {
        guest.push("container");
    }
    guest.extend(survey.exists("/proc/xen").then_some("xen"));
    for (entry, start, technology) in SIGNS {
        if survey.file(&format!("{FIRMWARE}/{entry}")).is_some_and(|text| text.starts_with(start)) {
            guest.push(technology);
        }
    }
    let model = survey.setting("/proc/cpuinfo", "model name", ':').unwrap_or_default();
    guest.extend((model.contains("QEMU") || model.contains("KVM")).then_some("kvm"));
    let guest: Vec<_> = indexmap::IndexSet::<_>::from_iter(guest).into_iter().collect();

    let has_kvm = survey.lines("/proc/modules").any(|line| line.starts_with("kvm "));
    let hosted = Vec::from_iter((has_kvm || survey.exists("/dev/kvm")).then_some("kvm"));
    let (technology, role) = match (guest.first(), hosted.first()) {
        (Some(technology), _) => (*technology, "guest"),
        (None, Some(technology)) => (*technology, "host"),
        (None, None) => ("NA", "NA"),
    };
    map! {
        "virtualization_type" => technology,
        "virtualization_role" => role,
        "virtualization_tech_guest" => guest,
        "virtualization_tech_host" => hosted,
    }
}
