//! Facts about processors, memory and firmware.

use std::collections::BTreeSet;

use super::subsets::Subset;
use super::survey::Survey;
use crate::base::value::{Map, Value};
use crate::map;

const PROCESSORS: &str = "/proc/cpuinfo";
const MEMORY: &str = "/proc/meminfo";
pub const FIRMWARE: &str = "/sys/devices/virtual/dmi/id";

pub const HARDWARE: Subset = Subset::new("hardware", hardware)
    .aliases("devices mounts processor processor_cores processor_count")
    .files(&[PROCESSORS, MEMORY, "/proc/uptime", "/sys/devices/virtual/dmi/id/*"]);
pub const LOAD: Subset = Subset::new("loadavg", load).files(&["/proc/loadavg"]);

const FIRMWARE_FACTS: &str = "bios_date bios_vendor bios_version board_asset_tag board_name \
    board_serial board_vendor board_version chassis_asset_tag chassis_serial chassis_vendor \
    chassis_version product_name product_serial product_uuid product_version";

/// By SMBIOS chassis type.
const FORM_FACTORS: &str = "Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,\
    Mini Tower,Tower,Portable,Laptop,Notebook,Hand Held,Docking Station,All In One,Sub Notebook,\
    Space-saving,Lunch Box,Main Server Chassis,Expansion Chassis,Sub Chassis,\
    Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,Rack Mount Chassis,Sealed-case PC,\
    Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable,\
    IoT Gateway,Embedded PC,Mini PC,Stick PC";

fn hardware(survey: &Survey) -> Map {
    let uptime = survey.file("/proc/uptime").and_then(|text| text.split('.').next());
    let mut facts = map! { "uptime_seconds" => uptime.and_then(|whole| whole.parse::<i64>().ok()) };
    facts.extend([processors, memory, firmware].into_iter().flat_map(|facts| facts(survey)));
    facts
}

fn processors(survey: &Survey) -> Map {
    let pairs = survey.lines(PROCESSORS).filter_map(|line| line.split_once(':'));
    let pairs: Vec<_> = pairs.map(|(key, value)| (key.trim(), value.trim())).collect();
    let values = |keys: &'static [&str]| {
        pairs.iter().filter(move |(key, _)| keys.contains(key)).map(|(_, value)| *value)
    };
    let first = |keys| values(keys).next().and_then(|value| value.parse::<usize>().ok());
    let threads = values(&["processor"]).count();
    // Arm processors name no sockets or cores, and each then counts as one socket.
    let sockets = values(&["physical id"]).collect::<BTreeSet<_>>().len();
    let cores = first(&["cpu cores"]).unwrap_or(1).max(1);
    map! {
        "processor" => values(&["processor", "vendor_id", "model name"]).collect::<Value>(),
        "processor_count" => if sockets == 0 { threads } else { sockets },
        "processor_cores" => cores,
        "processor_threads_per_core" => first(&["siblings"]).unwrap_or(cores) / cores,
        "processor_vcpus" => threads,
        "processor_nproc" => survey.usable_processors,
        "flags" => values(&["flags"]).take(1).flat_map(str::split_whitespace).collect::<Value>(),
    }
}

fn memory(survey: &Survey) -> Map {
    let megabytes = |key| {
        let amount = survey.setting(MEMORY, key, ':').unwrap_or_default();
        amount.trim_end_matches(" kB").parse::<i64>().unwrap_or_default() / 1024
    };
    let [total, free, buffers, cached, swap, swap_free, swap_cached] =
        ["MemTotal", "MemFree", "Buffers", "Cached", "SwapTotal", "SwapFree", "SwapCached"]
            .map(megabytes);
    let reclaimable = free + buffers + cached;
    map! {
        "memtotal_mb" => total,
        "memfree_mb" => free,
        "swaptotal_mb" => swap,
        "swapfree_mb" => swap_free,
        "memory_mb" => map! {
            "real" => map! { "total" => total, "used" => total - free, "free" => free },
            "nocache" => map! { "free" => reclaimable, "used" => total - reclaimable },
            "swap" => map! {
                "total" => swap, "free" => swap_free,
                "used" => swap - swap_free, "cached" => swap_cached,
            },
        },
    }
}

fn firmware(survey: &Survey) -> Map {
    let entry = |name: &str| survey.file(&format!("{FIRMWARE}/{name}"));
    let chassis = entry("chassis_type").and_then(|number| number.parse().ok());
    let mut facts = map! {
        "form_factor" => chassis.and_then(|kind| FORM_FACTORS.split(',').nth(kind)).unwrap_or("NA"),
        "system_vendor" => entry("sys_vendor").unwrap_or("NA"),
    };
    for name in FIRMWARE_FACTS.split(' ') {
        facts.insert(name.into(), entry(name).unwrap_or("NA").into());
    }
    facts
}

fn load(survey: &Survey) -> Map {
    let figures = survey.file("/proc/loadavg").unwrap_or_default().split(' ');
    let averages = ["1m", "5m", "15m"].into_iter().zip(figures);
    let averages = averages.map(|(span, load)| (span.into(), load.parse::<f64>().ok().into()));
    map! { "loadavg" => averages.collect::<Map>() }
}
