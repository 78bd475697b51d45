//! The `pam_limits` module.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::options::{one_line, text_of};
use crate::modules::support::{HostFile, Saving};
use crate::modules::{Module, Plan, Probe};

const ITEMS: &str = "as chroot core cpu data fsize locks maxlogins maxsyslogins memlock msgqueue \
    nice nofile nproc priority rss rtprio sigpending stack";

/// Sets one limit in `limits.conf`. Returns its line as `msg`, and `backup_file`.
/// Unlike Ansible's, it gives a new line no comment from another, and adds no blank lines.
#[derive(Deserialize)]
pub struct PamLimits {
    /// Whom it is for: a user, `@group`, `*`, or a range of ids.
    domain: String,
    /// `soft`, `hard`, or `-` for both.
    limit_type: String,
    /// What is limited, such as `nofile` or `memlock`.
    limit_item: String,
    /// A number, or `unlimited`.
    value: String,
    /// Keep the present value if it is higher.
    #[serde(default)]
    use_max: bool,
    /// Keep the present value if it is lower.
    #[serde(default)]
    use_min: bool,
    /// A comment for the line's end.
    #[serde(default)]
    comment: String,
    /// The file. Default: `/etc/security/limits.conf`.
    dest: Option<String>,
    /// Keep a copy of the old file.
    #[serde(default)]
    backup: bool,
}

impl Module for PamLimits {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        self.check()?;
        let file =
            HostFile::open(host, self.dest.as_deref().unwrap_or("/etc/security/limits.conf"))
                .await?;
        let (mut content, mut found) = (String::new(), None);
        for line in text_of(&file)?.split_inclusive('\n') {
            let (setting, comment) = line.split_once('#').unwrap_or((line, ""));
            match Vec::from_iter(setting.split_whitespace())[..] {
                [domain, kind, item, value]
                    if [domain, kind, item]
                        == [&self.domain, &self.limit_type, &self.limit_item] =>
                {
                    let line = if self.keeps(value) {
                        line.to_owned()
                    } else {
                        self.line(comment.trim_end())
                    };
                    content.push_str(found.insert(line));
                }
                _ => content.push_str(line),
            }
        }
        if found.is_none() {
            content.extend((!content.is_empty() && !content.ends_with('\n')).then_some('\n'));
            content.push_str(found.insert(self.line("")));
        }
        let saving = Saving { backup: self.backup, ..Saving::default() };
        Ok(file.save(host, content.into(), &saving).await?.with(map! { "msg" => found }))
    }
}

impl PamLimits {
    fn is_priority(&self) -> bool {
        ["nice", "priority"].contains(&self.limit_item.as_str())
    }

    fn amount(&self, value: &str) -> Option<i128> {
        let unlimited = ["unlimited", "infinity", "-1"].contains(&value) && !self.is_priority();
        if unlimited { Some(i128::MAX) } else { value.parse().ok() }
    }

    fn check(&self) -> Result<()> {
        one_line("comment", &self.comment)?;
        ensure!(!self.domain.contains(char::is_whitespace), "`domain` must be one word");
        ensure!(
            !(self.use_max && self.use_min),
            "Cannot use use_min and use_max at the same time."
        );
        ensure!(
            ["soft", "hard", "-"].contains(&&*self.limit_type),
            "`limit_type` must be soft, hard or -"
        );
        ensure!(
            ITEMS.split(' ').any(|item| item == self.limit_item),
            "`limit_item` must be one of: {ITEMS}"
        );
        let allowed = if self.is_priority() { -20..=19 } else { 0..=i128::MAX };
        ensure!(
            self.amount(&self.value).is_some_and(|amount| allowed.contains(&amount)),
            "`{}` is no valid value for {}",
            self.value,
            self.limit_item
        );
        Ok(())
    }

    fn keeps(&self, present: &str) -> bool {
        let (old, new) = (self.amount(present), self.amount(&self.value));
        present == self.value
            || (old.is_some() && ((self.use_max && old >= new) || (self.use_min && old <= new)))
    }

    fn line(&self, old_comment: &str) -> String {
        let Self { domain, limit_type, limit_item, value, comment, .. } = self;
        let comment = if comment.is_empty() { old_comment } else { comment };
        let mark = if comment.is_empty() { "" } else { "\t#" };
        format!("{domain}\t{limit_type}\t{limit_item}\t{value}{mark}{comment}\n")
    }
}
