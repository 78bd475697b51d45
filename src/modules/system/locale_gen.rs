//! The `locale_gen` module.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::options::{Presence, system_tool, text_of};
use crate::modules::support::{HostFile, Saving};
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

const CHOSEN: &str = "/etc/locale.gen";

/// Generates and removes locales, through `/etc/locale.gen`. Needs the package `locales`. Returns
/// `name` and `mechanism`.
#[derive(Deserialize)]
pub struct LocaleGen {
    /// The locales, such as `en_GB.UTF-8`.
    name: Vec<String>,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
}

impl Module for LocaleGen {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let (file, supported, own, built) = tokio::try_join!(
            HostFile::open(host, CHOSEN),
            host.read_text("/usr/share/i18n/SUPPORTED"),
            host.read_text("/usr/local/share/i18n/SUPPORTED"),
            host.inspect(Command::tool(["locale", "-a"])),
        )?;
        let plan = Plan::new().with(map! { "name" => self.name.clone(), "mechanism" => "glibc" });
        if !file.exists() {
            ensure!(host.task.check_mode, "{CHOSEN} is missing; install the package `locales`");
            return Ok(plan.changed(self.state.is_present()));
        }
        let supported = supported.unwrap_or_default() + "\n" + &own.unwrap_or_default();
        let (built, mut text, mut is_right) =
            (built.stdout_text(), text_of(&file)?.to_owned(), true);
        for name in &self.name {
            let is_built = built.lines().any(|line| simplified(line) == simplified(name));
            let known = supported.lines().filter_map(entry).find(|(known, _)| known == name);
            match known {
                Some((_, charset)) => text = edited(&text, name, charset, self.state),
                None if is_built && self.state.is_present() => {}
                None => bail!("the locale {name} is not one of those in /usr/share/i18n/SUPPORTED"),
            }
            is_right &= is_built == self.state.is_present();
        }
        if is_right {
            return Ok(plan);
        }
        let mut plan = file.save(host, text.into(), &Saving::default()).await?.with(plan.result);
        plan.push(Change::Run(system_tool(host, "locale-gen").await?));
        Ok(plan)
    }
}

/// As `locale -a` spells it: `en_US.UTF-8` is `en_US.utf8` there.
fn simplified(name: &str) -> String {
    name.to_lowercase().replace('-', "")
}

/// The name and the character set in a line, which may be commented out.
fn entry(line: &str) -> Option<(&str, &str)> {
    let mut words = line.trim_start_matches(['#', ' ']).split_whitespace();
    words.next().zip(words.next()).filter(|_| words.next().is_none())
}

fn edited(text: &str, name: &str, charset: &str, state: Presence) -> String {
    let mark = if state.is_present() { "" } else { "# " };
    let own = |line| entry(line).filter(|(named, _)| *named == name);
    let rewritten = |line| match own(line) {
        Some((_, charset)) => format!("{mark}{name} {charset}\n"),
        None => format!("{line}\n"),
    };
    let mut edited: String = text.lines().map(rewritten).collect();
    if state.is_present() && text.lines().all(|line| own(line).is_none()) {
        edited += &format!("{name} {charset}\n");
    }
    edited
}
