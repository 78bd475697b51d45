//! The `pip` module.

mod environment;
mod requirement;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::options::{Options, warn};
use crate::modules::support::split_words;
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::{Command, Output};

/// Installs and removes Python packages, in a virtual environment if one is named. Returns `cmd`,
/// `name`, `version`, `state`, `requirements`, `virtualenv`, `stdout` and `stderr`.
/// Unlike Ansible's, it warns if another Python made the environment, and needs no `packaging` on
/// the host.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pip {
    /// Packages, each with or without a version specifier, or their URLs.
    name: Option<Vec<String>>,
    /// The version of the one package in `name`.
    version: Option<String>,
    /// A requirements file on the host, instead of `name`.
    requirements: Option<String>,
    /// `present` (the default), `latest`, `forcereinstall` or `absent`.
    state: State,
    /// The virtual environment to work in. It is made if it is missing. One that another Python
    /// made is kept, with a warning.
    virtualenv: Option<String>,
    /// The command that makes it, such as `python3 -m venv`. Default: `virtualenv`.
    virtualenv_command: Option<String>,
    /// The Python that `virtualenv` makes it from. Default: the one that distgl uses.
    virtualenv_python: Option<String>,
    /// Let a new environment see the system's packages.
    virtualenv_site_packages: bool,
    /// The pip to run, instead of `virtualenv`.
    executable: Option<String>,
    /// Further words for pip.
    extra_args: Option<String>,
    /// Install each package in editable mode.
    editable: bool,
    /// The folder to run pip in.
    chdir: Option<String>,
    /// The umask to install with, in octal: `"0022"`.
    umask: Option<String>,
    /// Allow changes to a Python that the system marks as its own (PEP 668).
    break_system_packages: bool,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Present,
    Latest,
    Forcereinstall,
    Absent,
}

impl Module for Pip {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(
            self.name.is_some() != self.requirements.is_some(),
            "give `name` or `requirements`"
        );
        ensure!(
            self.executable.is_none() || self.virtualenv.is_none(),
            "parameters are mutually exclusive: executable|virtualenv"
        );
        self.packages()?;
        let folder = self.environment_folder(host).await?;
        if let Some(folder) = &folder
            && let Some(creation) = self.create_environment(host, folder).await?
        {
            let (creation, folder) = (self.prepared(host, creation).await?, folder.clone());
            return Ok(Plan::of([Change::Run(creation)])
                .then(async move |_| self.run_pip(host, Some(folder), true).await));
        }
        self.run_pip(host, folder, false).await
    }
}

impl Pip {
    /// Joins again what was split at commas, as in `a>1,<2` or `b[c,d]`.
    fn packages(&self) -> Result<Vec<String>> {
        let mut packages: Vec<String> = Vec::new();
        for piece in self.name.iter().flatten().flat_map(|name| name.split(',')).map(str::trim) {
            match packages.last_mut() {
                Some(last)
                    if piece.starts_with(['<', '>', '=', '!', '~'])
                        || last.matches('[').count() > last.matches(']').count() =>
                {
                    *last = format!("{last},{piece}");
                }
                _ if piece.is_empty() => {}
                _ => packages.push(piece.to_owned()),
            }
        }
        if let Some(version) = self.version.as_deref().filter(|version| !version.is_empty())
            && let Some((package, others)) = packages.split_first_mut()
        {
            ensure!(others.is_empty(), "`version` is ambiguous with several packages in `name`");
            ensure!(
                !package.contains(['<', '>', '=']),
                "`name` has a version, and so has `version`"
            );
            let operator =
                if version.starts_with(|c: char| c.is_ascii_digit()) { "==" } else { "" };
            *package = format!("{package}{operator}{version}");
        }
        Ok(packages)
    }

    /// Adds the folder and the umask.
    async fn prepared(&self, host: &Probe, mut command: Command) -> Result<Command> {
        if let Some(umask) = &self.umask {
            let mask = u32::from_str_radix(umask, 8).context("`umask` must be an octal number")?;
            let script = format!("umask {mask:o} && exec \"$@\"");
            command.argv.splice(..0, ["sh", "-c", &script, "sh"].map(String::from));
        }
        // After sudo, the login's own folder may be closed to the user.
        Ok(command.directory(host.path(self.chdir.as_deref().unwrap_or("/tmp")).await?))
    }

