//! Facts about disks and mounts.

use super::subsets::Subset;
use super::survey::Survey;
use crate::base::value::{Map, Value};
use crate::map;
use crate::modules::system::mount_table;

const MOUNT_INFO: &str = "/proc/self/mountinfo";
const INITIATOR: &str = "/etc/iscsi/initiatorname.iscsi";
const PORT_NAME: &str = "/sys/class/fc_host/*/port_name";

/// Ansible counts these as hardware.
pub const STORAGE: Subset = Subset::new("hardware", storage)
    .aliases("devices mounts processor processor_cores processor_count")
    .files(&[
        MOUNT_INFO,
        "/sys/class/block/*/dm/name",
        "/sys/class/block/*/size",
        "/sys/class/block/*/start",
        "/sys/block/*/removable",
        "/sys/block/*/device/model",
        "/sys/block/*/device/sas_address",
        "/sys/block/*/device/sas_device_handle",
        "/sys/block/*/device/serial",
        "/sys/block/*/device/vendor",
        "/sys/block/*/queue/discard_granularity",
        "/sys/block/*/queue/logical_block_size",
        "/sys/block/*/queue/rotational",
        "/sys/block/*/queue/scheduler",
    ])
    .links(&[
        "/sys/class/block/*",
        "/sys/class/block/*/holders/*",
        "/dev/disk/by-id/*",
        "/dev/disk/by-label/*",
        "/dev/disk/by-uuid/*",
        "/dev/mapper/*",
    ]);
pub const ISCSI: Subset = Subset::new("iscsi", iscsi).files(&[INITIATOR]);
pub const NVME: Subset = Subset::new("nvme", nvme).files(&["/etc/nvme/hostnqn"]);
pub const FIBRE_CHANNEL: Subset = Subset::new("fibre_channel_wwn", ports).files(&[PORT_NAME]);

const LINK_KINDS: [&str; 4] = ["ids", "labels", "masters", "uuids"];

fn storage(survey: &Survey) -> Map {
    let disks = survey.matches("/sys/block/*/removable").into_iter();
    let devices: Map = disks.map(|name| (name.into(), disk(survey, name).into())).collect();
    let by_device = |kind| -> Map {
        (survey.matches("/sys/class/block/*/size").into_iter())
            .map(|device| (device, links(survey, kind, device)))
            .filter(|(_, links)| !links.is_empty())
            .map(|(device, links)| (device.into(), links.into()))
            .collect()
    };
    let device_links = Map::from_iter(LINK_KINDS.map(|kind| (kind.into(), by_device(kind).into())));
    map! { "devices" => devices, "device_links" => device_links, "mounts" => mounts(survey) }
}

/// The names of one kind by which a device is also known.
fn links<'a>(survey: &'a Survey, kind: &str, device: &str) -> Vec<&'a str> {
    if kind == "masters" {
        return survey.matches(&format!("/sys/class/block/{device}/holders/*"));
    }
    let pattern = format!("/dev/disk/by-{}/*", kind.trim_end_matches('s'));
    let mut names = survey.matches(&pattern);
    names.retain(|name| survey.link_name(&pattern.replace('*', name)) == Some(device));
    names
}

/// What disks and partitions have in common.
fn block_device(survey: &Survey, name: &str) -> Map {
    let sectors = survey.number(&format!("/sys/class/block/{name}/size")).unwrap_or_default();
    let mut size = sectors as f64 * 512.0;
    let mut units = ["KB", "MB", "GB", "TB", "PB"].into_iter();
    let mut unit = "Bytes";
    while size >= 1024.0
        && let Some(larger) = units.next()
    {
        (size, unit) = (size / 1024.0, larger);
    }
    let mapped_name =
        |holder| survey.file(&format!("/sys/class/block/{holder}/dm/name")).unwrap_or(holder);
    let links_of = |kind| Value::from(links(survey, kind, name));
    map! {
        "sectors" => sectors,
        "size" => format!("{size:.2} {unit}"),
        "holders" => links(survey, "masters", name).into_iter().map(mapped_name).collect::<Value>(),
        "links" => Map::from_iter(LINK_KINDS.map(|kind| (kind.into(), links_of(kind)))),
    }
}

