//! The settings that distgl follows: their names, and how each value is read.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use fancy_regex::Regex;
use secrecy::SecretString;

use super::{Config, Environment, Gathering, Result, Strategy};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::secrets;
use crate::base::value::Value;
use crate::input::text;

type Apply = fn(&mut Config, &Typed<'_>) -> Result<()>;

/// `"keys in the file", "variables without ANSIBLE_" => field = how to read it`. Of several
/// names, the last wins.
macro_rules! settings {
    ($typed:ident; $($keys:literal, $variables:literal => $($field:ident).+ = $value:expr;)*) => {
        pub const SETTINGS: &[(&str, &str, Apply)] = &[$(($keys, $variables, |config, $typed| {
            config.$($field).+ = $value;
            Ok(())
        })),*];
    };
}

settings! { it;
    "defaults.hostfile defaults.inventory", "INVENTORY" => inventory = it.sources();
    "defaults.roles_path", "ROLES_PATH" => roles_path = it.paths();
    "defaults.collections_paths defaults.collections_path", "COLLECTIONS_PATHS COLLECTIONS_PATH"
        => collections_path = it.paths();
    "defaults.library", "LIBRARY" => library = it.paths();
    "defaults.action_plugins", "ACTION_PLUGINS" => action_plugins = it.paths();
    "defaults.filter_plugins", "FILTER_PLUGINS" => filter_plugins = it.paths();
    "defaults.test_plugins", "TEST_PLUGINS" => test_plugins = it.paths();
    "defaults.lookup_plugins", "LOOKUP_PLUGINS" => lookup_plugins = it.paths();
    "defaults.remote_user", "REMOTE_USER" => remote_user = it.optional();
    "defaults.remote_port", "REMOTE_PORT" => remote_port = Some(it.number()?);
    "defaults.private_key_file", "PRIVATE_KEY_FILE" => private_key_file = it.path();
    "defaults.host_key_checking ssh_connection.host_key_checking",
        "HOST_KEY_CHECKING SSH_HOST_KEY_CHECKING" => host_key_checking = it.flag();
    "defaults.timeout ssh_connection.timeout", "TIMEOUT SSH_TIMEOUT" => timeout = Some(it.number()?);
    "defaults.forks", "FORKS" => forks = Some(it.number::<std::num::NonZero<usize>>()?.get());
    "privilege_escalation.become", "BECOME" => r#become = it.flag();
    "privilege_escalation.become_user sudo_become_plugin.user", "BECOME_USER SUDO_USER"
        => become_user = it.optional();
    "privilege_escalation.become_ask_pass", "BECOME_ASK_PASS" => become_ask_pass = it.flag();
    "defaults.ask_pass", "ASK_PASS" => ask_pass = it.flag();
    "defaults.ask_vault_pass", "ASK_VAULT_PASS" => ask_vault_pass = it.flag();
    "defaults.vault_password_file", "VAULT_PASSWORD_FILE" => vault_password_file = it.path();
    "defaults.vault_identity_list", "VAULT_IDENTITY_LIST" => vault_identity_list = it.list();
    "defaults.vault_encrypt_identity", "VAULT_ENCRYPT_IDENTITY"
        => vault_encrypt_identity = it.optional();
    "ssh_connection.ssh_args", "SSH_ARGS" => ssh_args = it.optional();
    "ssh_connection.ssh_common_args", "SSH_COMMON_ARGS" => ssh_common_args = it.optional();
    "ssh_connection.ssh_extra_args", "SSH_EXTRA_ARGS" => ssh_extra_args = it.optional();
    "defaults.interpreter_python", "PYTHON_INTERPRETER"
        => interpreter_python = it.optional().filter(|python| !python.starts_with("auto"));
    "defaults.gathering", "GATHERING" => gathering = it.choice(&[
        ("implicit", Gathering::Implicit),
        ("explicit", Gathering::Explicit),
        ("smart", Gathering::Smart),
    ])?;
    "defaults.strategy", "STRATEGY" => strategy = it.choice(&Strategy::NAMES)?;
    "defaults.force_handlers", "FORCE_HANDLERS" => force_handlers = it.flag();
    "defaults.any_errors_fatal", "ANY_ERRORS_FATAL" => any_errors_fatal = it.flag();
    "defaults.hash_behaviour", "HASH_BEHAVIOUR"
        => merge_hashes = it.choice(&[("replace", false), ("merge", true)])?;
    "defaults.inject_facts_as_vars", "INJECT_FACT_VARS" => inject_facts_as_vars = it.flag();
    "defaults.error_on_missing_handler", "ERROR_ON_MISSING_HANDLER"
        => error_on_missing_handler = it.flag();
    "defaults.ansible_managed", "" => ansible_managed = it.text.to_owned();
    "defaults.display_skipped_hosts", "DISPLAY_SKIPPED_HOSTS" => display_skipped_hosts = it.flag();
    "defaults.display_ok_hosts", "DISPLAY_OK_HOSTS" => display_ok_hosts = it.flag();
    "defaults.show_custom_stats", "SHOW_CUSTOM_STATS" => show_custom_stats = it.flag();
    "diff.always", "DIFF_ALWAYS" => diff_always = it.flag();
    "defaults.nocolor", "NOCOLOR" => no_color = it.flag();
    "defaults.become_password_file", "BECOME_PASSWORD_FILE" => become_password_file = it.path();
    "defaults.connection_password_file", "CONNECTION_PASSWORD_FILE"
        => connection_password_file = it.path();
    "sudo_become_plugin.password", "BECOME_PASS SUDO_PASS" => become_password = it.secret();
    "privilege_escalation.become_exe sudo_become_plugin.executable", "BECOME_EXE SUDO_EXE"
        => programs.sudo = it.optional();
    "privilege_escalation.become_flags sudo_become_plugin.flags", "BECOME_FLAGS SUDO_FLAGS"
        => programs.sudo_flags = it.optional();
    "sudo_become_plugin.chdir", "SUDO_CHDIR" => programs.sudo_folder = it.optional();
    "ssh_connection.ssh_executable", "SSH_EXECUTABLE" => programs.ssh = it.optional();
    "defaults.transport", "TRANSPORT" => connection = Some(it.choice(&[
        ("ssh", "ssh"),
        ("smart", "ssh"),
        ("paramiko", "ssh"),
        ("local", "local"),
    ])?);
    "defaults.executable", "EXECUTABLE" => shell_executable = it.optional();
    "defaults.async_dir", "ASYNC_DIR" => async_dir = it.optional();
    "defaults.no_log", "NO_LOG" => no_log = it.flag();
    "defaults.task_timeout", "TASK_TIMEOUT" => task_timeout = it.number()?;
    "defaults.private_role_vars", "PRIVATE_ROLE_VARS" => private_role_vars = Some(it.flag());
    "defaults.inventory_ignore_extensions inventory.ignore_extensions", "INVENTORY_IGNORE"
        => inventory_rules.skipped_endings = it.list();
    "defaults.inventory_ignore_patterns inventory.ignore_patterns", "INVENTORY_IGNORE_REGEX"
        => inventory_rules.skipped_patterns = it.patterns()?;
    "defaults.force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS"
        => inventory_rules.mends_group_names = it.choice(&[
            ("never", false),
            ("ignore", false),
            ("always", true),
            ("silently", true),
        ])?;
    "defaults.fact_caching", "CACHE_PLUGIN" => fact_cache.is_on = it.is_jsonfile();
    "defaults.fact_caching_connection", "CACHE_PLUGIN_CONNECTION" => fact_cache.folder = it.path();
    "defaults.fact_caching_prefix", "CACHE_PLUGIN_PREFIX" => fact_cache.prefix = it.text.to_owned();
    "defaults.fact_caching_timeout", "CACHE_PLUGIN_TIMEOUT"
        => fact_cache.lifetime_seconds = it.number()?;
    "tags.run", "RUN_TAGS" => run_tags = it.list();
    "tags.skip", "SKIP_TAGS" => skip_tags = it.list();
}

/// A setting as the user typed it.
pub struct Typed<'a> {
    pub name: String,
    pub text: &'a str,
    pub origin: Origin,
    /// Where a relative path starts.
    pub folder: &'a Path,
    pub environment: &'a Environment,
}

