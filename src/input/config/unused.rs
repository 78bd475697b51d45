//! Settings and connection variables that distgl does not follow. Each cannot matter, gets a
//! warning, or stops the run because it would change results.

use super::Result;
use super::file::short_name;
use super::settings::{SETTINGS, Typed};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::value::Value;

/// Keys, environment variables, and the values that distgl behaves like.
pub type Unfollowed = (&'static str, &'static str, &'static [&'static str]);

const FILE_ENDINGS: &str = ".yml,.yaml,.json";
const PRECEDENCE: &str = "all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play,\
    groups_plugins_inventory,groups_plugins_play";

/// Any other value would change results.
pub const REFUSED: &[Unfollowed] = &[
    ("defaults.null_representation", "NULL_REPRESENTATION", &[]),
    ("defaults.playbook_vars_root", "PLAYBOOK_VARS_ROOT", &["top"]),
    ("defaults.precedence", "PRECEDENCE", &[PRECEDENCE]),
    ("defaults.vars_plugins_enabled", "VARS_ENABLED", &["host_group_vars"]),
    ("defaults.yaml_valid_extensions", "YAML_FILENAME_EXT", &[FILE_ENDINGS]),
    ("inventory.host_pattern_mismatch", "HOST_PATTERN_MISMATCH", &["warning", "ignore"]),
    ("privilege_escalation.become_method", "BECOME_METHOD", &["sudo"]),
];

/// With any other value Ansible does something that distgl does not, which is worth a warning.
pub const NAMED: &[Unfollowed] = &[
    ("connection.retries ssh_connection.retries", "SSH_RETRIES", &["0"]),
    ("connection.ssh_agent", "SSH_AGENT", &["none"]),
    ("defaults.allow_embedded_templates", "ALLOW_EMBEDDED_TEMPLATES", &["true"]),
    ("defaults.debug", "DEBUG", &["false"]),
    ("defaults.duplicate_dict_key", "DUPLICATE_YAML_DICT_KEY", &["warn", "ignore"]),
    ("defaults.enable_task_debugger", "ENABLE_TASK_DEBUGGER", &["false"]),
    ("defaults.error_on_undefined_vars", "ERROR_ON_UNDEFINED_VARS", &["true"]),
    ("defaults.facts_modules", "FACTS_MODULES", &["smart", "setup"]),
    ("defaults.inject_invocation", "INJECT_INVOCATION", &["false"]),
    ("defaults.invalid_task_attribute_failed", "INVALID_TASK_ATTRIBUTE_FAILED", &["true"]),
    ("defaults.log_path", "LOG_PATH", &["/dev/null"]),
    ("defaults.playbook_dir", "PLAYBOOK_DIR", &[]),
    ("defaults.plugin_filters_cfg", "", &[]),
    ("defaults.python_module_rlimit_nofile", "PYTHON_MODULE_RLIMIT_NOFILE", &["0"]),
    ("defaults.retry_files_enabled", "RETRY_FILES_ENABLED", &["false"]),
    ("defaults.vault_encrypt_salt", "VAULT_ENCRYPT_SALT", &[]),
    ("defaults.vault_id_match", "VAULT_ID_MATCH", &["false"]),
    ("defaults.vault_identity", "VAULT_IDENTITY", &["default"]),
    ("defaults.verbosity", "VERBOSITY", &["0"]),
    ("inventory.export", "INVENTORY_EXPORT", &["false"]),
    ("inventory_plugin_yaml.yaml_valid_extensions", "INVENTORY_PLUGIN_EXTS", &[FILE_ENDINGS]),
    ("privilege_escalation.become_allow_same_user", "BECOME_ALLOW_SAME_USER", &["false"]),
    ("ssh_connection.pkcs11_provider", "PKCS11_PROVIDER", &[]),
    ("ssh_connection.sshpass_prompt", "SSHPASS_PROMPT", &[]),
    ("url_lookup.agent", "LOOKUP_URL_AGENT", &[]),
    ("url_lookup.ca_path", "LOOKUP_URL_CA_PATH", &[]),
    ("url_lookup.ciphers", "LOOKUP_URL_CIPHERS", &[]),
    ("url_lookup.follow_redirects", "LOOKUP_URL_FOLLOW_REDIRECTS", &["urllib2"]),
    ("url_lookup.force", "LOOKUP_URL_FORCE", &["false"]),
    ("url_lookup.force_basic_auth", "LOOKUP_URL_FORCE_BASIC_AUTH", &["false"]),
    ("url_lookup.timeout", "LOOKUP_URL_TIMEOUT", &["10"]),
    ("url_lookup.unix_socket", "LOOKUP_URL_UNIX_SOCKET", &[]),
    ("url_lookup.unredirected_headers", "LOOKUP_URL_UNREDIR_HEADERS", &[]),
    ("url_lookup.use_gssapi", "LOOKUP_URL_USE_GSSAPI", &["false"]),
    ("url_lookup.use_netrc", "LOOKUP_URL_USE_NETRC", &[]),
    ("", "PRIVATE_KEY", &[]),
    ("", "PRIVATE_KEY_PASSPHRASE", &[]),
    (
        "defaults.callback_whitelist defaults.callbacks_enabled",
        "CALLBACK_WHITELIST CALLBACKS_ENABLED",
        &["profile_tasks", "profile_roles", "timer"],
    ),
    (
        "defaults.jinja2_extensions",
        "JINJA2_EXTENSIONS",
        &["jinja2.ext.do", "jinja2.ext.loopcontrols"],
    ),
    // These only lay out the same results for a person to read.
    (
        "defaults.stdout_callback",
        "STDOUT_CALLBACK",
        &["default", "debug", "yaml", "skippy", "dense", "unixy", "actionable"],
    ),
];

