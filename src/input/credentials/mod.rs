//! Notices SSH, sudo and mount passwords as their files are read, before anything can print them.

mod templated;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use templated::{Purpose, explain_template_error, hint_at_unsafe};

use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::base::value::{Kind, Map, Value};

/// With a slip in one of these, a login fails for no visible reason.
const LOGIN_VARIABLES: [&str; 11] = [
    "ansible_become",
    "ansible_become_method",
    "ansible_become_user",
    "ansible_connection",
    "ansible_host",
    "ansible_port",
    "ansible_private_key_file",
    "ansible_ssh_host",
    "ansible_ssh_private_key_file",
    "ansible_ssh_user",
    "ansible_user",
];

/// How Ansible's other ways to log in and to become root name their passwords: `ansible_su_pass`.
const OTHER_PLUGINS: [&str; 8] = ["doas", "dzdo", "ksu", "psrp", "sesu", "su", "sudo", "sudosu"];

/// Whether distgl itself uses the variable `name` as a password.
pub fn is_password(name: &str) -> bool {
    let ends_so = ["_pass", "_password", "_passphrase"].iter().any(|end| name.ends_with(end));
    name == "mount_password" || (name.starts_with("ansible_") && ends_so)
}

/// The variable that `name` is most likely a slip for, unless it is a real one itself.
fn meant_by(name: &str) -> Option<&'static str> {
    // This runs for every key of every file, so most must leave before any distance is measured.
    let lower = (10..32).contains(&name.len()).then(|| name.to_ascii_lowercase())?;
    if !["ans", "ble", "mount", "_pass"].iter().any(|part| lower.contains(part)) {
        return None;
    }
    let passwords = Purpose::ALL.iter().flat_map(|purpose| purpose.variables());
    let known = passwords.map(|name| (*name, 2)).chain(LOGIN_VARIABLES.map(|name| (name, 1)));
    let plugin = name.strip_prefix("ansible_").and_then(|rest| rest.split_once('_'));
    if known.clone().any(|(known, _)| known == name)
        || (is_password(name) && plugin.is_some_and(|(plugin, _)| OTHER_PLUGINS.contains(&plugin)))
        || name.starts_with("ansible.")
        || name.ends_with(|c: char| c.is_ascii_digit())
    {
        return None;
    }
    let spelt_out = match lower.as_str() {
        "ansible_pass" => "ansible_password",
        "mount_pass" => "mount_password",
        other => other,
    };
    let near = known.filter(|(known, allowed)| known.len().abs_diff(spelt_out.len()) <= *allowed);
    let distances =
        near.map(|(known, allowed)| (strsim::osa_distance(spelt_out, known), allowed, known));
    distances.filter(|(distance, allowed, _)| distance <= allowed).min().map(|(.., known)| known)
}

/// Registers `value` as a secret if `name` is a password or a slip for one. Warns of the slip, and
/// of a password that was not read as text.
pub fn notice(name: &Value, value: &Value) {
    let Some(text) = name.as_str() else { return };
    super::config::notice_variable(name, value);
    let meant = meant_by(text);
    if let Some(meant) = meant {
        warn_of_slip(name, meant);
    }
    let is_password = is_password(meant.unwrap_or(text));
    match value.kind() {
        Kind::Text(_) if value.has_template() => templated::notice(text, value, is_password),
        _ if !is_password => {}
        Kind::Text(password) => secrets::register(password),
        Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) => {
            register_scalars(value);
            let message = format!("`{name}` is read as {}, not as text", value.describe_type());
            Diagnostic::about(value, message)
                .hint("put the password in quotes, with no `!unsafe`, so that it stays as typed")
                .warn();
        }
        _ => {}
    }
}

