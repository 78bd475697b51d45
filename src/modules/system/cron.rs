//! The `cron` module.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::options::{Options, Presence, one_line, text_of, warn};
use crate::modules::support::{HostFile, Saving, paths};
use crate::modules::{Attributes, Change, Content, Module, Plan, Probe, Write};
use crate::remote::Command;

/// Existing crontabs name their jobs with this.
const LABEL: &str = "#Ansible: ";

/// Manages a job or a variable in a user's crontab, or in a file of `/etc/cron.d`. Returns the
/// names of all `jobs` and `envs`, `cron_file` and `backup_file`.
#[derive(Deserialize)]
pub struct Cron {
    /// Names the job, in a comment above it. With `env`, the variable's name.
    name: String,
    /// The command. With `env`, the variable's value.
    #[serde(alias = "value")]
    job: Option<String>,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// Whose crontab it is, or who runs a job of `cron_file`. Default: the task's user.
    user: Option<String>,
    /// A file to use instead of a crontab, absolute or in `/etc/cron.d`.
    cron_file: Option<String>,
    /// The minutes. Default: `*`.
    minute: Option<String>,
    /// The hours. Default: `*`.
    hour: Option<String>,
    /// The days of the month. Default: `*`.
    #[serde(alias = "dom")]
    day: Option<String>,
    /// The months. Default: `*`.
    month: Option<String>,
    /// The days of the week. Default: `*`.
    #[serde(alias = "dow")]
    weekday: Option<String>,
    /// Instead of those five: `reboot`, `hourly`, `daily`, `weekly`, `monthly`, `yearly` or `annually`.
    special_time: Option<String>,
    /// Keep the job, as a comment.
    #[serde(default)]
    disabled: bool,
    /// Manage a variable. A new one goes to the top.
    #[serde(default)]
    env: bool,
    /// Put a new variable after the one with this name.
    insertafter: Option<String>,
    /// Put a new variable before the one with this name.
    insertbefore: Option<String>,
    /// Keep a copy of the old table in `/tmp`.
    #[serde(default)]
    backup: bool,
}

impl Module for Cron {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let file = match host.optional_path(&self.cron_file).await? {
            Some(name) => Some(self.open_file(host, &name).await?),
            None => None,
        };
        let old = match &file {
            Some(file) => text_of(file)?.to_owned(),
            None => self.read_crontab(host).await?,
        };
        let mut lines: Vec<String> = old.lines().map(String::from).collect();
        if self.env {
            self.edit_variable(&mut lines)?
        } else {
            self.edit_job(&mut lines)?
        }
        let jobs: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix(LABEL)).collect();
        let variables = lines.iter().filter_map(|line| Some(line.split_once('=')?.0));
        let variables: Vec<_> = variables.filter(|name| !name.contains([' ', '\t', '#'])).collect();
        let mut plan = Plan::new().with(map! { "jobs" => jobs, "envs" => variables });
        plan.result.extend(self.cron_file.iter().map(|name| ("cron_file".into(), name.into())));
        // cron ignores a last line that has no newline.
        if lines.iter().eq(old.lines()) && (old.is_empty() || old.ends_with('\n')) {
            return Ok(plan);
        }

        let new = lines.join("\n").trim_end_matches('\n').to_owned();
        let new = if new.is_empty() { new } else { new + "\n" };
        if self.backup {
            let path = format!("/tmp/crontab{:08x}", host.random_number());
            let attributes = Attributes { mode: Some(0o600), ..Attributes::default() };
            let content = Content::Bytes(old.clone().into());
            plan = plan.with(map! { "backup_file" => &path });
            plan.push(Change::Write(Write { path, content, attributes, ..Write::default() }));
        }
        match file {
            Some(file) if new.trim().is_empty() => plan.push(Change::Remove { path: file.path }),
            Some(file) => plan.append(file.save(host, new.into(), &Saving::default()).await?),
            None => {
                let crontab = self.crontab(host).await?;
                plan.push(Change::Rewrite {
                    subject: format!(
                        "the crontab of {}",
                        self.user.as_deref().unwrap_or("this user")
                    ),
                    reader: crontab.clone().arg("-l"),
                    seen: old.clone(),
                    writer: crontab.arg("-").stdin(new.clone()),
                });
                plan = plan.with_diff("crontab", old, new);
            }
        }
        Ok(plan)
    }
}

impl Cron {
    async fn open_file(&self, host: &Probe, name: &str) -> Result<HostFile> {
        let path = paths::join("/etc/cron.d", name);
        ensure!(path != "/etc/crontab", "Will not manage /etc/crontab via cron_file");
        ensure!(
            self.user.is_some() || self.env || !self.state.is_present(),
            "To use cron_file={name} parameter you must specify user=... as well"
        );
        if paths::base_name(name)
            .contains(|sign: char| !sign.is_ascii_alphanumeric() && !"-_".contains(sign))
        {
            warn(
                host,
                format!("cron skips {path}: its name may hold only letters, digits, - and _"),
            )?;
        }
        HostFile::open(host, &path).await
    }

