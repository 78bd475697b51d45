//! Which changes may remove or renumber a user. `userdel` and `usermod` refuse one who has a
//! process, so the executors of the users that tasks became are closed before these.

use super::task::turn::Turn;
use crate::modules::Change;
use crate::playbook::Action;

const ACCOUNT_TOOLS: [&str; 3] = ["userdel", "usermod", "deluser"];
/// A package's scripts may call those tools.
const PACKAGE_TOOLS: [&str; 3] = ["apt-get", "apt", "dpkg"];

impl Turn {
    /// Any command of the user's may, unless its `changed_when` marks it as one that often only
    /// looks: a run that changes nothing must not start executors again.
    pub(super) fn may_change_accounts(&self, change: &Change) -> bool {
        let words = match change {
            Change::Run(command) | Change::Try(command) => &command.argv[..],
            Change::Raw(script) => std::slice::from_ref(script),
            _ => return false,
        };
        let is_the_users = matches!(self.action(), Ok(Action::Module(entry)) if entry.acts)
            || matches!(self.action(), Ok(Action::Foreign(_)));
        (is_the_users && self.task.context.values("changed_when").next().is_none())
            || names_a_tool(words)
    }
}

fn names_a_tool(argv: &[String]) -> bool {
    let words = || argv.iter().flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '-'));
    let has = |names: &[&str]| words().any(|word| names.contains(&word));
    let changes =
        ["install", "remove", "purge", "autoremove", "upgrade", "dist-upgrade", "--purge", "-i"];
    has(&ACCOUNT_TOOLS) || (has(&PACKAGE_TOOLS) && has(&changes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_found_in_an_argv_or_in_a_shell_line() {
        let finds =
            |argv: &[&str]| names_a_tool(&Vec::from_iter(argv.iter().map(|it| it.to_string())));
        assert!(finds(&["/usr/sbin/userdel", "--", "ada"]));
        assert!(finds(&["sh", "-c", "id ada&&deluser ada"]));
        assert!(finds(&["apt-get", "-y", "purge", "postgresql"]));
        assert!(!finds(&["apt-get", "update"]));
        assert!(!finds(&["useradd", "ada"]));
    }
}
