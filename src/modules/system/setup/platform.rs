//! Facts about the kernel, the node's names, its clock, Python and the user.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::subsets::Subset;
use super::survey::Survey;
use crate::base::value::{Map, Value};
use crate::map;

pub const PLATFORM: Subset = Subset::new("platform", platform)
    .aliases("architecture kernel kernel_version machine machine_id python_version system")
    .files(&["/var/lib/dbus/machine-id", "/etc/machine-id"]);
pub const PYTHON: Subset = Subset::new("python", python);
pub const USER: Subset = Subset::new("user", user).aliases(
    "user_dir user_gecos user_gid user_id user_shell user_uid real_user_id effective_user_id \
     effective_group_ids",
);
pub const DATE_TIME: Subset = Subset::new("date_time", date_time);
pub const COMMAND_LINE: Subset = Subset::new("cmdline", command_line).files(&["/proc/cmdline"]);

fn platform(survey: &Survey) -> Map {
    let [system, node, kernel, kernel_version, machine] = &survey.uname;
    let names = survey.names.as_deref().unwrap_or_default();
    let fqdn = names.iter().find(|name| name.contains('.')).or(names.first()).unwrap_or(node);
    let (major, minor, micro, ..) = survey.python.version;
    let old_intel = machine.starts_with('i') && machine.ends_with("86");
    let mut facts = map! {
        "system" => system,
        "kernel" => kernel,
        "kernel_version" => kernel_version,
        "machine" => machine,
        "architecture" => if old_intel { "i386" } else { machine },
        "userspace_bits" => survey.bits.to_string(),
        "python_version" => format!("{major}.{minor}.{micro}"),
        "nodename" => node,
        "hostname" => node.split('.').next(),
        "fqdn" => fqdn,
        "domain" => fqdn.split_once('.').map_or("", |(_, domain)| domain),
    };
    if old_intel || machine == "x86_64" {
        let architecture = if survey.bits == 64 { "x86_64" } else { "i386" };
        facts.extend(map! { "userspace_architecture" => architecture });
    }
    if let Some(id) = PLATFORM.files.iter().find_map(|path| survey.file(path)) {
        facts.extend(map! { "machine_id" => id });
    }
    facts
}

fn python(survey: &Survey) -> Map {
    let (major, minor, micro, level, serial) = survey.python.version.clone();
    let version = map! {
        "major" => major, "minor" => minor, "micro" => micro,
        "releaselevel" => level, "serial" => serial,
    };
    map! { "python" => map! {
        "executable" => &survey.python.executable,
        "has_sslcontext" => true,
        "type" => &survey.python.r#type,
        "version_info" => version.values().collect::<Value>(),
        "version" => version,
    } }
}

fn user(survey: &Survey) -> Map {
    let field = |index: usize| survey.user.get(index);
    let [real_user, effective_user, real_group, effective_group] = survey.ids;
    map! {
        "user_id" => field(0),
        "user_uid" => real_user,
        "user_gid" => field(3).and_then(|gid| gid.parse().ok()).unwrap_or(real_group),
        "user_gecos" => field(4),
        "user_dir" => field(5),
        "user_shell" => field(6),
        "real_user_id" => real_user,
        "effective_user_id" => effective_user,
        "real_group_id" => real_group,
        "effective_group_id" => effective_group,
    }
}

fn date_time(survey: &Survey) -> Map {
    let clock = &survey.clock;
    let now = Timestamp::from_microsecond((clock.now * 1e6) as i64).unwrap_or_default();
    let offset = Offset::from_seconds(clock.offset).unwrap_or(Offset::UTC);
    let (local, utc) =
        (now.to_zoned_datetime(TimeZone::fixed(offset)), now.to_zoned_datetime(TimeZone::UTC));
    let formats = [
        ("year", &local, "%Y"),
        ("month", &local, "%m"),
        ("weekday", &local, "%A"),
        ("weekday_number", &local, "%w"),
        ("weeknumber", &local, "%W"),
        ("day", &local, "%d"),
        ("hour", &local, "%H"),
        ("minute", &local, "%M"),
        ("second", &local, "%S"),
        ("epoch", &local, "%s"),
        ("epoch_int", &local, "%s"),
        ("date", &local, "%Y-%m-%d"),
        ("time", &local, "%H:%M:%S"),
        ("iso8601_micro", &utc, "%Y-%m-%dT%H:%M:%S.%6fZ"),
        ("iso8601", &utc, "%Y-%m-%dT%H:%M:%SZ"),
        ("iso8601_basic", &local, "%Y%m%dT%H%M%S%6f"),
        ("iso8601_basic_short", &local, "%Y%m%dT%H%M%S"),
        ("tz_offset", &local, "%z"),
    ];
    let mut fields = map! { "tz" => &clock.zone, "tz_dst" => &clock.summer_zone };
    for (name, time, format) in formats {
        fields.insert(name.into(), time.strftime(format).to_string().into());
    }
    map! { "date_time" => fields }
}

/// `cmdline` keeps the last value of a repeated word, and `proc_cmdline` lists them all.
fn command_line(survey: &Survey) -> Map {
    let (mut last, mut all) = (Map::default(), Map::default());
    for word in survey.file("/proc/cmdline").and_then(shlex::split).unwrap_or_default() {
        let (name, value) = match word.split_once('=') {
            Some((name, value)) => (name, Value::from(value)),
            None => (word.as_str(), true.into()),
        };
        let joined = match all.get(name) {
            Some(earlier) => earlier.one_or_many().iter().chain([&value]).collect(),
            None => value.clone(),
        };
        all.insert(name.into(), joined);
        last.insert(name.into(), value);
    }
    map! { "cmdline" => last, "proc_cmdline" => all }
}
