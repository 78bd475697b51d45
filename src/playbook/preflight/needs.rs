//! How surely each play needs the user's Ansible.

use super::{Preflight, Reach};
use crate::playbook::{Action, Task};
use crate::plugins::Form;

const INTERPRETER: &str = "ansible_python_interpreter";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    #[default]
    Never,
    Possible,
    Sure,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AnsibleNeed {
    /// Whether a host is sure to reach a task that runs in a worker.
    pub worker: bool,
    /// That one of Ansible's modules runs under the Python that a host begins the play with.
    pub hosts_python: Likelihood,
}

impl Preflight<'_> {
    pub(super) fn note_needs(&mut self, task: &Task, reach: Reach) {
        self.may_change_python |= task.arguments.written.contains_key(INTERPRETER);
        let (Action::Foreign(foreign), Some(need)) = (task.action, self.needs.last_mut()) else {
            return;
        };
        need.worker |= reach.action && foreign.needs_worker();
        let has_own_python = task.context.layers.iter().any(|(_, it)| it.contains_key(INTERPRETER));
        if foreign.form != Form::Module || has_own_python || task.context.has("delegate_to") {
            return;
        }
        let is_sure = reach.action && !reach.is_caught && !self.may_change_python;
        need.hosts_python = need.hosts_python.max(match is_sure || self.intent.is_strict {
            true => Likelihood::Sure,
            false => Likelihood::Possible,
        });
    }
}
