//! The variables that list a play's hosts. They are made when they are read, because each failure
//! and each batch changes them, and a list is as long as the play is wide.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use crate::base::sync::lock;
use crate::base::value::Value;

pub struct Roster {
    all: Value,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    batch: Value,
    absent: HashSet<Arc<str>>,
    present_in_play: Option<Value>,
    present_in_batch: Option<Value>,
}

impl Roster {
    pub(super) const NAMES: [&str; 4] =
        ["ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts"];

    pub fn new(hosts: &[Arc<str>]) -> Self {
        Self { all: hosts.iter().cloned().collect(), state: Mutex::default() }
    }

    pub fn begin_batch(&self, hosts: &[Arc<str>]) {
        let mut state = lock(&self.state);
        (state.batch, state.present_in_batch) = (hosts.iter().cloned().collect(), None);
    }

    pub fn mark(&self, host: &Arc<str>, is_present: bool) {
        let mut state = lock(&self.state);
        let changed = match is_present {
            true => state.absent.remove(host),
            false => state.absent.insert(Arc::clone(host)),
        };
        if changed {
            (state.present_in_play, state.present_in_batch) = (None, None);
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<Value> {
        if !Self::NAMES.contains(&name) {
            return None;
        }
        let State { batch, absent, present_in_play, present_in_batch } = &mut *lock(&self.state);
        let (made, hosts) = match name {
            "ansible_play_hosts_all" => return Some(self.all.clone()),
            "ansible_play_hosts" => (present_in_play, &self.all),
            _ => (present_in_batch, &*batch),
        };
        let is_present = |host: &&Value| !absent.contains(host.as_str().unwrap_or_default());
        let present = || hosts.one_or_many().iter().filter(is_present).collect();
        Some(made.get_or_insert_with(present).clone())
    }
}
