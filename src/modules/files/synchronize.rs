//! The `synchronize` module.

use std::process::Stdio;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::controller_path;
use super::rsync_options::RsyncOptions;
use crate::base::diagnostic::Diagnostic;
use crate::base::effects::Effect;
use crate::map;
use crate::modules::support::paths;
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::{Command, Output, Target, quote};

const CHANGE_MARK: &str = "<<CHANGED>>";

/// Runs rsync between the controller and the host, over the login that is open already. With
/// `delegate_to`, the delegate takes the controller's place, and logs in to the host by itself.
///
/// Both ends need rsync. Under `become`, sudo must need no password. Returns `cmd`, `rc`, and the
/// changes as `msg` and `stdout_lines`.
#[derive(Deserialize)]
pub struct Synchronize {
    /// What to copy. A folder that ends in `/` gives only what is in it.
    src: String,
    /// Where it goes.
    dest: String,
    /// `push` (the default) copies to the host, and `pull` from it.
    #[serde(default)]
    mode: Direction,
    /// The command that starts rsync on the host.
    rsync_path: Option<String>,
    /// The host's SSH port, for a login of rsync's own.
    dest_port: Option<u16>,
    /// The private key, for a login of rsync's own.
    private_key: Option<String>,
    /// A delegate logs in as the host's `ansible_user`. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    set_remote_user: bool,
    /// A delegate refuses a host key that it does not know. A changed one is always refused.
    #[serde(default)]
    verify_host: bool,
    /// Makes no difference: the host's SSH settings always apply.
    #[serde(rename = "use_ssh_args")]
    _use_ssh_args: Option<bool>,
    /// Makes no difference: the login is always shared.
    #[serde(rename = "ssh_connection_multiplexing")]
    _ssh_connection_multiplexing: Option<bool>,
    #[serde(rename = "..")]
    options: RsyncOptions,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Direction {
    #[default]
    Push,
    Pull,
}

/// The other end, as rsync reaches it.
struct Far {
    ssh: Vec<String>,
    address: String,
}

impl Module for Synchronize {
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        host.in_turn()?;
        let is_local = matches!(host.task.connection.target(), Target::Local);
        let from_controller = !is_local && host.task.delegate.is_none();
        let far = match &host.task.delegate {
            _ if from_controller => Some(self.over_open_login(host).await?),
            Some(delegate) if *delegate != host.task.host_name => Some(self.over_new_login(host)?),
            _ => None,
        };
        let command = self.command(host, far, from_controller || is_local).await?;
        let shown = map! { "cmd" => command.to_string() };
        let plan = match (from_controller, host.task.check_mode) {
            (true, true) => report(&run_here(&command).await?),
            (false, true) => report(&host.inspect_in_turn(command).await?),
            (true, false) => Plan::new().then(async move |_| {
                let _copying = Effect::begin();
                Ok(report(&run_here(&command).await?))
            }),
            (false, false) => Plan::of([Change::Try(command)])
                .then(async |outputs| Ok(report(outputs.first().context("no answer")?))),
        };
        Ok(plan.with(shown))
    }
}

impl Synchronize {
    async fn over_open_login(&self, host: &Probe) -> Result<Far> {
        host.executor().await?;
        let own_login = self.dest_port.is_some() || self.private_key.is_some();
        let (mut ssh, address) =
            host.task.connection.ssh_command(!own_login).context("not logged in")?;
        // Of two values for an option, ssh takes the first.
        ssh.splice(1..1, self.login_options(None));
        Ok(Far { ssh, address })
    }

    fn over_new_login(&self, host: &Probe) -> Result<Far> {
        let variable = |name| {
            let value = host.task.templar.variable(name).map_err(Diagnostic::from)?;
            anyhow::Ok(value.map(|value| value.to_string()))
        };
        let policy = if self.verify_host { "yes" } else { "accept-new" };
        let mut ssh = vec![
            "ssh".into(),
            "-oBatchMode=yes".into(),
            format!("-oStrictHostKeyChecking={policy}"),
        ];
        ssh.extend(self.login_options(variable("ansible_port")?));
        ssh.extend(
            variable("ansible_user")?
                .filter(|_| self.set_remote_user)
                .map(|user| format!("-l{user}")),
        );
        Ok(Far {
            ssh,
            address: variable("ansible_host")?.unwrap_or(host.task.host_name.to_string()),
        })
    }

