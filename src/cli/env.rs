//! `distgl env`: a venv for each project, the same on all nodes.

use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};

use super::nodes::{ClusterOptions, conclude};
use super::options::HostOptions;
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::secrets;
use crate::engine::Site;
use crate::input::text;
use crate::nodes::activation::VenvName;
use crate::nodes::{self, Login};
use crate::provision::environments::{self, Environments, Listed, Source, SyncOptions};
use crate::remote::{Pool, quote};
use crate::report;
use crate::vars::Level;

/// These choose the packages of `setup`'s venv. A project's own files choose its packages.
const SETUP_ONLY: [&str; 9] = [
    "requirements",
    "framework",
    "dgl_version",
    "pytorch_version",
    "extra_pip_packages",
    "cuda",
    "pytorch_index_url",
    "dgl_find_links_url",
    "virtualenv_path",
];

#[derive(Subcommand)]
pub enum Env {
    /// Make or update an environment on all nodes
    Sync(Sync),
    /// Print an environment's exact packages, as a pylock.toml
    Export(Named),
    /// List the environments on the nodes
    List(List),
    /// Remove an environment from all nodes
    Remove(Named),
}

#[derive(Args)]
pub struct Named {
    /// The environment: NAME stands for ~/venvs/NAME on the nodes
    name: VenvName,
    #[command(flatten)]
    cluster: ClusterOptions,
}

#[derive(Args)]
#[command(group(ArgGroup::new("source")))]
pub struct Sync {
    /// Install what this requirements file lists [default: what the last sync was given]
    #[arg(short, long, alias = "requirement", value_name = "FILE", group = "source")]
    requirements: Option<String>,
    /// Install this folder's pyproject.toml, by its uv.lock if it has one
    #[arg(long, value_name = "DIR", group = "source")]
    project: Option<String>,
    /// Install exactly this pylock.toml
    #[arg(long, value_name = "FILE", group = "source")]
    lock: Option<String>,
    /// Also install this extra of the project
    #[arg(long, value_name = "NAME", requires = "project", conflicts_with_all = ["requirements", "lock"])]
    extra: Vec<String>,
    /// Also install this dependency group of the project
    #[arg(long, value_name = "NAME", requires = "project", conflicts_with_all = ["requirements", "lock"])]
    group: Vec<String>,
    /// Such as 3.12 [default: the project's, else the last sync's, else the master's own]
    #[arg(long, value_name = "VERSION")]
    python: Option<String>,
    /// Take the newest versions that are allowed, and build source packages again
    #[arg(long)]
    upgrade: bool,
    /// Accept that this package cannot be imported on the nodes
    #[arg(long, value_name = "NAME")]
    skip_import: Vec<String>,
    #[command(flatten)]
    named: Named,
}

#[derive(Args)]
pub struct List {
    /// Print them as JSON, with every package
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Env {
    pub async fn run(self) -> Result<Exit> {
        let (cluster, name) = match &self {
            Self::Sync(Sync { named, .. }) | Self::Export(named) | Self::Remove(named) => {
                (&named.cluster, Some(&named.name))
            }
            Self::List(list) => (&list.cluster, None),
        };
        let site = cluster.hosts.load_cluster()?;
        let ((pool, logins), venvs) = (cluster.nodes_of(&site)?, Environments::new()?);
        let (path, name) = (name.map(|it| it.path.as_str()), name.map_or("", |it| &it.typed));
        if let Self::Sync(sync) = &self {
            let options = sync.options(&site, &logins[0])?;
            return Ok(conclude(sync.run(&venvs, &pool, logins, &options).await));
        }
        let work = async {
            let nodes = environments::reach(&pool, logins, path).await?;
            match &self {
                Self::List(list) => list.print(&venvs.list(&nodes).await?, nodes.len()),
                Self::Export(_) => {
                    report::write_exactly(venvs.export(&nodes, name).await?.as_bytes())
                        .map_err(|error| Diagnostic::new(format!("{error:#}")))?
                }
                _ => {
                    venvs.remove(&nodes, name).await?;
                    report::print(&format!("{name} is removed"));
                }
            }
            Ok(Exit::SUCCESS)
        };
        Ok(conclude(work.await))
    }
}

impl Sync {
    /// An inventory's Python is meant for `setup`, so only `-e` gives one. Its sources hold here too.
    fn options(&self, site: &Site, master: &Login) -> Result<SyncOptions> {
        let extra = site.store.variables_at(Level::Extra);
        for name in SETUP_ONLY.into_iter().filter(|name| extra.contains_key(*name)) {
            Diagnostic::new(format!(
                "`{name}` is a setting of `setup`, and `env sync` does not use it"
            ))
            .hint("the project's own files say which packages it gets, and from where")
            .warn();
        }
        let templar = site.templar(&master.name.as_str().into());
        let variable = |name: &str| -> Result<Option<String>, Diagnostic> {
            let value = templar.variable(name).map_err(Diagnostic::from)?;
            Ok(value.filter(|value| !value.is_null()).map(|value| value.as_typed()))
        };
        let given = |name: &str| if extra.contains_key(name) { variable(name) } else { Ok(None) };
        let pip_index_url = variable("pip_index_url")?;
        pip_index_url.iter().filter(|url| url.contains('@')).for_each(|url| secrets::register(url));
        let sources = [
            ("requirements", &self.requirements),
            ("project", &self.project),
            ("lock", &self.lock),
        ];
        let source = sources.into_iter().find_map(|(kind, path)| {
            Some(Source {
                kind,
                path: path.clone()?,
                extras: self.extra.clone(),
                groups: self.group.clone(),
                left_out: secret_files(&self.named.cluster.hosts),
            })
        });
        let wheelhouse = variable("wheelhouse")?.filter(|folder| !folder.is_empty());
        Ok(SyncOptions {
            name: self.named.name.typed.clone(),
            source,
            python: self.python.clone().or(given("python_version")?),
            python_executable: given("python_executable")?,
            pip_index_url,
            wheelhouse: wheelhouse.map(|folder| text::expand_home(&folder)),
            upgrade: self.upgrade,
            skip_import: self
                .skip_import
                .iter()
                .map(|it| it.to_lowercase().replace(['_', '.'], "-"))
                .collect(),
        })
    }

