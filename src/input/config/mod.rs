//! Settings from `ansible.cfg` and from `ANSIBLE_*` variables, which override it.

mod file;
mod settings;
mod unrun_plugins;
mod unused;

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use secrecy::SecretString;
use settings::{SETTINGS, Typed};
pub use unrun_plugins::warn_of_unrun_plugins;
pub use unused::notice_variable;

use crate::base::diagnostic::Diagnostic;
use crate::base::origin::{Origin, SourceFile};
use crate::input::text;
use crate::input::vault::Keyring;

type Result<T> = std::result::Result<T, Diagnostic>;
type Environment = HashMap<String, String>;

#[derive(Clone, Debug)]
pub struct Config {
    /// The `ansible.cfg` that was read.
    pub file: Option<PathBuf>,
    /// Empty if nothing is set and `/etc/ansible/hosts` does not exist.
    pub inventory: Vec<String>,
    pub roles_path: Vec<PathBuf>,
    pub collections_path: Vec<PathBuf>,
    pub library: Vec<PathBuf>,
    pub action_plugins: Vec<PathBuf>,
    pub filter_plugins: Vec<PathBuf>,
    pub test_plugins: Vec<PathBuf>,
    pub lookup_plugins: Vec<PathBuf>,
    pub remote_user: Option<String>,
    pub remote_port: Option<u16>,
    pub private_key_file: Option<PathBuf>,
    pub host_key_checking: bool,
    /// Seconds to wait for a connection.
    pub timeout: Option<u64>,
    pub forks: Option<usize>,
    pub r#become: bool,
    pub become_user: Option<String>,
    pub become_ask_pass: bool,
    pub ask_pass: bool,
    pub ask_vault_pass: bool,
    pub vault_password_file: Option<PathBuf>,
    pub vault_identity_list: Vec<String>,
    pub vault_encrypt_identity: Option<String>,
    pub ssh_args: Option<String>,
    pub ssh_common_args: Option<String>,
    pub ssh_extra_args: Option<String>,
    /// `None` for `auto` and its variants.
    pub interpreter_python: Option<String>,
    pub gathering: Gathering,
    pub strategy: Strategy,
    pub force_handlers: bool,
    pub any_errors_fatal: bool,
    /// `hash_behaviour = merge`.
    pub merge_hashes: bool,
    pub inject_facts_as_vars: bool,
    pub error_on_missing_handler: bool,
    pub ansible_managed: String,
    pub display_skipped_hosts: bool,
    pub display_ok_hosts: bool,
    pub diff_always: bool,
    pub show_custom_stats: bool,
    pub no_color: bool,
    pub run_tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub become_password_file: Option<PathBuf>,
    pub connection_password_file: Option<PathBuf>,
    pub become_password: Option<SecretString>,
    pub programs: Programs,
    pub connection: Option<&'static str>,
    pub shell_executable: Option<String>,
    pub async_dir: Option<String>,
    pub no_log: bool,
    /// Seconds. Zero means no limit.
    pub task_timeout: u32,
    /// Whether roles keep their variables from the rest of the play. Unset, only included ones do.
    pub private_role_vars: Option<bool>,
    pub inventory_rules: InventoryRules,
    pub fact_cache: CacheSettings,
}

/// How ssh and sudo are called where no variable or keyword says.
#[derive(Clone, Debug, Default)]
pub struct Programs {
    pub ssh: Option<String>,
    pub sudo: Option<String>,
    pub sudo_flags: Option<String>,
    pub sudo_folder: Option<String>,
}

#[derive(Clone, Debug)]
pub struct InventoryRules {
    /// Of the files in a folder that is an inventory.
    pub skipped_endings: Vec<String>,
    pub skipped_patterns: Vec<fancy_regex::Regex>,
    /// Whether `_` replaces what a variable's name could not hold.
    pub mends_group_names: bool,
}

impl InventoryRules {
    pub fn group_name(&self, written: &str) -> String {
        let mend = |(index, letter): (usize, char)| {
            let is_valid = letter.is_alphabetic() || (index > 0 && letter.is_numeric());
            if is_valid || !self.mends_group_names { letter } else { '_' }
        };
        written.char_indices().map(mend).collect()
    }
}