/// Variables, without `ansible_`, with the values that distgl behaves like.
const NAMED_VARIABLES: &[(&str, &[&str])] = &[
    ("display_skipped_hosts", &["true"]),
    ("facts_modules", &["smart", "setup"]),
    ("inject_invocation", &["false"]),
    ("interpreter_python_fallback", &[]),
    ("private_key", &[]),
    ("private_key_passphrase", &[]),
    ("python_module_rlimit_nofile", &["0"]),
    ("shell_type", &["sh", "csh", "fish"]),
    ("ssh_pkcs11_provider", &[]),
    ("ssh_private_key", &[]),
    ("ssh_private_key_passphrase", &[]),
    ("ssh_retries", &["0"]),
    ("sshpass_prompt", &[]),
];

/// Sections, and keys of any section, that only tune Ansible's own machinery or output. Those
/// that say where plugins are found reach Ansible when it runs a plugin.
const MACHINERY_SECTIONS: &str = "callback_ colors galaxy jinja2 netconf_connection \
    paramiko_connection persistent_connection selinux vars_host_group_vars";
const MACHINERY_KEYS: &str = "\
    action_plugins action_warnings admin_users agnostic_become_prompt allow_broken_conditionals \
    allow_unsafe_lookups allow_world_readable_tmpfiles always_show_stderr any_unparsed_is_failed \
    become_plugins bin_ansible_callbacks cache_plugins callback_format_pretty callback_plugins \
    callback_result_format callback_result_indentation callback_result_yaml_line_width \
    check_mode_markers cliconf_plugins collections_on_ansible_version_mismatch \
    collections_scan_sys_path command_warnings common_remote_group connection_plugins context \
    control_path control_path_dir cow_selection cowpath cowsay_enabled_stencils \
    deprecation_warnings devel_warning display_args_to_stdout display_failed_stderr \
    display_included_hosts display_traceback doc_fragment_plugins docsite_root_url editor \
    enable_plugins filter_plugins force_color home httpapi_plugins internal_poll_interval \
    inventory_plugins inventory_unparsed_warning jinja2_native keep_remote_files library \
    local_tmp localhost_warning log_filter log_verbosity lookup_plugins max_diff_size module_args \
    module_compression module_ignore_exts module_name module_strict_utf8_response module_utils \
    netconf_plugins network_group_modules no_target_syslog nocows old_plugin_cache_clear pager \
    password_mechanism pipelining poll_interval remote_tmp retry_files_save_path \
    run_vars_plugins scp_executable scp_extra_args scp_if_ssh sftp_batch_mode sftp_executable \
    sftp_extra_args show_per_host_start show_task_path_on_failure \
    ssh_agent_executable ssh_agent_key_lifetime strategy_plugins su syslog_facility \
    system_tmpdirs system_warnings target_log_info task_debugger_ignore_errors terminal_plugins \
    test_plugins transfer_method unparsed_is_failed use_persistent_connections usetty \
    validate_action_group_metadata vars_plugins verbose_to_stderr verbosity \
    win_async_startup_timeout worker_session_isolation";