    async fn run(
        &self,
        venvs: &Environments,
        pool: &Pool,
        logins: Vec<Login>,
        options: &SyncOptions,
    ) -> nodes::Result<Exit> {
        let Named { name, cluster } = &self.named;
        let bundle = venvs.pack(options)?;
        let nodes = environments::reach(pool, logins, Some(&name.path)).await?;
        // Ctrl-C ends the preparation. The switch is short, and is not left half done.
        let prepared = tokio::select! {
            prepared = venvs.prepare(&nodes, options, &bundle) => prepared?,
            () = super::interrupted() => return Ok(Exit::INTERRUPTED),
        };
        let has_changed = venvs.switch(&prepared).await?;
        prepared.changes().iter().for_each(|change| report::print(change));
        let (state, name) = (if has_changed { "ready" } else { "up to date" }, &name.typed);
        let count = report::counted(nodes.len(), "node");
        report::print(&format!("{name} is {state} on {count}: {}", prepared.summary()));
        if has_changed {
            let (hosts, name) = (cluster.inventory_flags(), quote(name));
            report::print(&format!(
                "use it with `distgl launch torch{hosts} --venv {name} -- python train.py`"
            ));
        }
        if has_changed && cluster.is_limited() {
            Diagnostic::new("the nodes outside the limit keep what they had")
                .hint("sync again without -l before a job runs on them too")
                .warn();
        }
        Ok(Exit::SUCCESS)
    }
}

/// They may lie in a package's folder, which goes to the master.
fn secret_files(HostOptions { sources, login }: &HostOptions) -> Vec<String> {
    let single = [&login.private_key, &login.connection_password_file, &login.become_password_file];
    let paths = single.into_iter().flatten().chain(&sources.vault_password_file);
    let marked = sources.vault_id.iter().chain(&sources.extra_vars).chain(&sources.inventory);
    let marked = marked.map(|text| text.split_once('@').map_or(text.as_str(), |(_, file)| file));
    let files = paths.cloned().chain(marked.map(text::expand_home)).filter(|file| file.is_file());
    files.map(|file| file.to_string_lossy().into_owned()).collect()
}

impl List {
    fn print(&self, venvs: &[Listed], node_count: usize) {
        if self.json {
            return report::print(&format!("{:#}", serde_json::json!(venvs)));
        }
        if venvs.is_empty() {
            return report::print("there is no environment yet; `distgl env sync` makes one");
        }
        print_table(venvs, node_count);
    }
}

pub fn print_table(venvs: &[Listed], node_count: usize) {
    let row = |venv: &Listed| {
        let nodes =
            if venv.nodes.len() == node_count { "all".into() } else { venv.nodes.join(",") };
        [
            venv.name.clone(),
            venv.python.clone(),
            venv.packages.get("torch").map_or("-", String::as_str).to_owned(),
            venv.packages.len().to_string(),
            nodes,
            if venv.in_use { "yes" } else { "no" }.to_owned(),
            venv.source.clone(),
        ]
    };
    let titles =
        ["NAME", "PYTHON", "TORCH", "PACKAGES", "NODES", "IN USE", "FROM"].map(str::to_owned);
    let rows = Vec::from_iter([titles].into_iter().chain(venvs.iter().map(row)));
    report::print_columns(&rows);
}