impl Typed<'_> {
    pub fn problem(&self, cause: &str) -> Diagnostic {
        let problem = Diagnostic::new(format!("`{}` {cause}", self.name)).at(Some(&self.origin));
        match self.text.contains(" #") {
            true => problem.hint("`#` does not start a comment after a value; use `;`"),
            false => problem,
        }
    }

    pub fn warn_of_comment(&self) {
        if self.text.contains(" #") {
            self.problem("has a comment as part of its value").warn();
        }
    }

    fn optional(&self) -> Option<String> {
        (!self.text.is_empty()).then(|| self.text.to_owned())
    }

    fn secret(&self) -> Option<SecretString> {
        self.optional().inspect(|password| secrets::register(password)).map(SecretString::from)
    }

    fn plugin_name(&self) -> &str {
        self.text.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.")
    }

    fn is_jsonfile(&self) -> bool {
        let plugin = self.plugin_name();
        if !["", "memory", "jsonfile"].contains(&plugin) {
            self.problem("has no effect: distgl caches facts only with `jsonfile`").warn();
        }
        plugin == "jsonfile"
    }

    fn patterns(&self) -> Result<Vec<Regex>> {
        let wrong = |error| self.problem(&format!("must hold regular expressions: {error}"));
        self.list().iter().map(|pattern| Regex::new(pattern).map_err(wrong)).collect()
    }

    fn flag(&self) -> bool {
        Value::from(self.text).to_flag().unwrap_or_else(|| {
            self.problem("is neither true nor false, and counts as false").warn();
            false
        })
    }

    fn number<T: FromStr>(&self) -> Result<T> {
        self.text.trim().parse().map_err(|_| self.problem("must be a whole number in its range"))
    }

    fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let typed = self.plugin_name();
        let chosen = choices.iter().find(|(name, _)| *name == typed);
        chosen.map(|(_, value)| *value).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.problem(&format!("must be one of: {}", names.join(", ")))
        })
    }

    fn list(&self) -> Vec<String> {
        let items = self.text.split(',').map(|item| crate::input::keyvalue::unquote(item.trim()));
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    pub fn path(&self) -> Option<PathBuf> {
        self.optional().map(|path| self.resolve(&path))
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.text.split(':').map(|path| self.resolve(path)).collect()
    }

    fn sources(&self) -> Vec<String> {
        self.list().iter().map(|path| self.resolve(path).to_string_lossy().into_owned()).collect()
    }

    /// Expands `$NAME`, `${NAME}`, `~` and `{{CWD}}`. An unset variable stays as it is.
    fn resolve(&self, path: &str) -> PathBuf {
        let mut pieces = path.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(piece.len());
            let braced = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (name, rest) = braced.unwrap_or(piece.split_at(end));
            match self.environment.get(name) {
                Some(value) => expanded.extend([value, rest]),
                None => expanded.extend(["$", piece]),
            }
        }
        let here = text::absolute(Path::new(""));
        let expanded = expanded.replace("{{CWD}}", &here.to_string_lossy());
        text::absolute(&self.folder.join(text::expand_home(&expanded)))
    }
}
