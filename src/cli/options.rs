//! The flags that every command which reaches hosts takes, and the `Site` that they describe.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use secrecy::SecretString;

use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::engine::{LoginDefaults, Site};
use crate::input::config::Config;
use crate::input::yaml::Loader;
use crate::input::{extra_vars, text};
use crate::inventory::Inventory;
use crate::playbook::Catalogue;
use crate::remote::{HostKeyPolicy, Pool, PoolOptions, Prompter};
use crate::report::Terminal;
use crate::vars::{Level, Store};

const DEFAULT_TIMEOUT_SECONDS: u32 = 10;
const USUAL_INVENTORY: &str = "./hosts";

#[derive(Args, Clone, Default)]
pub struct HostOptions {
    #[command(flatten)]
    pub sources: SourceOptions,
    #[command(flatten)]
    pub login: LoginOptions,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Hosts and variables")]
pub struct SourceOptions {
    /// An inventory: a file, a folder, a script or a list such as `a,b,`
    #[arg(short, long, alias = "inventory-file", value_name = "INVENTORY")]
    pub inventory: Vec<String>,
    /// Set variables: key=value, JSON, or a YAML file with or without a leading @
    #[arg(short, long, value_name = "VARIABLES")]
    pub extra_vars: Vec<String>,
    /// Work only on the hosts that match this pattern
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,
    /// A vault password's source, as [LABEL@]FILE or [LABEL@]prompt
    #[arg(long, value_name = "ID")]
    pub vault_id: Vec<String>,
    /// A file that holds a vault password, or a program that prints one
    #[arg(long, alias = "vault-pass-file", value_name = "FILE")]
    pub vault_password_file: Vec<PathBuf>,
    /// Ask for the vault password
    #[arg(short = 'J', long, alias = "ask-vault-password")]
    pub ask_vault_pass: bool,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Logging in")]
pub struct LoginOptions {
    /// Log in as this user
    #[arg(short, long)]
    pub user: Option<String>,
    /// Log in with this key
    #[arg(long, alias = "key-file", value_name = "FILE")]
    pub private_key: Option<PathBuf>,
    /// Ask for the SSH password
    #[arg(short = 'k', long)]
    pub ask_pass: bool,
    /// Read the SSH password from a file
    #[arg(long, alias = "conn-pass-file", value_name = "FILE", conflicts_with = "ask_pass")]
    pub connection_password_file: Option<PathBuf>,
    /// Trust, and remember, host keys that are not known yet. A changed key is still refused
    #[arg(long)]
    pub accept_new_host_keys: bool,
    /// Seconds to wait for a connection [default: 10]
    #[arg(short = 'T', long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
    /// Further arguments for ssh, such as '-J bastion'
    #[arg(long, allow_hyphen_values = true, value_name = "ARGUMENTS")]
    pub ssh_common_args: Option<String>,
    /// As --ssh-common-args, and added to them
    #[arg(long, allow_hyphen_values = true, value_name = "ARGUMENTS")]
    pub ssh_extra_args: Option<String>,
    /// Accepted for Ansible's sake, with a warning: files travel over the one login
    #[arg(long, alias = "scp-extra-args", allow_hyphen_values = true, hide = true)]
    pub sftp_extra_args: Vec<String>,
    /// How to reach hosts
    #[arg(short, long, value_parser = ["ssh", "smart", "local"])]
    pub connection: Option<String>,
    /// Work through sudo, unless a play says otherwise
    #[arg(short = 'b', long = "become")]
    pub escalate: bool,
    /// The user to become [default: root]
    #[arg(long, value_name = "USER")]
    pub become_user: Option<String>,
    /// How to become that user
    #[arg(long, value_parser = ["sudo"], value_name = "METHOD")]
    pub become_method: Option<String>,
    /// Ask for the sudo password
    #[arg(short = 'K', long)]
    pub ask_become_pass: bool,
    /// Read the sudo password from a file
    #[arg(
        long,
        alias = "become-pass-file",
        value_name = "FILE",
        conflicts_with = "ask_become_pass"
    )]
    pub become_password_file: Option<PathBuf>,
}

