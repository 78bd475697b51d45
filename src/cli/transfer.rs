//! `distgl push` and `distgl pull`.

use std::path::PathBuf;

use clap::Args;

use super::nodes::ClusterOptions;
use super::nodes::conclude;
use super::options::HostOptions;
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::secrets;
use crate::engine::Site;
use crate::input::{extra_vars, text};
use crate::nodes::{Login, Result};
use crate::remote::{Pool, SshTarget, Target};
use crate::transfer::{self, CopyRules, Excludes, FileSet, Summary};

#[derive(Args)]
pub struct Push {
    /// A folder, whose contents are copied, or a file
    source: PathBuf,
    /// The folder that receives them, relative to the workspace [default: the workspace]
    #[arg(required_if_eq("every_node", "true"))]
    destination: Option<String>,
    #[command(flatten)]
    options: TransferOptions,
}

#[derive(Args)]
pub struct Pull {
    /// A folder, whose contents are copied, or a file; relative to the workspace
    source: String,
    /// The local folder that receives them [default: a folder's own name, or . for a file]
    destination: Option<PathBuf>,
    #[command(flatten)]
    options: TransferOptions,
}

#[derive(Args)]
struct TransferOptions {
    /// Use each node's own disk, with paths relative to the home folder. `pull` makes a folder
    /// for each node
    #[arg(long, conflicts_with = "workspace")]
    every_node: bool,
    /// Also delete from the destination what the source lacks, except run records and the files
    /// that this command uses
    #[arg(long)]
    delete: bool,
    /// Let --delete go on when the source has no files
    #[arg(long, requires = "delete")]
    allow_empty: bool,
    /// Neither copy nor delete what matches this rsync pattern, such as .git or '*.pyc'
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// List what would be copied and deleted, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Push {
    pub async fn run(self, verbosity: u8) -> anyhow::Result<Exit> {
        let (mut settings, pool, logins) = self.options.load()?;
        // The source may lie inside the destination, when the controller is one of the nodes.
        settings.in_use.add_file(&self.source);
        let destination = self.destination.as_deref().unwrap_or(".");
        let pushing = transfer::push(&pool, logins, &self.source, destination, &settings);
        Ok(self.options.watch(pushing, verbosity).await)
    }
}

impl Pull {
    pub async fn run(self, verbosity: u8) -> anyhow::Result<Exit> {
        let (settings, pool, logins) = self.options.load()?;
        let destination = self.destination.as_deref();
        let pulling = transfer::pull(&pool, logins, &self.source, destination, &settings);
        Ok(self.options.watch(pulling, verbosity).await)
    }
}

impl TransferOptions {
    fn load(&self) -> anyhow::Result<(CopyRules, Pool, Vec<Login>)> {
        let Self { every_node, delete, allow_empty, dry_run, .. } = *self;
        let (excludes, options) = (Excludes::new(&self.exclude)?, &self.cluster.hosts);
        if delete && self.exclude.iter().any(String::is_empty) {
            let message = "--delete is refused, because an --exclude is an empty string";
            return Err(Diagnostic::new(message).hint("is a shell variable unset?").into());
        }
        let site = options.load_cluster()?;
        let (pool, logins) = self.cluster.nodes_of(&site)?;
        let secrets = secret_files(options, &site)?;
        let in_use = if delete { files_in_use(options, &site) } else { FileSet::default() };
        let settings =
            CopyRules { every_node, delete, allow_empty, dry_run, excludes, in_use, secrets };
        Ok((settings, pool, logins))
    }

    /// Prints each node's outcome, and returns the worst exit code.
    async fn watch(
        &self,
        transfer: impl Future<Output = Result<Vec<Result<Summary>>>>,
        verbosity: u8,
    ) -> Exit {
        let outcomes = tokio::select! {
            biased;
            () = super::interrupted() => return Exit::INTERRUPTED,
            outcomes = transfer => outcomes.unwrap_or_else(|refusal| vec![Err(refusal)]),
        };
        let show = |summary: Summary| {
            summary.print(self.dry_run, verbosity > 0);
            if summary.is_complete() { Exit::SUCCESS } else { Exit::ERROR }
        };
        outcomes
            .into_iter()
            .map(|outcome| conclude(outcome.map(show)))
            .fold(Exit::SUCCESS, Exit::max)
    }
}

/// What a frozen copy leaves out. A project's folder often holds its inventory, which no job needs.
pub(super) fn credential_files(
    options: &HostOptions,
    site: &Site,
    logins: &[Login],
) -> anyhow::Result<FileSet> {
    let mut files = secret_files(options, site)?;
    for login in logins {
        if let Target::Ssh(SshTarget { private_key: Some(key), .. }) = &login.target {
            files.add_file(&text::expand_home(key));
        }
    }
    let all_in = |path: PathBuf| {
        let below = glob::glob(&format!("{}/**/*", glob::Pattern::escape(&path.to_string_lossy())));
        below.into_iter().flatten().flatten().chain([path])
    };
    for path in inventory_paths(site).flat_map(all_in).filter(|path| path.is_file()) {
        let content = text::read(&path).unwrap_or_default();
        let lines = content.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
        // This reads `name=value` and `name: value` alike.
        let lines = Vec::from_iter(lines.map(|line| line.replace(": ", "=").replace(" = ", "=")));
        let mut settings = lines
            .iter()
            .flat_map(|line| line.split_whitespace())
            .filter_map(|it| it.split_once('='));
        if settings.any(|(name, value)| secrets::is_secret_variable(name, value)) {
            files.add_file(&path);
        }
    }
    Ok(files)
}

fn inventory_paths(site: &Site) -> impl Iterator<Item = PathBuf> {
    let inventories = site.inventory_sources.iter().map(|source| text::expand_home(source));
    inventories.filter(|path| path.exists()).flat_map(|path| {
        [path.with_file_name("group_vars"), path.with_file_name("host_vars"), path]
    })
}

fn secret_files(options: &HostOptions, site: &Site) -> anyhow::Result<FileSet> {
    let mut files = FileSet::default();
    password_files(options, site).iter().for_each(|path| files.add_file(path));
    // A pipe cannot be read twice, and is never copied.
    for path in variable_files(options).filter(|path| path.is_file()) {
        if extra_vars::holds_secrets(&path, &site.loader)? {
            files.add_file(&path);
        }
    }
    Ok(files)
}

fn files_in_use(options: &HostOptions, site: &Site) -> FileSet {
    let key = site.login.private_key.as_deref().map(text::expand_home);
    let others = variable_files(options).chain(site.config.file.clone()).chain(key);
    let mut files = FileSet::default();
    for path in inventory_paths(site).chain(password_files(options, site)).chain(others) {
        files.add_all_of(&path);
    }
    files
}

fn variable_files(options: &HostOptions) -> impl Iterator<Item = PathBuf> {
    options.sources.extra_vars.iter().filter_map(|argument| extra_vars::file(argument))
}

fn password_files(options: &HostOptions, site: &Site) -> Vec<PathBuf> {
    let (HostOptions { sources, login }, config) = (options, &site.config);
    let of_ids = (config.vault_identity_list.iter().chain(&sources.vault_id))
        .map(|id| id.split_once('@').map_or(id.as_str(), |(_, source)| source))
        .filter(|source| *source != "prompt")
        .map(text::expand_home);
    let single =
        [&config.vault_password_file, &login.become_password_file, &login.connection_password_file];
    let named = single.into_iter().flatten().chain(&sources.vault_password_file);
    named.cloned().chain(of_ids).collect()
}