pub fn warn_of_slip(name: &Value, meant: &str) {
    let hint = match name.to_string().eq_ignore_ascii_case(meant) {
        true => format!("names are case-sensitive; write `{meant}`"),
        false => format!("did you mean `{meant}`?"),
    };
    Diagnostic::about(name, format!("distgl does not use a variable named `{name}`"))
        .hint(hint)
        .warn();
}

/// As `notice`, for a parser. It also warns if others can read a file that is named for its secrets.
pub fn notice_written(name: &Value, value: &Value) {
    notice(name, value);
    let (Some(name), Some(origin)) = (name.as_str(), value.origin()) else { return };
    let is_in_secrets_file = || {
        let file_name = origin.path().file_name().unwrap_or_default().as_encoded_bytes();
        file_name.starts_with(b".secrets") || file_name.starts_with(b"secrets.")
    };
    if is_in_secrets_file() && secrets::is_suggested_by(name) {
        warn_if_exposed(value);
    }
}

/// For a `-e` file, in which any variable that is named like a secret is taken to be one.
pub fn warn_of_exposed_secrets(variables: &Map) {
    let is_secret = |name: &Value| name.as_str().is_some_and(secrets::is_suggested_by);
    variables
        .iter()
        .filter(|(name, _)| is_secret(name))
        .for_each(|(_, value)| warn_if_exposed(value));
}

/// Warns if `secret` stands as it is in a file that others can read.
fn warn_if_exposed(secret: &Value) {
    let is_spelt_out = match secret.kind() {
        Kind::Text(text) => {
            !(text.is_empty() || secret.has_template() && templated::is_whole(text))
        }
        kind => matches!(kind, Kind::Int(_) | Kind::Float(_)),
    };
    if let Some(origin) = secret.origin().filter(|at| is_spelt_out && !at.file.confidential) {
        warn_if_readable(origin.path());
    }
}

/// For a file that is known to hold a password.
pub fn warn_if_readable(path: &Path) {
    if path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o044 != 0) {
        let name = path.to_string_lossy();
        Diagnostic::new(format!("{name} holds a secret, and others can read it"))
            .hint(format!("chmod 600 {}", shlex::try_quote(&name).unwrap_or_default()))
            .warn();
    }
}

/// Registers all text and numbers in `value`. Masking `true` would hide nothing and garble much.
pub fn register_scalars(value: &Value) {
    match value.kind() {
        Kind::Text(text) => secrets::register(text),
        Kind::Int(_) | Kind::Float(_) => {
            secrets::register(&value.as_typed());
            secrets::register(&value.to_string());
        }
        Kind::List(items) => items.iter().for_each(register_scalars),
        Kind::Map(map) => map.values().for_each(register_scalars),
        Kind::Null | Kind::Bool(_) | Kind::Sealed(_) | Kind::Omit => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_recognised() {
        for (typed, meant) in [
            ("ansible_become_pasword", "ansible_become_password"),
            ("ansible_becom_pass", "ansible_become_pass"),
            ("ansible_become_passwd", "ansible_become_pass"),
            ("anisble_ssh_pass", "ansible_ssh_pass"),
            ("Ansible_become_password", "ansible_become_password"),
            ("ansible_pass", "ansible_password"),
            ("mount_pasword", "mount_password"),
            ("ansible_usre", "ansible_user"),
        ] {
            assert_eq!(meant_by(typed), Some(meant), "{typed}");
        }
    }

    #[test]
    fn real_variables_are_no_slips() {
        let real = "su_pass su_password sudo_password ksu_pass sesu_pass doas_pass dzdo_pass \
            runas_pass winrm_pass psrp_password paramiko_pass httpapi_pass ssh_args ssh_port \
            ssh_host su_user sudo_user become_flags become_exe hostname user_id user_dir mounts \
            play_hosts ssh_password_mechanism private_key_passphrase become_pass facts forks";
        for name in real.split(' ') {
            assert_eq!(meant_by(&format!("ansible_{name}")), None, "{name}");
        }
        assert_eq!(meant_by("mount_path"), None);
    }
}