impl Default for InventoryRules {
    fn default() -> Self {
        let endings = "~ .bak .cfg .md .orig .pyc .pyo .retry .rpm .rst .swp .txt";
        Self {
            skipped_endings: endings.split(' ').map(String::from).collect(),
            skipped_patterns: Vec::new(),
            mends_group_names: false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct CacheSettings {
    pub is_on: bool,
    pub folder: Option<PathBuf>,
    pub prefix: String,
    pub lifetime_seconds: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gathering {
    /// Every play gathers facts unless it says not to.
    Implicit,
    /// Only plays that ask.
    Explicit,
    /// As `Implicit`, but once per host.
    Smart,
}

/// Mitogen's strategies are Ansible's with a faster transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Strategy {
    /// Hosts go through the tasks together.
    Linear,
    /// Each host goes at its own pace.
    Free,
}

impl Strategy {
    pub const NAMES: [(&str, Self); 5] = [
        ("linear", Self::Linear),
        ("free", Self::Free),
        ("host_pinned", Self::Free),
        ("mitogen_linear", Self::Linear),
        ("mitogen_free", Self::Free),
    ];
}

impl TryFrom<String> for Strategy {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        let short = name.rsplit('.').next().unwrap_or_default();
        let found = Self::NAMES.into_iter().find(|(known, _)| *known == short);
        found.map(|(_, strategy)| strategy).ok_or_else(|| format!("`{name}` is not supported"))
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::under(&text::expand_home("~/.ansible"))
    }
}

impl Config {
    /// The defaults, with `home` as the folder that ansible-galaxy installs into.
    fn under(home: &Path) -> Self {
        let shared = Path::new("/usr/share/ansible");
        let plugins = |kind| [home, shared].map(|root| root.join("plugins").join(kind)).to_vec();
        Self {
            file: None,
            inventory: Vec::new(),
            roles_path: vec![home.join("roles"), shared.join("roles"), "/etc/ansible/roles".into()],
            collections_path: vec![home.join("collections"), shared.join("collections")],
            library: plugins("modules"),
            action_plugins: plugins("action"),
            filter_plugins: plugins("filter"),
            test_plugins: plugins("test"),
            lookup_plugins: plugins("lookup"),
            remote_user: None,
            remote_port: None,
            private_key_file: None,
            host_key_checking: true,
            timeout: None,
            forks: None,
            r#become: false,
            become_user: None,
            become_ask_pass: false,
            ask_pass: false,
            ask_vault_pass: false,
            vault_password_file: None,
            vault_identity_list: Vec::new(),
            vault_encrypt_identity: None,
            ssh_args: None,
            ssh_common_args: None,
            ssh_extra_args: None,
            interpreter_python: None,
            gathering: Gathering::Implicit,
            strategy: Strategy::Linear,
            force_handlers: false,
            any_errors_fatal: false,
            merge_hashes: false,
            inject_facts_as_vars: true,
            error_on_missing_handler: true,
            ansible_managed: "Ansible managed".into(),
            display_skipped_hosts: true,
            display_ok_hosts: true,
            diff_always: false,
            show_custom_stats: false,
            no_color: false,
            run_tags: Vec::new(),
            skip_tags: Vec::new(),
            become_password_file: None,
            connection_password_file: None,
            become_password: None,
            programs: Programs::default(),
            connection: None,
            shell_executable: None,
            async_dir: None,
            no_log: false,
            task_timeout: 0,
            private_role_vars: None,
            inventory_rules: InventoryRules::default(),
            fact_cache: CacheSettings { lifetime_seconds: 86_400, ..CacheSettings::default() },
        }
    }

    pub fn load() -> Result<Self> {
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        let mut config = Self::read(find_file(&environment)?.as_deref(), &environment)?;
        let fallback = "/etc/ansible/hosts";
        if config.inventory.is_empty() && Path::new(fallback).exists() {
            config.inventory.push(fallback.into());
        }
        Ok(config)
    }

    /// The settings of exactly this file and these variables.
    pub fn read(path: Option<&Path>, environment: &Environment) -> Result<Self> {
        let entries = path.map(file::read).transpose()?.unwrap_or_default();
        let folder = path.and_then(|path| Some(text::absolute(path).parent()?.to_owned()));
        let folder = folder.unwrap_or_default();
        // The environment's value, or else the file's.
        let lookup = |keys: &str, variables: &str| {
            let from_environment = variables.split_whitespace().rev().find_map(|suffix| {
                let name = format!("ANSIBLE_{suffix}");
                let text = environment.get(&name)?;
                let origin = Origin::new(&SourceFile::new(format!("${name}"), text), 1, 1);
                Some(Typed { name, text, origin, folder: Path::new(""), environment })
            });
            from_environment.or_else(|| {
                let (key, entry) = keys.split(' ').rev().find_map(|k| entries.get_key_value(k))?;
                let (name, origin) = (file::short_name(key).to_owned(), entry.origin.clone());
                let text = crate::input::keyvalue::unquote(&entry.text);
                Some(Typed { name, text, origin, folder: &folder, environment })
            })
        };
        let home = lookup("defaults.home", "HOME").and_then(|home| home.path());
        let mut config = home.map_or_else(Self::default, |home| Self::under(&home));
        config.file = path.map(text::absolute);
        for (keys, variables, apply) in SETTINGS {
            if let Some(typed) = lookup(keys, variables) {
                apply(&mut config, &typed)?;
                typed.warn_of_comment();
            }
        }
        for (key, variable, harmless) in unused::REFUSED {
            lookup(key, variable)
                .map_or(Ok(()), |typed| unused::refuse_unless(&typed, harmless))?;
        }
        for (key, variable, harmless) in unused::NAMED {
            lookup(key, variable).inspect(|typed| unused::warn_unless(typed, harmless));
        }
        for name in unrun_plugins::FOLDERS {
            let listed = lookup(&format!("defaults.{name}"), &name.to_uppercase());
            let folders = listed.iter().flat_map(Typed::paths);
            folders.for_each(|folder| unrun_plugins::warn_of_those_in(&folder));
        }
        entries.iter().for_each(|(key, entry)| unused::warn_if_unknown(key, &entry.origin));
        config.no_color |= environment.get("NO_COLOR").is_some_and(|value| !value.is_empty());
        Ok(config)
    }

    /// The vault passwords of these settings, with those of `--vault-id`,
    /// `--vault-password-file` and `--ask-vault-pass`.
    pub fn keyring(&self, ids: &[String], files: &[PathBuf], ask: bool) -> Result<Keyring> {
        let mut keyring = Keyring::default();
        self.vault_identity_list.iter().chain(ids).try_for_each(|id| keyring.add_id(id))?;
        files.iter().chain(&self.vault_password_file).try_for_each(|f| keyring.add_file(f))?;
        if ask || self.ask_vault_pass {
            keyring.add_typed(None)?;
        }
        Ok(keyring)
    }
}

/// The first that exists of `$ANSIBLE_CONFIG`, `./ansible.cfg`, `~/.ansible.cfg` and the system's.
fn find_file(environment: &Environment) -> Result<Option<PathBuf>> {
    if let Some(named) = environment.get("ANSIBLE_CONFIG").filter(|named| !named.is_empty()) {
        let path = text::expand_home(named);
        let path = if path.is_dir() { path.join("ansible.cfg") } else { path };
        if path.try_exists().map_err(|error| text::unreadable(&path, &error))? {
            return Ok(Some(path));
        }
        Diagnostic::new(format!("ANSIBLE_CONFIG is skipped: {} does not exist", path.display()))
            .warn();
    }
    let local = Path::new("ansible.cfg");
    if local.exists() {
        // Anyone could have put it there, and it can name programs to run.
        if Path::new(".").metadata().is_ok_and(|here| here.permissions().mode() & 0o002 == 0) {
            return Ok(Some(local.into()));
        }
        Diagnostic::new("./ansible.cfg is skipped, because everyone may write to this folder")
            .hint("run `chmod o-w .`, or name the file in ANSIBLE_CONFIG")
            .warn();
    }
    let others = ["~/.ansible.cfg", "/etc/ansible/ansible.cfg"].map(text::expand_home);
    Ok(others.into_iter().find(|path| path.exists()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, assert_refused, assert_warns, warnings};

    fn read(
        folder: &Folder,
        text: &str,
        variables: &[(&str, &str)],
    ) -> std::result::Result<Config, Diagnostic> {
        let environment = variables.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect();
        Config::read(Some(&folder.write("ansible.cfg", text)), &environment)
    }

    #[test]
    fn settings_are_read_and_variables_override_them() {
        let text = "[defaults]\ninventory = a,\n  ./b ; a comment\nroles_path = roles:$BASE/x\n\
            Forks: 9\nremote_user = \"me\"\ngathering = smart\ninterpreter_python = auto_silent\n\
            hash_behaviour = merge\nhost_key_checking = False\n\
            [privilege_escalation]\nbecome = yes\n[ssh_connection]\nssh_args = -o A=b;c\n";
        let folder = Folder::new();
        let variables = [("BASE", "/base"), ("ANSIBLE_FORKS", "3"), ("ANSIBLE_SKIP_TAGS", "a, b")];
        let config = read(&folder, text, &variables).unwrap();
        assert_eq!(
            config.inventory,
            ["a", "b"].map(|name| folder.path(name).display().to_string())
        );
        assert_eq!(config.roles_path, [folder.path("roles"), "/base/x".into()]);
        assert_eq!((config.forks, config.remote_user.as_deref()), (Some(3), Some("me")));
        assert_eq!((config.gathering, config.interpreter_python), (Gathering::Smart, None));
        assert_eq!(config.ssh_args.as_deref(), Some("-o A=b;c"));
        assert_eq!(config.skip_tags, ["a", "b"]);
        assert!(config.r#become && config.merge_hashes && !config.host_key_checking);
    }

    #[test]
    fn no_setting_is_dropped_silently() {
        let folder = Folder::new();
        let defaults = |line: &str| read(&folder, &format!("[defaults]\n{line}"), &[]);
        let harmless = "retry_files_enabled = no\nno_log = False\n[ssh_connection]\npipelining = 1";
        assert_eq!(warnings(|| defaults(harmless).unwrap()), "");
        assert_warns(|| defaults("remote_usr = me"), "did you mean `remote_user`");
        assert_warns(|| defaults("become = true"), "belongs in `[privilege_escalation]`");
        assert_warns(|| defaults("log_path = x"), "ansible.cfg:2:1");
        assert_warns(|| defaults("force_handlers = true # yes"), "does not start a comment");
        assert_warns(|| defaults("inventory = hosts # mine"), "comment as part of its value");
        assert_refused(defaults("playbook_vars_root = all"), "ansible.cfg:2:1");
        assert_refused(defaults("forks = 0"), "whole number");
        assert_refused(defaults("strategy = debug"), "must be one of");
        assert_refused(defaults("forks = 1\nforks = 2"), "set twice");
        assert_refused(read(&folder, "forks = 1", &[]), "[defaults]");
        assert_refused(read(&folder, "", &[("ANSIBLE_BECOME_METHOD", "su")]), "only as `sudo`");
    }

    #[test]
    fn what_distgl_leaves_undone_is_named_wherever_it_is_set() {
        let folder = Folder::new();
        let harmless = "[defaults]\ncallbacks_enabled = timer, ansible.posix.profile_tasks\n\
            vars_plugins_enabled = ansible.builtin.host_group_vars\nfact_caching = memory\n\
            yaml_valid_extensions = .yml, .yaml, .json\n[ssh_connection]\nretries = 0";
        assert_eq!(warnings(|| read(&folder, harmless, &[]).unwrap()), "");
        for line in
            ["callbacks_enabled = timer, mail", "stdout_callback = json", "fact_caching = redis"]
        {
            assert_warns(|| read(&folder, &format!("[defaults]\n{line}"), &[]), "has no effect");
        }
        assert_warns(
            || read(&folder, "", &[("ANSIBLE_LOG_PATH", "x")]),
            "`ANSIBLE_LOG_PATH` has no",
        );
        folder.write("own/racks.py", "class VarsModule: pass");
        assert_warns(
            || read(&folder, "[defaults]\nvars_plugins = own", &[]),
            "racks.py is skipped",
        );
        let of_key = warnings(|| read(&folder, "", &[("ANSIBLE_PRIVATE_KEY", "the key")]).unwrap());
        assert!(of_key.contains("no effect") && !of_key.contains("the key"), "{of_key}");
        assert_warns(
            || crate::testing::inventory("a ansible_ssh_retries=3"),
            "`ansible_ssh_retries`",
        );
        assert_eq!(warnings(|| crate::testing::yaml("ansible_shell_type: sh").unwrap()), "");
    }
}