/// A list is harmless if it is one of `harmless`, or if each of its items is.
fn is_harmless(text: &str, harmless: &[&str]) -> bool {
    let is_listed = |text: &str| {
        let flag = Value::from(text).to_flag().map(|flag| flag.to_string());
        let own = ["ansible.builtin.", "ansible.legacy.", "ansible.posix.", "community.general."];
        let short = own.iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
        harmless.iter().any(|value| *value == short || flag.as_deref() == Some(value))
    };
    let text: String = text.split_whitespace().collect();
    is_listed(&text) || text.split(',').all(|item| item.is_empty() || is_listed(item))
}

pub fn refuse_unless(typed: &Typed<'_>, harmless: &[&str]) -> Result<()> {
    if is_harmless(typed.text, harmless) {
        return Ok(());
    }
    Err(typed.problem(&match harmless.first() {
        Some(value) => format!("is supported only as `{value}`; another value changes results"),
        None => "is not supported, and running without it could change results".to_owned(),
    }))
}

pub fn warn_unless(typed: &Typed<'_>, harmless: &[&str]) {
    if !is_harmless(typed.text, harmless) {
        // The text of a variable, which may be a key, is not quoted.
        let is_in_file = !typed.name.starts_with("ANSIBLE_");
        no_effect("setting", &typed.name).at(Some(&typed.origin).filter(|_| is_in_file)).warn();
    }
}

/// Warns of a connection variable that distgl does not follow.
pub fn notice_variable(name: &Value, value: &Value) {
    let Some(short) = name.as_str().and_then(|name| name.strip_prefix("ansible_")) else { return };
    let listed = NAMED_VARIABLES.iter().find(|(known, _)| *known == short).map(|entry| entry.1);
    let Some(harmless) = listed.or(short.starts_with("lookup_url_").then_some(&[])) else { return };
    let is_harmless = |item: &Value| item.is_null() || is_harmless(&item.to_string(), harmless);
    if !value.one_or_many().iter().all(is_harmless) {
        let warning = no_effect("variable", &name.to_string());
        match short.contains("private_key") {
            true => warning.hint("load the key with ssh-add, or set `ansible_private_key_file`"),
            false => warning.at(name.origin()),
        }
        .warn();
    }
}

fn no_effect(kind: &str, name: &str) -> Diagnostic {
    Diagnostic::new(format!("the {kind} `{name}` has no effect"))
}

fn known_keys() -> impl Iterator<Item = &'static str> {
    let unfollowed = REFUSED.iter().chain(NAMED).map(|setting| setting.0);
    SETTINGS.iter().map(|setting| setting.0).chain(unfollowed).flat_map(str::split_whitespace)
}

pub fn warn_if_unknown(key: &str, origin: &Origin) {
    let name = short_name(key);
    if known_keys().any(|known| known == key)
        || MACHINERY_SECTIONS.split(' ').any(|section| key.starts_with(section))
        || MACHINERY_KEYS.split(' ').any(|machinery| machinery == name)
    {
        return;
    }
    let warning = no_effect("setting", name).at(Some(origin));
    match known_keys().find_map(|key| key.strip_suffix(name)?.strip_suffix('.')) {
        Some(section) => warning.hint(format!("it belongs in `[{section}]`")),
        None => warning.suggest(name, known_keys().map(short_name)),
    }
    .warn();
}