fn disk(survey: &Survey, name: &str) -> Map {
    let entry = |path: &str| survey.file(&format!("/sys/block/{name}/{path}"));
    let sector_size = entry("queue/logical_block_size").unwrap_or("512");
    let mut partitions = Map::default();
    for part in survey.matches("/sys/class/block/*/start") {
        let place = survey.links.get(&format!("/sys/class/block/{part}"));
        if place.is_some_and(|place| place.ends_with(&format!("/{name}/{part}"))) {
            let mut partition = block_device(survey, part);
            partition.extend(map! {
                "start" => survey.file(&format!("/sys/class/block/{part}/start")),
                "sectorsize" => sector_size.parse::<i64>().ok(),
                "uuid" => links(survey, "uuids", part).first().copied(),
            });
            partitions.insert(part.into(), partition.into());
        }
    }
    let scheduler = entry("queue/scheduler").and_then(|choices| choices.split(['[', ']']).nth(1));
    let mut facts = block_device(survey, name);
    facts.extend(map! {
        "model" => entry("device/model"),
        "vendor" => entry("device/vendor"),
        "sas_address" => entry("device/sas_address"),
        "sas_device_handle" => entry("device/sas_device_handle"),
        "removable" => entry("removable"),
        "rotational" => entry("queue/rotational"),
        "scheduler_mode" => scheduler.unwrap_or_default(),
        "sectorsize" => sector_size,
        "support_discard" => entry("queue/discard_granularity"),
        "partitions" => partitions,
        "host" => "",
        "virtual" => 1,
    });
    facts.extend(entry("device/serial").map(|serial| ("serial".into(), serial.into())));
    facts
}

fn mounts(survey: &Survey) -> Vec<Map> {
    let table = mount_table::parse(survey.file(MOUNT_INFO).unwrap_or_default());
    let mut mounts = Vec::new();
    for (fields, sizes) in &survey.mounts {
        let [device, path, kind, options, ..] = fields.as_slice() else { continue };
        let (device, path) = (mount_table::unescape(device), mount_table::unescape(path));
        let bound = table.iter().any(|mount| mount.path == path && mount.root != "/");
        let block = survey.link_name(&device).or(device.strip_prefix("/dev/")).unwrap_or_default();
        let mut mount = map! {
            "mount" => path,
            "device" => &device,
            "fstype" => kind,
            "options" => format!("{options}{}", if bound { ",bind" } else { "" }),
            "dump" => 0,
            "passno" => 0,
            "uuid" => links(survey, "uuids", block).first().copied().unwrap_or("N/A"),
        };
        if let Some(&[block, fragment, blocks, _, free, inodes, _, free_inodes, ..]) =
            sizes.as_deref()
        {
            let figures = [
                ("size_total", fragment.saturating_mul(blocks)),
                ("size_available", fragment.saturating_mul(free)),
                ("block_size", block),
                ("block_total", blocks),
                ("block_available", free),
                ("block_used", blocks - free),
                ("inode_total", inodes),
                ("inode_available", free_inodes),
                ("inode_used", inodes - free_inodes),
            ];
            mount.extend(figures.map(|(name, n)| (name.into(), i64::try_from(n).ok().into())));
        }
        mounts.push(mount);
    }
    mounts
}

fn iscsi(survey: &Survey) -> Map {
    map! { "iscsi_iqn" => survey.setting(INITIATOR, "InitiatorName", '=').unwrap_or_default() }
}

fn nvme(survey: &Survey) -> Map {
    map! { "hostnqn" => survey.file("/etc/nvme/hostnqn").unwrap_or_default() }
}

fn ports(survey: &Survey) -> Map {
    let names = (survey.matches(PORT_NAME).into_iter())
        .filter_map(|port| survey.file(&PORT_NAME.replace('*', port)))
        .map(|name| name.trim_start_matches("0x"));
    map! { "fibre_channel_wwn" => names.collect::<Value>() }
}