    /// Only root may pass `-u`, even to name oneself.
    async fn crontab(&self, host: &Probe) -> Result<Command> {
        let own_name = host.variable("USER").await?;
        let other = self.user.as_ref().filter(|user| Some(*user) != own_name.as_ref());
        Ok(Command::tool(["crontab"]).option("-u", other))
    }

    async fn read_crontab(&self, host: &Probe) -> Result<String> {
        let output = host.inspect(self.crontab(host).await?.arg("-l")).await?;
        let complaint = output.stderr_text();
        let readable = output.succeeded() || complaint.contains("no crontab for");
        ensure!(readable || host.task.check_mode, "Unable to read crontab: {}", complaint.trim());
        String::from_utf8(output.stdout).context("the crontab is not UTF-8 text")
    }

    fn text(&self) -> Result<&str> {
        let text = self
            .job
            .as_deref()
            .context("You must specify 'job' to install a new cron job or variable")?;
        Ok(text.trim_matches(['\r', '\n']))
    }

    fn job_line(&self) -> Result<String> {
        const SPECIAL: [&str; 7] =
            ["reboot", "hourly", "daily", "weekly", "monthly", "yearly", "annually"];
        let fields = [&self.minute, &self.hour, &self.day, &self.month, &self.weekday];
        let mut time = fields.map(|field| field.as_deref().unwrap_or("*")).join(" ");
        if let Some(special) = &self.special_time {
            ensure!(
                SPECIAL.contains(&special.as_str()),
                "`special_time` must be one of: {}",
                SPECIAL.join(", ")
            );
            ensure!(time == "* * * * *", "You must specify time and date fields or special time.");
            time = format!("@{special}");
        }
        let user = self.user.iter().filter(|_| self.cron_file.is_some());
        let user: String = user.map(|user| format!("{user} ")).collect();
        let line = format!("{}{time} {user}{}", if self.disabled { "#" } else { "" }, self.text()?);
        one_line("job", &line).map(|()| line)
    }

    fn edit_job(&self, lines: &mut Vec<String>) -> Result<()> {
        ensure!(
            self.insertafter.is_none() && self.insertbefore.is_none(),
            "Insertafter and insertbefore parameters are valid only with env=yes"
        );
        one_line("name", &self.name)?;
        let label = format!("{LABEL}{}", self.name);
        let job = self.state.is_present().then(|| self.job_line()).transpose()?;
        let labelled =
            lines.iter().position(|line| *line == label).map(|at| at..lines.len().min(at + 2));
        // The very same job, written by hand, is adopted.
        let unlabelled = (0..lines.len()).find(|&at| {
            Some(&lines[at]) == job.as_ref() && (at == 0 || !lines[at - 1].starts_with(LABEL))
        });
        let place =
            labelled.or(unlabelled.map(|at| at..at + 1)).unwrap_or(lines.len()..lines.len());
        lines.splice(place, job.into_iter().flat_map(|job| [label.clone(), job]));
        Ok(())
    }

    fn edit_variable(&self, lines: &mut Vec<String>) -> Result<()> {
        ensure!(!self.name.contains(char::is_whitespace), "Invalid name for environment variable");
        let sets = |line: &str, name: &str| line.split_once('=').is_some_and(|it| it.0 == name);
        if !self.state.is_present() {
            lines.retain(|line| !sets(line, &self.name));
            return Ok(());
        }
        let wanted = format!("{}=\"{}\"", self.name, self.text()?);
        one_line("job", &wanted)?;
        if let Some(line) = lines.iter_mut().find(|line| sets(line, &self.name)) {
            *line = wanted;
            return Ok(());
        }
        let place_of = |name: &String| {
            let place = lines.iter().position(|line| sets(line, name));
            place.with_context(|| format!("Variable named '{name}' not found."))
        };
        let place = match (&self.insertafter, &self.insertbefore) {
            (None, None) => 0,
            (Some(name), None) => place_of(name)? + 1,
            (None, Some(name)) => place_of(name)?,
            _ => anyhow::bail!("parameters are mutually exclusive: insertafter|insertbefore"),
        };
        lines.insert(place, wanted);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn a_job_is_found_by_its_label() {
        let planned = plan::<Cron>(
            "{name: j, job: new, hour: 3}",
            &[("crontab -l", "#Ansible: j\n* * * * * old\n@daily other\n")],
        );
        assert_eq!(
            planned,
            ["edit the crontab of this user: #Ansible: j\n* 3 * * * new\n@daily other\n"]
        );
    }

    #[test]
    fn a_file_goes_with_its_last_job() {
        let planned = plan::<Cron>(
            "{name: j, cron_file: c, state: absent}",
            &[("/etc/cron.d/c", "#Ansible: j\n* * * * * root old\n")],
        );
        assert_eq!(planned, ["edit /etc/cron.d/c away"]);
    }
}
