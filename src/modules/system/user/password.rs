//! The part of an account that is in `/etc/shadow`.

use anyhow::{Context, Result, ensure};

use super::{UpdatePassword, User};
use crate::base::secrets;
use crate::modules::support::options::{Options, system_tool, warn};
use crate::modules::{Change, Probe};
use crate::remote::Command;

const DAY: f64 = 86_400.0;

/// The fields of a user's line. Has none if the task needs none, or if there is no line.
pub struct Shadow(Vec<String>);

impl Shadow {
    const HASH: usize = 1;
    const MINIMUM: usize = 3;
    const MAXIMUM: usize = 4;
    const WARNING: usize = 5;
    const INACTIVE: usize = 6;
    const EXPIRY: usize = 7;

    fn hash(&self) -> &str {
        self.0.get(Self::HASH).map_or("", String::as_str)
    }

    /// The tools spell an empty field as -1.
    fn days(&self, field: usize) -> i64 {
        self.0.get(field).and_then(|days| days.parse().ok()).unwrap_or(-1)
    }
}

impl User {
    pub(super) fn check_password(&self, host: &Probe) -> Result<()> {
        let Some(password) = &self.wanted.password else { return Ok(()) };
        secrets::register(password);
        ensure!(!password.contains([':', '\n']), "`password` cannot hold `:` or a newline");
        let hash = password.trim_start_matches(['!', '*']);
        if !hash.is_empty() && !hash.starts_with('$') && hash.len() != 13 {
            warn(
                host,
                "user: `password` does not look like a hash; use the `password_hash` filter",
            )?;
        }
        Ok(())
    }

    fn aging(&self) -> [(&'static str, usize, Option<i64>); 3] {
        [
            ("-m", Shadow::MINIMUM, self.wanted.password_expire_min),
            ("-M", Shadow::MAXIMUM, self.wanted.password_expire_max),
            ("-W", Shadow::WARNING, self.wanted.password_expire_warn),
        ]
    }

    pub(super) async fn shadow(&self, host: &Probe) -> Result<Shadow> {
        let wanted = &self.wanted;
        let needed = wanted.password.is_some()
            || wanted.password_lock.is_some()
            || wanted.expires.is_some()
            || wanted.password_expire_account_disable.is_some()
            || self.aging().iter().any(|(.., days)| days.is_some());
        let file = if needed { host.read("/etc/shadow").await? } else { None };
        let file = String::from_utf8_lossy(file.as_deref().unwrap_or_default());
        let line = file.lines().find(|line| line.split(':').next() == Some(&self.name));
        Ok(Shadow(line.into_iter().flat_map(|line| line.split(':')).map(Into::into).collect()))
    }

    /// As useradd and usermod take it. Empty means never.
    pub(super) fn expiry_date(&self) -> Result<Option<String>> {
        let Some(seconds) = self.wanted.expires else { return Ok(None) };
        if seconds < 0.0 {
            return Ok(Some(String::new()));
        }
        let time = jiff::Timestamp::from_second(seconds as i64).context("`expires`")?;
        Ok(Some(time.strftime("%Y-%m-%d").to_string()))
    }

    /// For usermod.
    pub(super) fn shadow_options(&self, shadow: &Shadow) -> Result<Vec<String>> {
        let wanted = &self.wanted;
        let day = wanted.expires.map(|seconds| (seconds / DAY).floor().max(-1.0) as i64);
        let inactive = wanted.password_expire_account_disable;
        let lock = wanted.password_lock.filter(|lock| *lock != shadow.hash().starts_with('!'));
        let lock = lock.filter(|_| self.new_password(Some(shadow)).is_none());
        let options = Command::default()
            .option("-e", self.expiry_date()?.filter(|_| day != Some(shadow.days(Shadow::EXPIRY))))
            .option("-f", inactive.filter(|days| *days != shadow.days(Shadow::INACTIVE)))
            .args(lock.map(|lock| if lock { "-L" } else { "-U" }));
        Ok(options.argv)
    }

    /// `shadow` is `None` for a new user.
    fn new_password(&self, shadow: Option<&Shadow>) -> Option<&str> {
        self.wanted.password.as_deref().filter(|password| {
            shadow.is_none_or(|shadow| {
                self.wanted.update_password == UpdatePassword::Always
                    && shadow.hash().trim_start_matches('!') != password.trim_start_matches('!')
            })
        })
    }

    pub(super) async fn password_changes(
        &self,
        host: &Probe,
        shadow: Option<&Shadow>,
    ) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        if let Some(hash) = self.new_password(shadow) {
            let lock = if self.wanted.password_lock == Some(true) { "!" } else { "" };
            let chpasswd = system_tool(host, "chpasswd").await?.arg("--encrypted");
            changes.push(Change::Run(chpasswd.stdin(format!("{}:{lock}{hash}\n", self.name))));
        }
        let mut chage = Command::tool(["chage"]);
        for (flag, field, days) in self.aging() {
            let differs = |days: &i64| shadow.is_none_or(|shadow| shadow.days(field) != *days);
            chage = chage.option(flag, days.filter(differs));
        }
        if chage.argv.len() > 1 {
            changes.push(Change::Run(chage.args(["--", &self.name])));
        }
        Ok(changes)
    }
}
