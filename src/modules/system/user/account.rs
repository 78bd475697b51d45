//! An account as it is, and the useradd or usermod that makes it as wanted.

use anyhow::{Context, Result};
use futures_util::future::try_join_all;

use super::User;
use super::password::Shadow;
use crate::base::value::Map;
use crate::modules::support::options::{Options, system_tool};
use crate::modules::support::paths;
use crate::modules::{self, Attributes, Change, Group, Plan, Probe};
use crate::remote::{Command, Script};
use crate::{map, request, script};

static ACCOUNTS: Script = script!("distgl_accounts");

request! {
    Memberships<'a> = ACCOUNTS.memberships(name: &'a str) -> Vec<Group>;
}

pub struct Account {
    pub entry: modules::User,
    memberships: Vec<Group>,
    shadow: Shadow,
}

pub struct WantedGroups {
    primary: Option<Group>,
    others: Option<Vec<Group>>,
}

impl Account {
    pub async fn read(host: &Probe, user: &User) -> Result<Option<Self>> {
        let (entry, memberships, shadow) = tokio::try_join!(
            host.user(&user.name),
            host.glance(Memberships { name: &user.name }),
            user.shadow(host),
        )?;
        let entry = entry.filter(|entry| entry.name == user.name);
        Ok(entry.map(|entry| Self { entry, memberships, shadow }))
    }

    pub fn report(&self) -> Map {
        let entry = &self.entry;
        map! {
            "uid" => entry.uid,
            "group" => entry.gid,
            "groups" => names(self.memberships.iter().filter(|group| group.gid != entry.gid)),
            "comment" => &entry.comment,
            "home" => &entry.home,
            "shell" => &entry.shell,
        }
    }

    pub fn describe(&self) -> String {
        self.report().iter().map(|(key, value)| format!("{key}: {value}\n")).collect()
    }
}

fn names<'a>(groups: impl IntoIterator<Item = &'a Group>) -> String {
    groups.into_iter().map(|group| group.name.as_str()).collect::<Vec<_>>().join(",")
}

async fn expanded(host: &Probe, path: &Option<String>) -> Result<Option<String>> {
    match path {
        Some(path) => host.path(path).await.map(Some),
        None => Ok(None),
    }
}

fn command_diff<'a>(plan: Plan<'a>, command: &Command) -> Plan<'a> {
    plan.with_diff("user", "", format!("{command}\n"))
}

impl User {
    pub(super) async fn wanted_groups(&self, host: &Probe) -> Result<WantedGroups> {
        let find = async |name: &str| {
            host.group(name).await?.with_context(|| format!("Group {name} does not exist"))
        };
        let listed = self.wanted.groups.iter().flatten().flat_map(|names| names.split(','));
        // Not `try_join!`: an early plan is to ask for all, even if a group is yet to be made.
        let (primary, others) = tokio::join!(
            try_join_all(self.wanted.group.as_deref().map(find)),
            try_join_all(listed.map(str::trim).filter(|name| !name.is_empty()).map(find)),
        );
        let (mut primary, others) = (primary?, others?);
        let others = self.wanted.groups.as_ref().map(|_| others);
        Ok(WantedGroups { primary: primary.pop(), others })
    }

    pub(super) async fn create<'a>(
        &self,
        host: &Probe,
        groups: Result<WantedGroups>,
    ) -> Result<Plan<'a>> {
        let wanted = &self.wanted;
        let (useradd, namesake, home, shell) = tokio::try_join!(
            system_tool(host, "useradd"),
            host.group(&self.name),
            expanded(host, &wanted.home),
            expanded(host, &wanted.shell),
        )?;
        let others = match groups {
            // An earlier task would have made the group.
            Err(_) if host.task.check_mode => None,
            groups => groups?.others.filter(|others| !others.is_empty()),
        };
        let creates_home = self.creates_home();
        let setting = |name: &str, value: Option<String>| value.map(|it| format!("{name}={it}"));
        let useradd = useradd
            .option("-u", wanted.uid)
            .switch("-o", wanted.non_unique && wanted.uid.is_some())
            .option("-g", wanted.group.as_ref())
            .switch("-N", wanted.group.is_none() && namesake.is_some())
            .option("-G", others.as_ref().map(names))
            .option("-c", wanted.comment.as_ref())
            .option("-d", home.as_ref())
            .option("-s", shell)
            .option("-e", self.expiry_date()?)
            .option("-f", wanted.password_expire_account_disable)
            .arg(if creates_home { "-m" } else { "-M" })
            .option("-k", wanted.skeleton.as_ref().filter(|_| creates_home))
            .option("-K", setting("UMASK", wanted.umask.clone()))
            .option("-K", setting("UID_MIN", wanted.uid_min.map(|uid| uid.to_string())))
            .option("-K", setting("UID_MAX", wanted.uid_max.map(|uid| uid.to_string())))
            .switch("-r", wanted.system)
            .args(["--", &self.name]);

        let mut plan = command_diff(Plan::new(), &useradd);
        if let Some(parent) = home.as_deref().filter(|_| creates_home).map(parent_of)
            && host.status(parent, true).await?.is_none()
        {
            let (path, attributes) = (parent.to_owned(), Attributes::default());
            plan.push(Change::MakeDirectory { path, attributes });
        }
        plan.push(Change::Run(useradd));
        plan.changes.extend(self.password_changes(host, None).await?);
        Ok(plan)
    }

    pub(super) async fn modify<'a>(
        &self,
        host: &Probe,
        account: &Account,
        groups: WantedGroups,
    ) -> Result<Plan<'a>> {
        let (wanted, entry) = (&self.wanted, &account.entry);
        let uid = wanted.uid.filter(|uid| *uid != entry.uid);
        let home = expanded(host, &wanted.home).await?.filter(|home| *home != entry.home);
        let shell = expanded(host, &wanted.shell).await?.filter(|shell| *shell != entry.shell);
        let covers = |all: &[Group], some: &[Group]| {
            some.iter().all(|group| all.iter().any(|other| other.name == group.name))
        };
        let others = groups.others.filter(|others| {
            !covers(&account.memberships, others)
                || (!wanted.append && !covers(others, &account.memberships))
        });
        let options = Command::default()
            .option("-u", uid)
            .switch("-o", uid.is_some() && wanted.non_unique)
            .option("-g", groups.primary.map(|group| group.gid).filter(|gid| *gid != entry.gid))
            .switch("-a", others.is_some() && wanted.append)
            .option("-G", others.as_ref().map(names))
            .option("-c", wanted.comment.as_ref().filter(|comment| **comment != entry.comment))
            .switch("-m", home.is_some() && wanted.move_home)
            .option("-d", home)
            .option("-s", shell)
            .args(self.shadow_options(&account.shadow)?);

        let mut plan = Plan::new();
        if !options.argv.is_empty() {
            let usermod = system_tool(host, "usermod").await?;
            let usermod = usermod.args(options.argv).args(["--", &self.name]);
            plan = command_diff(plan, &usermod);
            plan.push(Change::Run(usermod));
        }
        plan.changes.extend(self.password_changes(host, Some(&account.shadow)).await?);
        Ok(plan)
    }
}

pub fn parent_of(home: &str) -> &str {
    paths::parent(paths::without_trailing_slash(home))
}