/// The flags of the commands that show variables and reach no host.
#[derive(Args)]
pub struct ShowOptions {
    /// Also read group_vars and host_vars from this folder, as a playbook in it would
    #[arg(long, value_name = "DIR")]
    playbook_dir: Option<PathBuf>,
    /// Show passwords and vault values
    #[arg(long)]
    pub show_secrets: bool,
    #[command(flatten)]
    pub sources: SourceOptions,
}

impl ShowOptions {
    pub fn load(&self) -> Result<Site> {
        let options = HostOptions { sources: self.sources.clone(), ..HostOptions::default() };
        options.load(self.playbook_dir.iter().cloned().collect())
    }
}

impl HostOptions {
    /// Reads the settings, the inventory and `-e`, and asks for passwords. Contacts no host.
    /// `group_vars` and `host_vars` are also read from `variable_folders`.
    pub fn load(&self, variable_folders: Vec<PathBuf>) -> Result<Site> {
        self.load_with(Config::load()?, variable_folders)
    }

    /// As `load`, with `./hosts` where nothing names an inventory. Playbooks keep Ansible's rule.
    pub fn load_cluster(&self) -> Result<Site> {
        self.load_cluster_with(Vec::new())
    }

    pub fn load_cluster_with(&self, variable_folders: Vec<PathBuf>) -> Result<Site> {
        let mut config = Config::load()?;
        let is_unnamed = self.sources.inventory.is_empty()
            && config.inventory.iter().all(|source| is_ansibles_example(source));
        if is_unnamed && Path::new(USUAL_INVENTORY).exists() {
            refuse_strangers_inventory()?;
            config.inventory = vec![USUAL_INVENTORY.to_owned()];
        }
        self.load_with(config, variable_folders)
    }

    fn load_with(&self, config: Config, variable_folders: Vec<PathBuf>) -> Result<Site> {
        let sources = &self.sources;
        let keyring = config.keyring(
            &sources.vault_id,
            &sources.vault_password_file,
            sources.ask_vault_pass,
        )?;
        let loader = Arc::new(Loader::new(keyring));
        let store =
            Store::new(Inventory::default(), config.merge_hashes, config.inject_facts_as_vars);
        for argument in &sources.extra_vars {
            store.add(Level::Extra, extra_vars::parse(argument, &loader)?);
        }
        let site = Site {
            inventory_sources: if sources.inventory.is_empty() {
                &config.inventory
            } else {
                &sources.inventory
            }
            .clone(),
            login: self.login.resolve(&config)?,
            limit: sources.limit.clone(),
            catalogue: Arc::new(Catalogue::with_ansible(&config)),
            config,
            loader,
            store,
            variable_folders,
        };
        site.reload_inventory()?;
        site.check_limit()?;
        site.store.add(Level::Magic, site.magic_variables());
        site.store.add(Level::Fallback, site.configured_variables());
        if site.config.no_color {
            console::set_colors_enabled(false);
        }
        Ok(site)
    }
}

/// Ansible's packages install one that holds only comments.
fn is_ansibles_example(source: &str) -> bool {
    let is_blank = |line: &str| line.trim().is_empty() || line.trim().starts_with('#');
    source == "/etc/ansible/hosts"
        && text::read(Path::new(source)).is_ok_and(|text| text.lines().all(is_blank))
}

/// An inventory can run commands here, and anyone can leave one in a folder such as /tmp.
fn refuse_strangers_inventory() -> Result<()> {
    let is_open = std::fs::metadata(".")?.mode() & 0o002 != 0;
    let owner = std::fs::symlink_metadata(USUAL_INVENTORY)?.uid();
    anyhow::ensure!(
        !is_open || owner == rustix::process::geteuid().as_raw(),
        Diagnostic::new("./hosts is another user's, in a folder that anyone can write to")
            .hint("if you trust it, add -i hosts")
    );
    Ok(())
}

