//! Settings that distgl does not follow: which are harmless, and which must stop a run.

use super::Result;
use super::file::short_name;
use super::settings::{SETTINGS, Typed};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::value::Value;

/// Key, variable, and the values that distgl behaves like. Any other would change results.
pub const FIXED: &[(&str, &str, &[&str])] = &[
    ("defaults.become_password_file", "BECOME_PASSWORD_FILE", &[]),
    ("defaults.connection_password_file", "CONNECTION_PASSWORD_FILE", &[]),
    ("defaults.error_on_undefined_vars", "ERROR_ON_UNDEFINED_VARS", &["true"]),
    ("defaults.executable", "EXECUTABLE", &["/bin/sh"]),
    ("defaults.force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS", &["never", "ignore"]),
    ("defaults.inventory_ignore_extensions inventory.ignore_extensions", "INVENTORY_IGNORE", &[]),
    ("defaults.inventory_ignore_patterns inventory.ignore_patterns", "INVENTORY_IGNORE_REGEX", &[]),
    ("defaults.no_log", "NO_LOG", &["false"]),
    ("defaults.null_representation", "NULL_REPRESENTATION", &[]),
    ("defaults.playbook_vars_root", "PLAYBOOK_VARS_ROOT", &["top"]),
    ("defaults.precedence", "PRECEDENCE", &[]),
    ("defaults.private_role_vars", "PRIVATE_ROLE_VARS", &["false"]),
    ("defaults.task_timeout", "TASK_TIMEOUT", &["0"]),
    ("defaults.transport", "TRANSPORT", &["ssh", "smart", "paramiko"]),
    ("defaults.vars_plugins_enabled", "VARS_ENABLED", &["host_group_vars"]),
    ("defaults.yaml_valid_extensions", "YAML_FILENAME_EXT", &[]),
    ("inventory.host_pattern_mismatch", "HOST_PATTERN_MISMATCH", &["warning", "ignore"]),
    ("privilege_escalation.become_exe", "BECOME_EXE", &["sudo", "/usr/bin/sudo"]),
    ("privilege_escalation.become_flags", "BECOME_FLAGS", &["-H -S -n", "-H -S", "-H"]),
    ("privilege_escalation.become_method", "BECOME_METHOD", &["sudo", "ansible.builtin.sudo"]),
    ("ssh_connection.ssh_executable", "SSH_EXECUTABLE", &["ssh", "/usr/bin/ssh"]),
];

/// Sections, and keys of any section, that only tune Ansible's own machinery or output.
const MACHINERY_SECTIONS: &str =
    "callback_ colors galaxy paramiko_connection persistent_connection selinux";
const MACHINERY_KEYS: &str = "\
    action_plugins action_warnings agnostic_become_prompt allow_broken_conditionals \
    allow_world_readable_tmpfiles any_unparsed_is_failed bin_ansible_callbacks cache_plugins \
    callback_plugins callback_result_format callback_whitelist callbacks_enabled command_warnings \
    connection_plugins context control_path control_path_dir cow_selection deprecation_warnings \
    devel_warning display_args_to_stdout display_failed_stderr duplicate_dict_key enable_plugins \
    fact_caching_connection fact_caching_prefix fact_caching_timeout filter_plugins force_color \
    gather_timeout home internal_poll_interval inventory_plugins inventory_unparsed_warning \
    jinja2_native keep_remote_files library local_tmp localhost_warning lookup_plugins \
    max_diff_size module_compression module_name module_utils no_target_syslog nocows pipelining \
    poll_interval remote_tmp retries retry_files_enabled retry_files_save_path scp_extra_args \
    scp_if_ssh sftp_batch_mode sftp_extra_args show_custom_stats show_task_path_on_failure \
    stdout_callback strategy_plugins syslog_facility system_warnings test_plugins \
    transfer_method unparsed_is_failed use_persistent_connections usetty";

pub fn check_fixed(typed: &Typed<'_>, harmless: &[&str]) -> Result<()> {
    let flag = Value::from(typed.text).to_flag().map(|flag| flag.to_string());
    let is_harmless = |value: &&str| *value == typed.text || flag.as_deref() == Some(value);
    if typed.text.is_empty() || harmless.iter().any(is_harmless) {
        return Ok(());
    }
    Err(typed.problem(&match harmless.first() {
        Some(value) => format!("is supported only as `{value}`; another value changes results"),
        None => "is not supported, and running without it could change results".to_owned(),
    }))
}

pub fn warn_if_unknown(key: &str, origin: &Origin) {
    let followed = SETTINGS.iter().map(|setting| setting.0).chain(FIXED.iter().map(|f| f.0));
    let known: Vec<_> = followed.flat_map(|keys| keys.split(' ')).collect();
    let name = short_name(key);
    if known.contains(&key)
        || MACHINERY_SECTIONS.split(' ').any(|section| key.starts_with(section))
        || MACHINERY_KEYS.split(' ').any(|machinery| machinery == name)
    {
        return;
    }
    let warning = Diagnostic::new(format!("the setting `{name}` has no effect")).at(Some(origin));
    let elsewhere = known.iter().find_map(|key| key.strip_suffix(name)?.strip_suffix('.'));
    match elsewhere {
        Some(section) => warning.hint(format!("it belongs in `[{section}]`")),
        None => warning.suggest(name, known.into_iter().map(short_name)),
    }
    .warn();
}