    async fn run_pip<'a>(
        &'a self,
        host: &'a Probe,
        folder: Option<String>,
        created: bool,
    ) -> Result<Plan<'a>> {
        let packages = self.packages()?;
        if packages.is_empty() && self.requirements.is_none() {
            warn(host, "pip: `name` is empty, so there is nothing to install")?;
            return Ok(Plan::new());
        }
        let Some(mut pip) = self.find_pip(host, folder.as_deref()).await? else {
            // In check mode, an earlier task would often have installed it.
            ensure!(
                host.task.check_mode,
                "Unable to find pip; install python3-pip, or set `executable`"
            );
            return Ok(Plan::new().changed(self.state != State::Absent));
        };
        if self.break_system_packages {
            pip = pip.env("PIP_BREAK_SYSTEM_PACKAGES", "1");
        }
        let (state, verb): (_, &[&str]) = match self.state {
            State::Present => ("present", &["install"]),
            State::Latest => ("latest", &["install", "-U"]),
            State::Forcereinstall => ("forcereinstall", &["install", "-U", "--force-reinstall"]),
            State::Absent => ("absent", &["uninstall", "-y"]),
        };
        let mut command = (pip.clone().args(verb.iter().copied()))
            .args(split_words(self.extra_args.as_deref().unwrap_or_default())?)
            .option("-r", self.requirements.as_ref());
        for package in &packages {
            command =
                command.switch("-e", self.editable && self.state != State::Absent).arg(package);
        }
        let report = map! {
            "cmd" => command.argv.clone(), "name" => self.name.clone(),
            "version" => self.version.clone(), "state" => state,
            "requirements" => self.requirements.clone(), "virtualenv" => folder,
        };
        let list = self.prepared(host, pip.args(["list", "--format=freeze"])).await?;
        let list = list.env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        if host.task.check_mode {
            return Ok(Plan::new()
                .changed(self.foresee(host, list, &packages).await?)
                .with(report));
        }

        // pip installs from a repository or a folder anew each time, so only the list tells.
        let by_list = self.requirements.is_some()
            || packages.iter().any(|package| {
                ["git+", "hg+", "svn+", "bzr+"].iter().any(|vcs| package.starts_with(vcs))
            });
        let mut changes = vec![Change::Try(self.prepared(host, command).await?)];
        if by_list {
            changes.insert(0, Change::Try(list.clone()));
            changes.push(Change::Try(list));
        }
        let plan = Plan::of(changes).with(report);
        Ok(plan.then(async move |outputs| self.judge(&outputs, created)))
    }

    fn judge<'a>(&self, outputs: &[Output], created: bool) -> Result<Plan<'a>> {
        let output = outputs.get(outputs.len() / 2).context("pip gave no output")?;
        let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
        if !output.succeeded() {
            return Ok(Plan::failed(format!("stdout: {stdout}\n:stderr: {stderr}")));
        }
        let changed = match outputs {
            _ if self.state == State::Absent => stdout.contains("Successfully uninstalled"),
            [before, _, after] => before.stdout != after.stdout,
            _ => stdout.contains("Successfully installed"),
        };
        let report = map! { "stdout" => stdout, "stderr" => stderr };
        Ok(Plan::new().changed(changed || created).with(report))
    }

    /// Whether a real run would change anything. Where only pip can tell, the answer is yes.
    async fn foresee(&self, host: &Probe, list: Command, packages: &[String]) -> Result<bool> {
        let plain = [State::Present, State::Absent].contains(&self.state);
        if !plain || self.extra_args.is_some() || self.requirements.is_some() {
            return Ok(true);
        }
        let installed = host.inspect_in_turn(list).await?.stdout_text();
        let is_installed = |package: &String| {
            let mut entries = installed.lines().filter_map(|line| line.split_once("=="));
            entries.any(|(name, version)| requirement::is_met(package, name, version))
        };
        Ok(packages.iter().any(|package| is_installed(package) == (self.state == State::Absent)))
    }
}
