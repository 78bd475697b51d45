//! The `sysctl` module.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::base::value::Value;
use crate::modules::support::options::{Options, Presence, one_line, system_tool, text_of};
use crate::modules::support::{HostFile, Saving};
use crate::modules::{Change, Module, Plan, Probe};

/// Sets a kernel parameter in a sysctl file, and loads that file.
#[derive(Deserialize)]
pub struct Sysctl {
    /// The parameter, such as `vm.swappiness`.
    #[serde(alias = "key")]
    name: String,
    /// Its value. Booleans become 1 and 0.
    #[serde(alias = "val")]
    value: Option<Value>,
    /// Whether the file has the parameter: `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// The file. Default: `/etc/sysctl.conf`.
    sysctl_file: Option<String>,
    /// Load the file when it changes, or when the kernel has another value. Default: true.
    reload: Option<bool>,
    /// Also set the value in the kernel directly.
    #[serde(default)]
    sysctl_set: bool,
    /// Pass over parameters that the kernel does not know.
    #[serde(default)]
    ignoreerrors: bool,
}

fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) =
        line.split_once('=').filter(|_| !line.trim_start().starts_with(['#', ';']))?;
    Some((name.trim(), value.trim()))
}

impl Module for Sysctl {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let (name, present) = (self.name.trim(), self.state.is_present());
        let value = match self.value.as_ref().map(|value| (value, value.to_flag())) {
            Some((_, Some(flag))) => u8::from(flag).to_string(),
            Some((value, None)) => value.to_string().trim().to_owned(),
            None => String::new(),
        };
        ensure!(!name.is_empty() && !name.starts_with('-'), "`name` is no parameter's name");
        ensure!(!present || !value.is_empty(), "value cannot be blank");
        one_line("name", name)?;
        one_line("value", &value)?;
        let path = host.path(self.sysctl_file.as_deref().unwrap_or("/etc/sysctl.conf")).await?;
        let live_path = live_path(name);
        let (file, live) = tokio::join!(HostFile::open(host, &path), host.read_text(&live_path));
        let (file, live) = (file?, live.ok().flatten());
        let in_effect =
            live.as_ref().is_some_and(|live| live.split_whitespace().eq(value.split_whitespace()));

        let (old, wanted) = (text_of(&file)?, present.then_some(value.as_str()));
        let saved = old.lines().filter_map(setting).rfind(|(other, _)| *other == name);
        let mut plan = Plan::new();
        if saved.map(|(_, value)| value) != wanted {
            plan = file.save(host, rewrite(old, name, wanted).into(), &Saving::default()).await?;
        }
        let outdated = !plan.changes.is_empty() || (present && !in_effect);
        let (reload, set) =
            (self.reload != Some(false) && outdated, self.sysctl_set && present && !in_effect);
        if !reload && !set {
            return Ok(plan);
        }
        let sysctl = system_tool(host, "sysctl").await?.switch("-e", self.ignoreerrors);
        let commands = [
            set.then(|| sysctl.clone().args(["-w", &format!("{name}={value}")])),
            reload.then(|| sysctl.arg(format!("--load={path}"))),
        ];
        plan.changes.extend(commands.into_iter().flatten().map(Change::Try));
        Ok(plan.then(async move |outputs| {
            for output in outputs {
                // sysctl exits with 0 when the kernel refuses a value.
                let complaint = output.stderr_text();
                let refused = complaint.contains("setting key") && !self.ignoreerrors;
                if !output.succeeded() || refused {
                    let message = format!("Failed to reload sysctl: {}", complaint.trim());
                    return Ok(Plan::failed(message));
                }
            }
            Ok(Plan::new())
        }))
    }
}

/// In a dotted name a slash stands for a dot, as in `net.ipv4.conf.eth0/5.forwarding`.
fn live_path(name: &str) -> String {
    if name.chars().find(|sign| "./".contains(*sign)) == Some('/') {
        return format!("/proc/sys/{name}");
    }
    let parts: Vec<_> = name.split('.').map(|part| part.replace('/', ".")).collect();
    format!("/proc/sys/{}", parts.join("/"))
}

/// As in Ansible, every setting loses its spaces, and only the first of a repeated one stays.
fn rewrite(old: &str, name: &str, wanted: Option<&str>) -> String {
    let (mut new, mut seen) = (String::new(), HashSet::new());
    let added = format!("{name}=");
    for line in old.lines().chain([added.as_str()]) {
        let line = match setting(line) {
            None => Some(line.trim().to_owned()),
            Some((other, _)) if !seen.insert(other) => None,
            Some((other, _)) if other == name => wanted.map(|value| format!("{name}={value}")),
            Some((other, value)) => Some(format!("{other}={value}")),
        };
        new.extend(line.map(|line| line + "\n"));
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn a_new_value_is_saved_and_loaded() {
        let planned = plan::<Sysctl>(
            "{name: vm.swappiness, value: 10}",
            &[("/etc/sysctl.conf", "# note\nvm.swappiness = 60\n")],
        );
        assert_eq!(
            planned,
            [
                "edit /etc/sysctl.conf: # note\nvm.swappiness=10\n",
                "run sysctl --load=/etc/sysctl.conf"
            ]
        );
    }

    #[test]
    fn a_value_that_is_saved_and_in_effect_needs_nothing() {
        let planned = plan::<Sysctl>(
            "{name: vm.swappiness, value: 10}",
            &[("/etc/sysctl.conf", "vm.swappiness=10\n"), ("/proc/sys/vm/swappiness", "10\n")],
        );
        assert!(planned.is_empty(), "{planned:?}");
    }
}
