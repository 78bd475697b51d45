//! Facts about security modules, capabilities and SSH host keys.

use super::subsets::Subset;
use super::survey::Survey;
use crate::base::value::Map;
use crate::map;

const APPARMOR_FOLDER: &str = "/sys/kernel/security/apparmor";
const ENFORCE: &str = "/sys/fs/selinux/enforce";
const FIPS_SWITCH: &str = "/proc/sys/crypto/fips_enabled";
const HOST_KEY: &str = "/etc/ssh/ssh_host_*_key.pub";
const PROCESS: &str = "/proc/self/status";

pub const APPARMOR: Subset = Subset::new("apparmor", apparmor).links(&[APPARMOR_FOLDER]);
pub const SELINUX: Subset = Subset::new("selinux", selinux).files(&[ENFORCE]);
pub const FIPS: Subset = Subset::new("fips", fips).files(&[FIPS_SWITCH]);
pub const CAPABILITIES: Subset = Subset::new("caps", capabilities)
    .aliases("system_capabilities system_capabilities_enforced")
    .files(&[PROCESS]);
pub const HOST_KEYS: Subset = Subset::new("ssh_pub_keys", host_keys).files(&[HOST_KEY]).aliases(
    "ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_ecdsa_public \
     ssh_host_key_ed25519_public ssh_host_key_rsa_public",
);

/// In the order of the kernel's bits.
const CAPABILITY_NAMES: &str = "chown dac_override dac_read_search fowner fsetid kill setgid \
    setuid setpcap linux_immutable net_bind_service net_broadcast net_admin net_raw ipc_lock \
    ipc_owner sys_module sys_rawio sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice \
    sys_resource sys_time sys_tty_config mknod lease audit_write audit_control setfcap \
    mac_override mac_admin syslog wake_alarm block_suspend audit_read";

fn apparmor(survey: &Survey) -> Map {
    let status = if survey.exists(APPARMOR_FOLDER) { "enabled" } else { "disabled" };
    map! { "apparmor" => map! { "status" => status } }
}

fn selinux(survey: &Survey) -> Map {
    let selinux = match survey.file(ENFORCE) {
        None => map! { "status" => "disabled" },
        Some("1") => map! { "status" => "enabled", "mode" => "enforcing" },
        Some(_) => map! { "status" => "enabled", "mode" => "permissive" },
    };
    map! { "selinux" => selinux, "selinux_python_present" => true }
}

fn fips(survey: &Survey) -> Map {
    map! { "fips" => survey.file(FIPS_SWITCH) == Some("1") }
}

fn capabilities(survey: &Survey) -> Map {
    let bits = survey.setting(PROCESS, "CapEff", ':');
    let bits = bits.and_then(|bits| u64::from_str_radix(bits, 16).ok()).unwrap_or_default();
    let names = || CAPABILITY_NAMES.split(' ').enumerate();
    let held = names().filter(|(bit, _)| (bits >> bit) & 1 == 1);
    let held: Vec<_> = held.map(|(_, name)| format!("cap_{name}")).collect();
    let (enforced, held) =
        if held.len() == names().count() { ("False", Vec::new()) } else { ("True", held) };
    map! { "system_capabilities" => held, "system_capabilities_enforced" => enforced }
}

fn host_keys(survey: &Survey) -> Map {
    let mut facts = Map::default();
    for algorithm in survey.matches(HOST_KEY) {
        let line = survey.file(&HOST_KEY.replace('*', algorithm)).unwrap_or_default();
        let mut words = line.split_whitespace();
        facts.extend(map! {
            format!("ssh_host_key_{algorithm}_public_keytype") => words.next(),
            format!("ssh_host_key_{algorithm}_public") => words.next(),
        });
    }
    facts
}