/// Connections that put ssh's questions to the terminal. With `locks_hosts`, other runs wait.
pub fn pool(locks_hosts: bool) -> Result<Pool> {
    let holder = || {
        let (user, machine) = (std::env::var("USER").unwrap_or_default(), rustix::system::uname());
        let since = jiff::ZonedDateTime::now().strftime("%F %T %Z").to_string();
        format!(
            "process {} of {user}@{}, since {since}",
            std::process::id(),
            machine.nodename().to_string_lossy()
        )
    };
    let prompter = Terminal::attached().map(|terminal| Arc::new(terminal) as Arc<dyn Prompter>);
    Pool::new(PoolOptions { prompter, lock_holder: locks_hosts.then(holder) })
        .context("cannot make a temporary folder")
}

impl LoginOptions {
    fn resolve(&self, config: &Config) -> Result<LoginDefaults> {
        if !self.sftp_extra_args.is_empty() {
            Diagnostic::new(
                "distgl runs neither sftp nor scp, so their extra arguments have no effect",
            )
            .warn();
        }
        let asks = self.ask_pass || config.ask_pass;
        let configured = config.connection_password_file.as_ref().filter(|_| !asks);
        let file = self.connection_password_file.as_ref().or(configured);
        let password = read_password(file, asks, "SSH password: ")?;
        let asks_become = self.ask_become_pass || config.become_ask_pass;
        let configured = config.become_password_file.as_ref().filter(|_| !asks_become);
        let file = self.become_password_file.as_ref().or(configured);
        let become_password = read_password(file, asks_become, "BECOME password: ")?;
        let configured_timeout = config.timeout.and_then(|seconds| u32::try_from(seconds).ok());
        Ok(LoginDefaults {
            connection: self.connection.clone().or(config.connection.map(String::from)),
            user: self.user.clone().or(config.remote_user.clone()),
            port: config.remote_port,
            private_key: self
                .private_key
                .as_ref()
                .or(config.private_key_file.as_ref())
                .map(|path| path.display().to_string()),
            // As in Ansible, an empty answer means the SSH password.
            become_password: become_password
                .or(password.clone().filter(|_| asks_become))
                .or(config.become_password.clone()),
            password,
            ssh_args: config.ssh_args.clone(),
            ssh_common_args: self.ssh_common_args.clone().or(config.ssh_common_args.clone()),
            ssh_extra_args: self.ssh_extra_args.clone().or(config.ssh_extra_args.clone()),
            timeout_seconds: self.timeout.or(configured_timeout).unwrap_or(DEFAULT_TIMEOUT_SECONDS),
            host_keys: match (self.accept_new_host_keys, config.host_key_checking) {
                (true, _) => HostKeyPolicy::AcceptNew,
                (_, true) => HostKeyPolicy::Configured,
                (_, false) => HostKeyPolicy::Unchecked,
            },
            programs: config.programs.clone(),
            interpreter: config.interpreter_python.clone(),
            escalates: self.escalate || config.r#become,
            become_user: self.become_user.clone().or(config.become_user.clone()),
        })
    }
}

fn read_password(file: Option<&PathBuf>, asks: bool, prompt: &str) -> Result<Option<SecretString>> {
    use secrecy::ExposeSecret;
    let password = match file {
        Some(path) => password_in(path)?,
        None if asks => Terminal::password(prompt)
            .ok_or_else(|| Diagnostic::new(format!("got no answer to `{}`", prompt.trim())))?,
        None => return Ok(None),
    };
    Ok(Some(password).filter(|password| !password.expose_secret().is_empty()))
}

fn password_in(path: &Path) -> Result<SecretString> {
    let is_program =
        text::is_executable(path) && text::read(path).is_ok_and(|it| it.starts_with("#!"));
    let content = if is_program { output_of(path)? } else { text::read(path)? };
    let password = content.trim_end_matches(['\r', '\n']);
    secrets::register(password);
    if !is_program {
        crate::input::credentials::warn_if_readable(path);
    }
    Ok(password.into())
}

fn output_of(program: &Path) -> Result<String> {
    let name = program.display();
    let mut command = std::process::Command::new(text::absolute(program));
    let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run the password script {name}"))?;
    anyhow::ensure!(
        output.status.success(),
        "the password script {name} failed: {}",
        output.status
    );
    Ok(text::decode(program, output.stdout)?)
}
