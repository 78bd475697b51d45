//! What a task does when a file changed between its plan and its write.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use anyhow::{Result, ensure};
use tokio::sync::{Mutex, OwnedMutexGuard};

const MOST_TRIES: u32 = 100;

/// A queue for each path that tasks are in conflict over. Without it, each of a hundred hosts that
/// edit one shared file could lose to every other, and give up.
#[derive(Default)]
pub struct Queues(RefCell<HashMap<String, Weak<Mutex<()>>>>);

/// One task's conflicts. It is at the head of one queue at most, so no two tasks wait for each other.
pub struct Conflicts<'a> {
    queues: &'a Queues,
    refusals: HashMap<String, u32>,
    place: Option<(String, OwnedMutexGuard<()>)>,
}

impl<'a> Conflicts<'a> {
    pub fn new(queues: &'a Queues) -> Self {
        Self { queues, refusals: HashMap::new(), place: None }
    }

    /// Lets the tasks that are already trying again at `path` go first.
    pub async fn give_way(&mut self, path: &str) {
        let is_contested = self.queues.0.borrow().get(path).is_some_and(|it| it.strong_count() > 0);
        if is_contested {
            self.queue_for(path).await;
        }
    }

    /// Returns when it is this task's turn to plan again.
    pub async fn refused(&mut self, path: &str) -> Result<()> {
        let refusals = self.refusals.entry(path.to_owned()).or_default();
        *refusals += 1;
        ensure!(
            *refusals < MOST_TRIES,
            "{path} changed during each of {MOST_TRIES} tries to edit it, so it was left as it is; \
             stop what writes to it, and run again"
        );
        self.queue_for(path).await;
        Ok(())
    }

    pub fn leave_queue(&mut self) {
        self.place = None;
    }

    async fn queue_for(&mut self, path: &str) {
        if self.place.as_ref().is_some_and(|(held, _)| held == path) {
            return;
        }
        self.leave_queue();
        let known = self.queues.0.borrow().get(path).and_then(Weak::upgrade);
        let queue = known.unwrap_or_default();
        self.queues.0.borrow_mut().insert(path.to_owned(), Arc::downgrade(&queue));
        self.place = Some((path.to_owned(), queue.lock_owned().await));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn tries_are_counted_for_each_path_and_the_last_names_it() {
        let queues = Queues::default();
        let mut task = Conflicts::new(&queues);
        let mut refuse = |path| task.refused(path).now_or_never().unwrap();
        assert!((1..MOST_TRIES).all(|_| refuse("/a").is_ok() && refuse("/b").is_ok()));
        assert!(refuse("/a").unwrap_err().to_string().starts_with("/a changed during each of 100"));
    }

    #[test]
    fn others_wait_only_while_a_task_tries_that_path_again() {
        let queues = Queues::default();
        let (mut first, mut second) = (Conflicts::new(&queues), Conflicts::new(&queues));
        assert!(first.give_way("/a").now_or_never().is_some());
        assert!(second.give_way("/a").now_or_never().is_some());
        first.refused("/a").now_or_never().unwrap().unwrap();
        assert!(second.give_way("/a").now_or_never().is_none());
        assert!(second.give_way("/b").now_or_never().is_some());
        first.leave_queue();
        assert!(second.give_way("/a").now_or_never().is_some());
    }
}
