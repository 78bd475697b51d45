//! Installs a package file.

use anyhow::{Context, Result, ensure};

use super::transaction::outcome;
use super::version::compare;
use super::{Apt, State};
use crate::modules::packages::dpkg::Database;
use crate::modules::support::http::{Client, HTTP, Request};
use crate::modules::{Change, Plan, Probe};
use crate::remote::{Command, Script};
use crate::{request, script};

static DEB: Script = script!("distgl_deb", &HTTP);

request! {
    /// Fetches only the start of a package, and returns its control file.
    Control<'a> = DEB.control(request: &'a Request) -> String;
    /// Returns the path of a temporary file.
    Download<'a> = DEB.download(request: &'a Request) -> String;
}

impl Apt {
    pub(super) async fn install_file<'a>(
        &'a self,
        host: &'a Probe,
        source: &str,
    ) -> Result<Plan<'a>> {
        ensure!(self.state == State::Present, "deb only supports state=present");
        let download = Client::default().request(host, source, 60).await?;
        let (path, control) = if source.contains("://") {
            (None, host.query_in_turn(Control { request: &download }).await?)
        } else {
            let path = host.path(source).await?;
            let Some(file) = host.status(&path, true).await? else {
                anyhow::bail!("Unable to install package: {path} does not exist");
            };
            let fields =
                host.inspect(Command::tool(["dpkg-deb", "--field", &file.real_path])).await?;
            ensure!(
                fields.succeeded(),
                "Unable to install package: {}",
                fields.stderr_text().trim()
            );
            (Some(file.real_path), fields.stdout_text())
        };
        let field = |key: &str| {
            let value = control.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "));
            value.with_context(|| format!("{source} has no {key} field"))
        };
        let (package, version) = (field("Package")?, field("Version")?);
        let name = format!("{package}:{}", field("Architecture")?);
        let database = Database::read(host, Some(&[&name])).await?;
        let mut before = String::new();
        if let Some(record) = database.find(&name).filter(|record| record.is_installed()) {
            let order = compare(&record.version, version);
            if order.is_eq() {
                return Ok(Plan::new());
            }
            ensure!(
                order.is_lt() || self.force || self.allow_downgrade,
                "A later version is already installed"
            );
            before = format!("{package}={}\n", record.version);
        }

        let plan = match path {
            Some(path) if path.ends_with(".deb") => {
                self.transact(host, self.apt_get("install").arg(path))
            }
            // apt-get takes a file only by that ending.
            Some(path) => {
                let url = Client::default().request(host, &format!("file://{path}"), 60).await?;
                self.install_download(host, url)
            }
            None => self.install_download(host, download),
        };
        Ok(plan.with_diff("packages", before, format!("{package}={version}\n")))
    }

    fn install_download<'a>(&'a self, host: &'a Probe, request: Request) -> Plan<'a> {
        let download = Change::primitive(Download { request: &request }, None);
        Plan::of([download]).then(async move |outputs| {
            let saved = outputs.first().context("the download gave no path")?;
            let path: String = serde_json::from_slice(&saved.stdout)?;
            let command = self.apt_get("install").arg(&path);
            Ok(self.patient(host, command.clone()).run(async move |output| {
                let mut plan = outcome(&command, &output);
                plan.push(Change::Remove { path });
                Ok(plan)
            }))
        })
    }
}
