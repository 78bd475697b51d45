//! The `reboot` module.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::reconnecting::{self, Patience};
use crate::base::effects::Effect;
use crate::map;
use crate::modules::{Module, Plan, Probe};
use crate::remote::{Command, RemoteError, Target, files, quote};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const USUAL_FOLDERS: [&str; 5] = ["/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin"];

/// Reboots the host, and waits until it is back with a new boot id. The machine that distgl runs
/// on is refused. Returns `rebooted` and `elapsed`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reboot {
    /// A command whose output differs after each boot. Default: one that prints the boot id.
    boot_time_command: Option<String>,
    /// Seconds that one login may take while the host comes back. Default: 60.
    #[serde(alias = "connect_timeout_sec")]
    connect_timeout: Option<u64>,
    /// What users who are logged in are told.
    msg: Option<String>,
    /// Seconds to wait before looking for the host again.
    post_reboot_delay: i64,
    /// Seconds to wait before rebooting, rounded down to minutes.
    pre_reboot_delay: i64,
    /// The command that reboots. Default: `shutdown -r`.
    reboot_command: Option<String>,
    /// Seconds to wait for the host, and then as long for `test_command`. Default: 600.
    #[serde(alias = "reboot_timeout_sec")]
    reboot_timeout: Option<u64>,
    /// The folders in which to look for the program that reboots. Default: the `bin` and `sbin` ones.
    search_paths: Option<Vec<String>>,
    /// A command that succeeds once the host is ready. Default: `whoami`.
    test_command: Option<String>,
}

impl Module for Reboot {
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        refuse_controller(host).await?;
        let plan = Plan::new().changed(true).with(map! { "rebooted" => true, "elapsed" => 0 });
        Ok(plan.then(async move |_| {
            let mut started = None;
            let plan = match self.reboot(host, &mut started).await {
                Ok(()) => Plan::new(),
                Err(error) => Plan::failed(format!("{error:#}")),
            };
            let elapsed = started.map_or(0, |start: Instant| start.elapsed().as_secs());
            let result = map! { "rebooted" => started.is_some(), "elapsed" => elapsed };
            Ok(plan.changed(started.is_some()).with(result))
        }))
    }
}

async fn refuse_controller(host: &Probe) -> Result<()> {
    let is_controller = match (host.task.connection.target(), std::fs::read(BOOT_ID)) {
        (Target::Local, _) => true,
        (_, ours) => host.read(BOOT_ID).await?.is_some_and(|theirs| ours.ok() == Some(theirs)),
    };
    ensure!(
        !is_controller,
        "this host is the machine that distgl runs on, so it is not rebooted; reboot it by hand"
    );
    Ok(())
}

impl Reboot {
    async fn reboot(&self, host: &Probe, started: &mut Option<Instant>) -> Result<()> {
        let print_boot_id = format!("cat {BOOT_ID}");
        let boot = self.boot_time_command.as_deref().unwrap_or(&print_boot_id);
        let (before, command) = tokio::try_join!(output_of(host, boot), self.command(host))?;

        let _rebooting = Effect::begin();
        let start = Instant::now();
        // The host may well go down before it answers.
        if let Err(error) = output_of(host, &command).await
            && !matches!(error.downcast_ref(), Some(RemoteError::Unreachable(_)))
        {
            return Err(error);
        }
        *started = Some(start);
        host.disconnect()?;
        host.wait(Duration::from_secs(self.post_reboot_delay.max(1).unsigned_abs())).await?;

        let patience = Patience {
            in_all: self.reboot_timeout.unwrap_or(600),
            per_attempt: self.connect_timeout.unwrap_or(60),
            pause: 1,
        };
        let has_rebooted = async || {
            let now = output_of(host, boot).await?;
            ensure!(!now.is_empty() && now != before, "the host has not gone down");
            Ok(())
        };
        let late = |what| format!("Timed out waiting for {what} (timeout={})", patience.in_all);
        reconnecting::until(host, &patience, has_rebooted).await.context(late("the reboot"))?;
        let test = self.test_command.as_deref().unwrap_or("whoami");
        let is_ready = async || output_of(host, test).await.map(drop);
        let patience = Patience { per_attempt: patience.in_all, ..patience };
        reconnecting::until(host, &patience, is_ready).await.context(late("test_command"))
    }

    async fn command(&self, host: &Probe) -> Result<String> {
        let message = quote(self.msg.as_deref().unwrap_or("Reboot initiated by distgl"));
        let usual = format!("shutdown -r {} {message}", self.pre_reboot_delay.max(0) / 60);
        let line = self.reboot_command.as_deref().unwrap_or(&usual).trim();
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        if program.starts_with('/') {
            return Ok(line.to_owned());
        }
        let folders = self.search_paths.clone().unwrap_or(USUAL_FOLDERS.map(String::from).into());
        let folders: Vec<_> = folders.iter().map(String::as_str).collect();
        match host.query(files::Which { program, folders: &folders }).await? {
            Some(path) => Ok(format!("{} {arguments}", quote(&path))),
            None => bail!("Unable to find command \"{program}\" in {}", folders.join(", ")),
        }
    }
}

async fn output_of(host: &Probe, script: &str) -> Result<String> {
    let output = host.inspect_in_turn(Command::new(["/bin/sh", "-c", script])).await?;
    // A shutdown ends every process with a signal, the one that asked for it included.
    if output.code < 0 || output.code == 128 + 15 {
        return Err(RemoteError::Unreachable(format!("`{script}` was ended by a signal")).into());
    }
    ensure!(output.succeeded(), "`{script}` failed: {}", output.stderr_text().trim());
    Ok(output.stdout_text().trim().to_owned())
}
