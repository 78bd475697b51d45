//! The `alternatives` module.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::modules::support::Unsupported;
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

/// Registers and selects one of several programs for a common name, with update-alternatives.
#[derive(Deserialize)]
pub struct Alternatives {
    /// The common name, such as `editor`.
    name: String,
    /// The program.
    path: String,
    /// The link that leads to the selected program. Needed for a name that is new.
    link: Option<String>,
    /// In automatic mode the highest priority wins. Default for a new program: 50.
    priority: Option<i64>,
    /// `selected` (the default), `present` to only register it, `auto` to register it and let
    /// priorities decide, or `absent`.
    #[serde(default)]
    state: State,
    /// Links that follow the selection, each with `name`, `link` and `path`.
    #[serde(alias = "slaves")]
    subcommands: Option<Vec<Follower>>,
    /// Not supported: Red Hat's families.
    #[serde(default, rename = "family")]
    _family: Unsupported,
}

#[derive(Deserialize)]
struct Follower {
    name: String,
    link: String,
    path: String,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum State {
    Present,
    #[default]
    Selected,
    Auto,
    Absent,
}

/// A stanza of `update-alternatives --query`. The first describes the name, the others a program.
#[derive(Default)]
struct Stanza<'t> {
    fields: BTreeMap<&'t str, &'t str>,
    followers: BTreeMap<&'t str, &'t str>,
}

impl<'t> Stanza<'t> {
    fn parse(text: &'t str) -> Self {
        let mut stanza = Self::default();
        for line in text.lines() {
            match line.strip_prefix(' ') {
                Some(follower) => stanza.followers.extend(follower.split_once(' ')),
                None => stanza.fields.extend(line.split_once(": ")),
            }
        }
        stanza
    }

    fn get(&self, field: &str) -> Option<&'t str> {
        self.fields.get(field).copied()
    }
}

impl Module for Alternatives {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let (name, path) = (self.name.as_str(), &host.path(&self.path).await?);
        let tool = |words: &[&str]| Command::tool(["update-alternatives"]).args(words.to_vec());
        let (query, program) =
            tokio::try_join!(host.inspect(tool(&["--query", name])), host.status(path, true))?;
        let query = query.stdout_text();
        let mut stanzas = query.split("\n\n").map(Stanza::parse);
        let group = stanzas.next().unwrap_or_default();
        let known = stanzas.find(|stanza| stanza.get("Alternative") == Some(path));

        let mut commands = Vec::new();
        if self.state == State::Absent {
            commands.extend(known.map(|_| tool(&["--remove", name, path])));
        } else {
            let priority = known.as_ref().and_then(|known| known.get("Priority")?.parse().ok());
            let fits = known.is_some_and(|known| self.has_followers(&group, &known))
                && self.priority.is_none_or(|wanted| Some(wanted) == priority);
            if !fits {
                ensure!(
                    program.is_some() || host.task.check_mode,
                    "Specified path {path} does not exist"
                );
                let link = host.optional_path(&self.link).await?;
                let link = link.as_deref().or(group.get("Link"));
                let link = link.with_context(|| format!("{name} is new, so `link` is needed"))?;
                let priority = self.priority.or(priority).unwrap_or(50).to_string();
                let mut install = tool(&["--install", link, name, path, &priority]);
                for Follower { name, link, path } in self.subcommands.iter().flatten() {
                    install = install.args(["--slave", link, name, path]);
                }
                commands.push(install);
            }
            if self.state == State::Selected && group.get("Value") != Some(path) {
                commands.push(tool(&["--set", name, path]));
            }
            if self.state == State::Auto && group.get("Status") == Some("manual") {
                commands.push(tool(&["--auto", name]));
            }
        }
        if commands.is_empty() {
            return Ok(Plan::new());
        }
        let steps: String = commands.iter().map(|command| format!("{command}\n")).collect();
        Ok(Plan::of(commands.into_iter().map(Change::Run)).with_diff(name, "", steps))
    }
}

impl Alternatives {
    fn has_followers(&self, group: &Stanza<'_>, known: &Stanza<'_>) -> bool {
        let has = |follower: &Follower| {
            known.followers.get(&*follower.name) == Some(&&*follower.path)
                && group.followers.get(&*follower.name) == Some(&&*follower.link)
        };
        let wanted = self.subcommands.as_ref().filter(|wanted| !wanted.is_empty());
        wanted.is_none_or(|wanted| wanted.len() == known.followers.len() && wanted.iter().all(has))
    }
}
