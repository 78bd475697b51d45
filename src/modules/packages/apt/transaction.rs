//! The apt-get command lines, and what their output means.

use anyhow::{Result, ensure};

use super::{Apt, State, Upgrade};
use crate::base::diagnostic::Diagnostic;
use crate::map;
use crate::modules::packages::locking::{Patient, unattended};
use crate::modules::{Plan, Probe, command_result};
use crate::remote::{Command, Output};

impl Apt {
    pub(super) fn dpkg_flags(&self) -> impl Iterator<Item = String> {
        let options = self.dpkg_options.as_deref().unwrap_or("force-confdef,force-confold");
        options.split(',').filter(|name| !name.is_empty()).map(|name| format!("--{}", name.trim()))
    }

    /// With the options that every action takes.
    pub(super) fn apt_get(&self, action: &str) -> Command {
        let switches = [
            (self.force, "--force-yes"),
            (self.autoremove && !["build-dep", "autoclean"].contains(&action), "--auto-remove"),
            (self.fail_on_autoremove && !action.ends_with("remove"), "--no-remove"),
            (self.purge && action.ends_with("remove"), "--purge"),
            (self.allow_downgrade, "--allow-downgrades"),
            (self.allow_unauthenticated, "--allow-unauthenticated"),
            (self.allow_change_held_packages, "--allow-change-held-packages"),
            (self.only_upgrade && action == "install", "--only-upgrade"),
            (self.state == State::Fixed, "--fix-broken"),
        ];
        let recommends = self.install_recommends.map(|on| format!("APT::Install-Recommends={on}"));
        let options = self.dpkg_flags().map(|flag| format!("Dpkg::Options::={flag}"));
        unattended(["apt-get", "-q", "-y"])
            .args(options.chain(recommends).flat_map(|option| ["-o".to_owned(), option]))
            .args(switches.into_iter().filter(|(on, _)| *on).map(|(_, switch)| switch))
            .args(self.default_release.iter().map(|name| format!("--target-release={name}")))
            .arg(action)
    }

    pub(super) fn patient<'a>(&self, host: &'a Probe, command: Command) -> Patient<'a> {
        Patient { policy: self.policy_rc_d, ..Patient::new(host, command, self.patience()) }
    }

    /// Runs a command that is known to have something to do.
    pub(super) fn transact<'a>(&self, host: &'a Probe, command: Command) -> Plan<'a> {
        let patient = self.patient(host, command.clone());
        patient.run(async move |output| Ok(outcome(&command, &output)))
    }

    /// Runs a command unless its simulation shows nothing to do.
    async fn transact_if_needed<'a>(&self, host: &'a Probe, command: Command) -> Result<Plan<'a>> {
        let simulation = host.inspect_in_turn(command.clone().arg("--simulate")).await?;
        let steps = simulation.stdout_text();
        let starts = ["Inst ", "Conf ", "Remv ", "Purg ", "Del "];
        let steps = steps.lines().filter(|line| starts.iter().any(|start| line.starts_with(start)));
        let steps: String = steps.map(|line| format!("{line}\n")).collect();
        // A real run may still succeed, once it has the lock.
        if !simulation.succeeded() && !host.task.check_mode {
            return Ok(self.transact(host, command));
        }
        let foreseen = outcome(&command, &simulation);
        if steps.is_empty() || !simulation.succeeded() {
            return Ok(foreseen);
        }
        Ok(self.transact(host, command).with(foreseen.result).with_diff("apt", "", steps))
    }

    pub(super) async fn upgrade_all<'a>(&self, host: &'a Probe) -> Result<Plan<'a>> {
        let command = match self.upgrade {
            Upgrade::Full => self.apt_get("dist-upgrade"),
            _ => self.apt_get("upgrade").arg("--with-new-pkgs"),
        };
        self.transact_if_needed(host, command).await
    }

    pub(super) async fn install_build_dependencies<'a>(
        &self,
        host: &'a Probe,
        blind: bool,
    ) -> Result<Plan<'a>> {
        if blind {
            return Ok(Plan::new().changed(true));
        }
        let names = self.name.iter().flatten().map(|name| name.trim());
        self.transact_if_needed(host, self.apt_get("build-dep").args(names)).await
    }

    /// What is left to do when no package is named.
    pub(super) async fn tidy<'a>(&self, host: &'a Probe) -> Result<Plan<'a>> {
        host.in_turn()?;
        if self.autoclean && self.autoremove {
            Diagnostic::new("apt: as in Ansible, `autoclean` keeps `autoremove` from running")
                .hint("use two tasks")
                .warn();
        }
        let action = if self.autoclean { "autoclean" } else { "autoremove" };
        self.transact_if_needed(host, self.apt_get(action)).await
    }

    /// Finishes an interrupted dpkg run. dpkg alone cannot if a package is only half unpacked, or
    /// if one that others need had not been reached, so apt has the last word.
    pub(super) fn recover<'a>(
        &'a self,
        host: &'a Probe,
        next: impl AsyncFnOnce() -> Result<Plan<'a>> + 'a,
    ) -> Plan<'a> {
        let configure = unattended(["dpkg"]).args(self.dpkg_flags()).args(["--configure", "-a"]);
        self.patient(host, configure).run(async move |_| {
            let repair = Self { dpkg_options: self.dpkg_options.clone(), ..Self::default() };
            let repair = repair.apt_get("install").args(["--fix-broken", "--no-remove"]);
            Ok(self.patient(host, repair).run(async move |output| {
                ensure!(
                    output.succeeded() || self.state == State::Absent,
                    "an earlier dpkg run was interrupted, and could not be finished: {}",
                    output.stderr_text().trim()
                );
                next().await
            }))
        })
    }
}

pub(super) fn outcome<'a>(command: &Command, output: &Output) -> Plan<'a> {
    if output.succeeded() {
        let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
        let message = command
            .argv
            .iter()
            .any(|word| ["upgrade", "dist-upgrade"].contains(&word.as_str()))
            .then_some(&stdout);
        let message = message.map(|text| map! { "msg" => text }).unwrap_or_default();
        return Plan::new().with(message).with(map! { "stdout" => stdout, "stderr" => stderr });
    }
    let complaint = output.stderr_text();
    let advice = if complaint.contains("are you root?") { "; set `become: true`" } else { "" };
    let message = format!("'{command}' failed: {}{advice}", complaint.trim());
    Plan::failed(message).with(command_result(output))
}
