//! Finds or makes the virtual environment, and finds its pip.

use anyhow::{Context, Result, ensure};

use super::Pip;
use crate::modules::Probe;
use crate::modules::support::options::{Options, warn};
use crate::modules::support::{paths, split_words};
use crate::remote::Command;

async fn locate(host: &Probe, program: &str) -> Result<Option<String>> {
    let program = host.path(program).await?;
    if !program.contains('/') {
        return host.which(&program).await;
    }
    Ok(host.status(&program, true).await?.map(|_| program))
}

impl Pip {
    pub(super) async fn environment_folder(&self, host: &Probe) -> Result<Option<String>> {
        let Some(folder) = self.virtualenv.as_deref().filter(|folder| !folder.is_empty()) else {
            return Ok(None);
        };
        let base = host.path(self.chdir.as_deref().unwrap_or("/tmp")).await?;
        Ok(Some(paths::join(&base, &host.path(folder).await?)))
    }

    /// The command that makes the environment, unless it exists.
    pub(super) async fn create_environment(
        &self,
        host: &Probe,
        folder: &str,
    ) -> Result<Option<Command>> {
        let mut words = split_words(self.virtualenv_command.as_deref().unwrap_or("virtualenv"))?;
        let program = words.first().context("`virtualenv_command` is empty")?.clone();
        let by_module = words.windows(2).any(|pair| pair == ["-m", "venv"]);
        if host.status(&format!("{folder}/bin/activate"), true).await?.is_some() {
            let python = self.virtualenv_python.as_ref().or(by_module.then_some(&program));
            check_python(host, folder, python).await?;
            return Ok(None);
        }
        let has_own_python = by_module || program.ends_with("pyvenv");
        ensure!(
            !has_own_python || self.virtualenv_python.is_none(),
            "`virtualenv_python` has no effect on venv; name the Python in `virtualenv_command`"
        );
        match locate(host, &program).await? {
            Some(path) => words[0] = path,
            None => {
                ensure!(host.task.check_mode, "Failed to find required executable \"{program}\"")
            }
        }
        let own = host.executor().await?.identity().python.clone();
        let python = self.virtualenv_python.clone().unwrap_or(own);
        let command = Command::tool(words)
            .switch("--system-site-packages", self.virtualenv_site_packages)
            .args((!has_own_python).then(|| format!("-p{python}")));
        Ok(Some(command.arg(folder)))
    }

    pub(super) async fn find_pip(
        &self,
        host: &Probe,
        folder: Option<&str>,
    ) -> Result<Option<Command>> {
        if let Some(folder) = folder {
            let path = format!("{folder}/bin:{}", host.variable("PATH").await?.unwrap_or_default());
            let pips = host.glob(&format!("{}/bin/pip*", glob::Pattern::escape(folder))).await?;
            let pip =
                ["/pip3", "/pip"].iter().find_map(|end| pips.iter().find(|it| it.ends_with(end)));
            let pip =
                pip.with_context(|| format!("Unable to find pip in the virtualenv {folder}"))?;
            return Ok(Some(Command::tool([pip]).env("PATH", path)));
        }
        if let Some(executable) = &self.executable {
            return Ok(locate(host, executable).await?.map(|path| Command::tool([path])));
        }
        let python = host.executor().await?.identity().python.clone();
        let has_pip = "import importlib.util as u, sys; sys.exit(not u.find_spec('pip'))";
        if host.inspect(Command::tool([&python, "-c", has_pip])).await?.succeeded() {
            return Ok(Some(Command::tool([&python, "-m", "pip"])));
        }
        Ok(host.which("pip3").await?.map(|path| Command::tool([path])))
    }
}

/// Ansible silently goes on with an environment whose Python is another one.
async fn check_python(host: &Probe, folder: &str, wanted: Option<&String>) -> Result<()> {
    let Some(actual) = host.status(&format!("{folder}/bin/python"), true).await? else {
        anyhow::bail!(
            "the Python that made {folder} is gone; remove the folder to have it made anew"
        );
    };
    let Some(wanted) = wanted else { return Ok(()) };
    let Some(path) = locate(host, wanted).await? else { return Ok(()) };
    let is_copy = actual.real_path.starts_with(folder);
    if !is_copy
        && host.status(&path, true).await?.is_some_and(|it| it.real_path != actual.real_path)
    {
        let actual = actual.real_path;
        let advice = "remove the folder to have it made anew";
        warn(host, format!("pip: {folder} was made by {actual}, not by {wanted}; {advice}"))?;
    }
    Ok(())
}
