//! Facts about the distribution and its package and service managers.

use super::subsets::Subset;
use super::survey::Survey;
use crate::base::value::Map;
use crate::map;

const OS_RELEASE: &str = "/etc/os-release";
const LSB_RELEASE: &str = "/etc/lsb-release";
const DEBIAN_VERSION: &str = "/etc/debian_version";

pub const DISTRIBUTION: Subset = Subset::new("distribution", distribution)
    .aliases("distribution_major_version distribution_release distribution_version os_family")
    .files(&[OS_RELEASE, DEBIAN_VERSION]);
pub const LSB: Subset =
    Subset::new("lsb", lsb).files(&[OS_RELEASE, LSB_RELEASE]).links(&["/usr/bin/lsb_release"]);
pub const PACKAGE_MANAGER: Subset = Subset::new("pkg_mgr", package_manager).links(&[
    "/usr/bin/apt-get",
    "/usr/bin/dnf",
    "/usr/bin/yum",
    "/usr/bin/zypper",
    "/usr/bin/pacman",
    "/sbin/apk",
]);
pub const SERVICE_MANAGER: Subset = Subset::new("service_mgr", service_manager)
    .files(&["/proc/1/comm"])
    .links(&["/run/systemd/system", "/sbin/init", "/etc/init.d"]);
pub const SYSTEMD: Subset = Subset::new("systemd", systemd).links(&[
    "/lib/systemd/libsystemd-shared-*.so",
    "/usr/lib/x86_64-linux-gnu/systemd/libsystemd-shared-*.so",
    "/usr/lib/aarch64-linux-gnu/systemd/libsystemd-shared-*.so",
]);

/// By the `ID` in os-release: the distribution's name and its family.
const KNOWN: &[(&str, &str, &str)] = &[
    ("debian", "Debian", "Debian"),
    ("ubuntu", "Ubuntu", "Debian"),
    ("raspbian", "Debian", "Debian"),
    ("linuxmint", "Linux Mint", "Debian"),
    ("pop", "Pop!_OS", "Debian"),
    ("rhel", "RedHat", "RedHat"),
    ("centos", "CentOS", "RedHat"),
    ("fedora", "Fedora", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("almalinux", "AlmaLinux", "RedHat"),
    ("amzn", "Amazon", "RedHat"),
    ("ol", "OracleLinux", "RedHat"),
    ("sles", "SLES", "Suse"),
    ("opensuse-leap", "openSUSE Leap", "Suse"),
    ("arch", "Archlinux", "Archlinux"),
    ("alpine", "Alpine", "Alpine"),
];

fn major(version: &str) -> &str {
    version.split('.').next().unwrap_or(version)
}

fn distribution(survey: &Survey) -> Map {
    let field = |key| survey.setting(OS_RELEASE, key, '=');
    let id = field("ID").unwrap_or_default();
    let known = KNOWN.iter().find(|known| known.0 == id);
    let name = known.map(|known| known.1).or(field("NAME")).unwrap_or(&survey.uname[0]);
    let by_kinship = survey.file(DEBIAN_VERSION).map_or(name, |_| "Debian");
    let family = known.map_or(by_kinship, |known| known.2);
    let point_release = survey.file(DEBIAN_VERSION).filter(|_| id == "debian");
    let point_release = point_release.and_then(|version| Some((version, version.split_once('.')?)));
    let version = point_release.map(|(version, _)| version).or(field("VERSION_ID")).unwrap_or("NA");
    let mut facts = map! {
        "distribution" => name,
        "distribution_version" => version,
        "distribution_major_version" => major(version),
        "distribution_release" => field("VERSION_CODENAME").unwrap_or("NA"),
        "distribution_file_parsed" => true,
        "distribution_file_path" => OS_RELEASE,
        "distribution_file_variety" => family,
        "os_family" => family,
    };
    if let Some((_, (_, minor))) = point_release {
        facts.extend(map! { "distribution_minor_version" => minor });
    }
    facts
}

fn lsb(survey: &Survey) -> Map {
    let sources = [
        ("id", "DISTRIB_ID", "NAME"),
        ("description", "DISTRIB_DESCRIPTION", "PRETTY_NAME"),
        ("release", "DISTRIB_RELEASE", "VERSION_ID"),
        ("codename", "DISTRIB_CODENAME", "VERSION_CODENAME"),
    ];
    let mut lsb = Map::default();
    for (fact, lsb_key, os_key) in sources {
        // The `lsb_release` program would answer from os-release.
        let by_program = (survey.setting(OS_RELEASE, os_key, '='))
            .filter(|_| survey.exists("/usr/bin/lsb_release"))
            .map(|value| value.trim_end_matches(" GNU/Linux"));
        let Some(value) = survey.setting(LSB_RELEASE, lsb_key, '=').or(by_program) else {
            continue;
        };
        lsb.insert(fact.into(), value.into());
        if fact == "release" {
            lsb.insert("major_release".into(), major(value).into());
        }
    }
    map! { "lsb" => lsb }
}

fn package_manager(survey: &Survey) -> Map {
    let program = PACKAGE_MANAGER.links.iter().find(|path| survey.exists(path));
    let name = program.and_then(|path| path.rsplit('/').next()).unwrap_or("unknown");
    map! { "pkg_mgr" => name.trim_end_matches("-get") }
}

fn service_manager(survey: &Survey) -> Map {
    let first_process = survey.file("/proc/1/comm");
    let name = match first_process.filter(|name| *name != "init" && !name.ends_with("sh")) {
        Some(name) => name,
        None if survey.exists("/run/systemd/system") => "systemd",
        None if survey.link_name("/sbin/init") == Some("systemd") => "systemd",
        None if survey.exists("/etc/init.d") => "sysvinit",
        None => "service",
    };
    map! { "service_mgr" => name }
}

fn systemd(survey: &Survey) -> Map {
    let mut versions = SYSTEMD.links.iter().flat_map(|pattern| survey.matches(pattern));
    let version = versions.find_map(|version| major(version).parse::<i64>().ok());
    version.map(|version| map! { "systemd" => map! { "version" => version } }).unwrap_or_default()
}
