//! Chooses the login user: the inventory's, else `-u`, else that of the SSH settings, else `ubuntu`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use tempfile::NamedTempFile;

use crate::base::value::{Map, Value};
use crate::inventory::Inventory;
use crate::map;

/// The login user, when nothing else names one.
const USER: &str = "ubuntu";
/// How many `ssh -G` run at once.
const BATCH: usize = 32;

/// What `-e` or the inventory gives `host` for `name`, before templating.
pub fn given(inventory: &Inventory, extra: &Map, host: &str, name: &str) -> Option<Value> {
    let from_inventory =
        || inventory.layers(host).iter().rev().find_map(|layer| layer.get(name).cloned());
    extra.get(name).cloned().or_else(from_inventory)
}

/// Sets `ansible_user` on each of `hosts` that lacks it. `user` and `ssh_arguments` are those of
/// the command line or of ansible.cfg.
pub fn assign_users(
    inventory: &mut Inventory,
    hosts: &[Arc<str>],
    extra: &Map,
    user: Option<&str>,
    ssh_arguments: &[String],
) -> anyhow::Result<()> {
    let unnamed = |host: &&Arc<str>| given(inventory, extra, host, "ansible_user").is_none();
    let unnamed: Vec<_> = hosts.iter().filter(unnamed).collect();
    for batch in unnamed.chunks(BATCH) {
        let mut questions = Vec::new();
        for &host in batch {
            let setting = |name: &str| given(inventory, extra, host, name);
            if let Some(user) = setting("ansible_ssh_user").or(user.map(Into::into)) {
                inventory.add_host(host, &[], map! { "ansible_user" => user })?;
                continue;
            }
            let text = |name: &str| setting(name).filter(|value| !value.has_template());
            let address = text("ansible_host").map_or(host.to_string(), |value| value.to_string());
            let own_arguments = ["ansible_ssh_common_args", "ansible_ssh_extra_args"].map(text);
            let own_arguments = own_arguments.into_iter().flatten();
            let own_arguments = own_arguments.filter_map(|words| shlex::split(&words.to_string()));
            let arguments = own_arguments.flatten().chain(ssh_arguments.iter().cloned());
            let (mut command, settings) = ask_ssh(&address, arguments)?;
            questions.push((host, command.spawn(), settings));
        }
        for (host, ssh, _settings) in questions {
            // If ssh fails here, the login fails too, and says why.
            let answer = ssh.and_then(|ssh| ssh.wait_with_output());
            let answer = answer.map(|output| output.stdout).unwrap_or_default();
            let answer = String::from_utf8_lossy(&answer);
            let user = answer.lines().find_map(|line| line.strip_prefix("user "));
            inventory.add_host(host, &[], map! { "ansible_user" => user.unwrap_or(USER) })?;
        }
    }
    Ok(())
}

/// `ssh -G` does not say whether its `user` was configured, so it gets settings that end in our
/// default. They must outlive the command.
fn ask_ssh(
    address: &str,
    mut arguments: impl Iterator<Item = String>,
) -> std::io::Result<(Command, NamedTempFile)> {
    let mut command = Command::new("ssh");
    let mut files = vec!["~/.ssh/config".into(), "/etc/ssh/ssh_config".into()];
    while let Some(argument) = arguments.next() {
        match argument.strip_prefix("-F") {
            Some("") => {
                files = vec![std::path::absolute(arguments.next().unwrap_or("none".into()))?]
            }
            Some(file) => files = vec![std::path::absolute(file)?],
            None => _ = command.arg(argument),
        }
    }
    let mut settings = NamedTempFile::new()?;
    for file in files {
        writeln!(settings, "Include \"{}\"", file.display())?;
    }
    writeln!(settings, "Host *\nUser {}", USER)?;
    command.arg("-GF").arg(settings.path()).args(["--", address]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    Ok((command, settings))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_playbooks_have_the_same_login_user() {
        let defaults = include_str!("../../playbooks/roles/cluster/defaults/main.yml");
        assert!(defaults.contains(&format!("\nansible_user: {}\n", super::USER)));
    }
}