    fn login_options(&self, usual_port: Option<String>) -> impl Iterator<Item = String> {
        let port = self.dest_port.map(|port| port.to_string()).or(usual_port);
        port.map(|port| format!("-p{port}"))
            .into_iter()
            .chain(self.private_key.iter().map(|key| format!("-i{key}")))
    }

    async fn command(
        &self,
        host: &Probe,
        far: Option<Far>,
        near_is_controller: bool,
    ) -> Result<Command> {
        let pushes = self.mode == Direction::Push;
        let (near, other) = if pushes { (&self.src, &self.dest) } else { (&self.dest, &self.src) };
        let near = match near_is_controller && !near.contains("://") {
            true => on_controller(host, near, pushes)?,
            false => host.path(near).await?,
        };
        let mut command = Command::tool(["rsync", "--protect-args"])
            .args(host.task.check_mode.then_some("--dry-run"));
        let other = match far.filter(|_| !other.contains("://") && !near.contains("://")) {
            None => host.path(other).await?,
            Some(Far { ssh, address }) => {
                // rsync splits this itself, and knows no backslashes.
                let words: Vec<_> =
                    ssh.iter().map(|word| format!("'{}'", word.replace('\'', "''"))).collect();
                let sudo = host.task.runner.escalation.as_ref();
                let as_user = sudo.map(|sudo| {
                    format!("{} -n -u {} rsync", quote(&sudo.program), quote(&sudo.user))
                });
                let program = self.rsync_path.clone().or(as_user);
                command = command.arg(format!("--rsh={}", words.join(" ")));
                command = command.args(program.map(|program| format!("--rsync-path={program}")));
                let other = if host.task.delegate.is_none() {
                    host.path(other).await?
                } else {
                    other.clone()
                };
                anyhow::ensure!(!address.starts_with('-'), "`{address}` is not an address");
                if address.contains(':') {
                    format!("[{address}]:{other}")
                } else {
                    format!("{address}:{other}")
                }
            }
        };
        let ends = if pushes { [near, other] } else { [other, near] };
        Ok(command
            .args(self.options.words())
            .arg(format!("--out-format={CHANGE_MARK}%i %n%L"))
            .arg("--")
            .args(ends))
    }
}

/// Keeps a trailing slash, which means something to rsync.
fn on_controller(host: &Probe, path: &str, is_source: bool) -> Result<String> {
    let bare = paths::without_trailing_slash(path);
    let found = host.task.templar.find("files", bare).ok().filter(|_| is_source);
    let found = std::path::absolute(found.map_or_else(|| controller_path(host, bare), Ok)?)?;
    Ok(format!("{}{}", found.display(), &path[bare.len()..]))
}

async fn run_here(command: &Command) -> Result<Output> {
    let output = tokio::process::Command::new("rsync")
        .args(&command.argv[1..])
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .context("cannot start rsync on the controller; install it")?;
    let code = output.status.code().unwrap_or(-1);
    Ok(Output { code, stdout: output.stdout, stderr: output.stderr, dropped: 0 })
}

fn report<'a>(output: &Output) -> Plan<'a> {
    let plan = Plan::new().with(map! { "rc" => output.code });
    if !output.succeeded() {
        return Plan { failure: Some(output.stderr_text()), ..plan }.changed(false);
    }
    let marked = output.stdout_text();
    let changes = marked.replace(CHANGE_MARK, "");
    let lines: Vec<_> = changes.lines().filter(|line| !line.is_empty()).collect();
    let plan = plan.with(map! { "msg" => &changes, "stdout_lines" => lines });
    match marked.contains(CHANGE_MARK) {
        true => plan.changed(true).with_diff("rsync", "", changes),
        false => plan.changed(false),
    }
}
