//! The `user` module: its arguments, and the order of its steps.

mod account;
mod home;
mod password;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::base::value::Value;
use crate::map;
use crate::modules::support::Unsupported;
use crate::modules::support::options::{Options, Presence, system_tool, warn};
use crate::modules::{Change, Module, Plan, Probe};
use account::Account;

/// Adds, changes and removes a user account. Returns `name`, `state`, `uid`, `group`, `groups`,
/// `comment`, `home` and `shell`, and with `generate_ssh_key` also `ssh_key_file`,
/// `ssh_public_key` and `ssh_fingerprint`.
/// Unlike Ansible's, it gives hashes to chpasswd on standard input, and warns of arguments for
/// other platforms.
#[derive(Deserialize)]
pub struct User {
    /// The login name.
    #[serde(alias = "user")]
    name: String,
    #[serde(rename = "..")]
    wanted: Wanted,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wanted {
    /// `present` (the default) or `absent`.
    state: Presence,
    /// The user's id.
    uid: Option<u32>,
    /// Allow a `uid` that another user has.
    non_unique: bool,
    /// The lowest id that a new user may get.
    uid_min: Option<u32>,
    /// The highest id that a new user may get.
    uid_max: Option<u32>,
    /// Make a new account a system account.
    system: bool,
    /// The primary group.
    group: Option<String>,
    /// The other groups. The user leaves all that are not listed, unless `append` is set.
    groups: Option<Vec<String>>,
    /// Only add the user to `groups`.
    append: bool,
    /// The description, usually the full name.
    comment: Option<String>,
    /// The login shell.
    shell: Option<String>,
    /// The home folder.
    home: Option<String>,
    /// Make the home if it is missing. Default: true.
    #[serde(alias = "createhome")]
    create_home: Option<bool>,
    /// When `home` changes, move the old one there.
    move_home: bool,
    /// The folder whose files a new home starts with. Default: `/etc/skel`.
    skeleton: Option<String>,
    /// The umask that a new user's home is made with.
    umask: Option<String>,
    /// The password's hash, as in `/etc/shadow`. It is never part of a command line.
    password: Option<String>,
    /// `always` (the default) sets a password that differs; `on_create` only that of a new user.
    update_password: UpdatePassword,
    /// Lock the password, or unlock it. Other ways to log in stay open.
    password_lock: Option<bool>,
    /// The most days between changes of the password.
    password_expire_max: Option<i64>,
    /// The fewest days between changes of the password.
    password_expire_min: Option<i64>,
    /// Days of warning before the password expires.
    password_expire_warn: Option<i64>,
    /// Days after the password expires until the account is disabled.
    password_expire_account_disable: Option<i64>,
    /// When the account expires, in seconds since the epoch. A negative value means never.
    expires: Option<f64>,
    /// Make an SSH key for the user, unless there is one.
    generate_ssh_key: bool,
    /// The key's type. Default: `rsa`.
    ssh_key_type: Option<String>,
    /// The key's size. Default: that of ssh-keygen.
    ssh_key_bits: Option<u32>,
    /// The key's path, absolute or below the home. Default: `.ssh/id_TYPE`.
    ssh_key_file: Option<String>,
    /// The key's comment. Default: `ansible-generated on HOSTNAME`.
    ssh_key_comment: Option<String>,
    /// The key's passphrase. Default: none.
    ssh_key_passphrase: Option<String>,
    /// With `state: absent`, also remove the home and the mail spool.
    remove: bool,
    /// Remove a user who is logged in. With `generate_ssh_key`, replace the key.
    force: bool,
    /// Not supported: libuser's commands.
    #[serde(rename = "local")]
    _local: Unsupported,
    /// For SELinux. Has no effect, and gets a warning.
    seuser: Option<Value>,
    /// For BSD. Has no effect, and gets a warning.
    login_class: Option<Value>,
    /// For macOS. Has no effect, and gets a warning.
    hidden: Option<Value>,
    /// For Solaris. Has no effect, and gets a warning.
    authorization: Option<Value>,
    /// For Solaris. Has no effect, and gets a warning.
    profile: Option<Value>,
    /// For Solaris. Has no effect, and gets a warning.
    role: Option<Value>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum UpdatePassword {
    #[default]
    Always,
    OnCreate,
}

impl Module for User {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        self.check_arguments(host)?;
        let wanted = &self.wanted;
        let report = map! { "name" => &self.name, "state" => wanted.state.name() };
        // The home is most often where it is wanted, or in /home: ask about it in the same trip.
        let likely_home = wanted.home.clone().unwrap_or_else(|| format!("/home/{}", self.name));
        let early_look = async {
            if self.creates_home() {
                let _ = host.status(&likely_home, true).await;
            }
        };
        let (account, groups, ()) =
            tokio::join!(Account::read(host, self), self.wanted_groups(host), early_look);
        let plan = match (wanted.state, account?) {
            (Presence::Absent, None) => Plan::new(),
            (Presence::Absent, Some(account)) => {
                let userdel = system_tool(host, "userdel").await?;
                let userdel = userdel.switch("-f", wanted.force).switch("-r", wanted.remove);
                Plan::of([Change::Run(userdel.args(["--", &self.name]))])
                    .with(map! { "force" => wanted.force, "remove" => wanted.remove })
                    .with_diff("user", account.describe(), "")
            }
            (Presence::Present, None) => {
                let plan = self.create(host, groups).await?;
                self.finish_after(host, plan)
                    .with(map! { "system" => wanted.system, "create_home" => self.creates_home() })
            }
            (Presence::Present, Some(account)) => {
                let plan = self.modify(host, &account, groups?).await?;
                let plan = if plan.changes.is_empty() {
                    self.finish(host, account).await?
                } else {
                    self.finish_after(host, plan.with(account.report()))
                };
                plan.with(map! { "append" => wanted.append, "move_home" => wanted.move_home })
            }
        };
        let password = wanted.password.as_ref().filter(|_| wanted.state.is_present());
        let password = password.map(|_| map! { "password" => "NOT_LOGGING_PASSWORD" });
        Ok(plan.with(report).with(password.unwrap_or_default()))
    }
}

impl User {
    fn creates_home(&self) -> bool {
        self.wanted.state.is_present() && self.wanted.create_home != Some(false)
    }

    fn check_arguments(&self, host: &Probe) -> Result<()> {
        let wanted = &self.wanted;
        ensure!(!self.name.contains([':', '\n']), "a user's name cannot hold `:` or a newline");
        ensure!(!wanted.append || wanted.groups.is_some(), "`append` needs `groups`");
        let foreign = [
            ("seuser", &wanted.seuser),
            ("login_class", &wanted.login_class),
            ("hidden", &wanted.hidden),
            ("authorization", &wanted.authorization),
            ("profile", &wanted.profile),
            ("role", &wanted.role),
        ];
        for (name, _) in foreign.iter().filter(|(_, value)| value.is_some()) {
            warn(host, format!("user: `{name}` has no effect on Debian and Ubuntu"))?;
        }
        self.check_password(host)
    }

    fn finish_after<'a>(&'a self, host: &'a Probe, plan: Plan<'a>) -> Plan<'a> {
        plan.then(async move |_| match Account::read(host, self).await? {
            Some(account) => self.finish(host, account).await,
            None => anyhow::bail!("the user {} is still missing", self.name),
        })
    }

    /// Once the account itself is right: its home, then its key.
    async fn finish<'a>(&'a self, host: &'a Probe, account: Account) -> Result<Plan<'a>> {
        let mut plan = Plan::of(self.make_home(host, &account.entry).await?).with(account.report());
        if self.wanted.generate_ssh_key {
            plan = self.add_key(host, &account.entry, plan).await?;
        }
        Ok(plan)
    }
}
