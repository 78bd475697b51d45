//! Plans coming tasks early and throws the plans away. That sends their questions together, and
//! leaves the answers in `Readings`, which decides whether they are still valid when needed.
//! Amid changes they never are, so only the next few tasks are planned, for guesses.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use tracing::Dispatch;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::batch::Batch;
use crate::base::effects;
use crate::engine::Host;
use crate::engine::task::looping::Items;
use crate::engine::task::turn::{Timing, Turn};
use crate::playbook::{Action, Step, Task, tasks_in};

const MOST_TASKS: usize = 48;
/// Where fresh readings keep dropping the early answers, planning further would be wasted.
const MOST_TASKS_ONCE_OVERTAKEN: usize = 8;
const MOST_ITEMS: usize = 32;
/// Enough for a plan that asks three times in a row to be ready before its turn.
const MOST_GUESSED: usize = 4;
/// Over all hosts, which bounds the memory that early plans take.
const MOST_PLANS: usize = 640;

/// One for all early plans, since each new one costs a walk through all that exist.
static SILENCE: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(NoSubscriber::default()));

/// The steps after the present one, at each level of nesting.
pub struct Upcoming<'a> {
    steps: &'a [Step],
    outer: Option<&'a Upcoming<'a>>,
}

impl<'a> Upcoming<'a> {
    pub const NOTHING: Upcoming<'static> = Upcoming { steps: &[], outer: None };

    pub fn after(&'a self, steps: &'a [Step]) -> Self {
        Self { steps, outer: Some(self) }
    }

    fn tasks(&self) -> impl Iterator<Item = &Arc<Task>> {
        std::iter::successors(Some(self), |level| level.outer)
            .flat_map(|level| tasks_in(level.steps))
    }
}

/// How far ahead it pays to read: far while nothing changes, and not at all while much does.
#[derive(Default)]
pub struct Pace {
    /// `None` until a module has run, since no host is logged in before that.
    reach: Cell<Option<usize>>,
    period: Cell<Option<u64>>,
    planned: RefCell<HashSet<*const Task>>,
    /// The coming tasks that have been planned early, however long ago.
    guessed: RefCell<HashSet<*const Task>>,
}

impl Pace {
    pub fn adapt(&self, task: &Task, changed: bool) {
        if let Action::Module(_) = task.action {
            let grown =
                self.reach.get().map_or(MOST_TASKS, |reach| (2 * reach + 1).min(MOST_TASKS));
            self.reach.set(Some(if changed { 0 } else { grown }));
        }
    }
}

fn only_reads(task: &Task) -> bool {
    matches!(task.action, Action::Module(entry) if !entry.acts)
}

fn is_guarded(task: &Task) -> bool {
    ["creates", "removes"].iter().any(|guard| task.arguments.written.contains_key(*guard))
}

fn can_be_planned_early(task: &Task) -> bool {
    only_reads(task) || (matches!(task.action.name(), "command" | "shell") && is_guarded(task))
}

/// A turn that passed its own early plan would read afresh, and so drop the answers of all the
/// others. Tokio starts its tasks in order.
async fn let_early_plans_begin() {
    let _ = tokio::task::spawn_local(async {}).await;
}

impl Batch {
    /// Returns, for each host, the tasks that `read_ahead_on` must plan as its turn begins.
    pub async fn look_ahead(
        self: &Rc<Self>,
        current: &Arc<Task>,
        hosts: &[Host],
        upcoming: &Upcoming<'_>,
    ) -> Vec<Rc<[Arc<Task>]>> {
        if !self.in_lockstep {
            return vec![Rc::default(); hosts.len()];
        }
        let_early_plans_begin().await;
        let tasks: Rc<[_]> = self.tasks_to_read_ahead(current, hosts, upcoming).into();
        self.guess_ahead(current, hosts, upcoming);
        let at_once = self.run.forks.available_permits();
        let left_for = |(index, host)| {
            if index < at_once || tasks.is_empty() {
                return Rc::clone(&tasks);
            }
            // A host that waits for a fork need not wait with its questions.
            self.read_ahead_on(host, std::slice::from_ref(current));
            self.read_ahead_on(host, &tasks);
            Rc::default()
        };
        hosts.iter().enumerate().map(left_for).collect()
    }

    /// The plans begin once the caller yields. A turn that read later than they do would drop their answers.
    pub fn read_ahead_on(self: &Rc<Self>, host: &Host, tasks: &[Arc<Task>]) {
        if tasks.is_empty() {
            return;
        }
        let _quiet = tracing::dispatcher::set_default(&SILENCE);
        for turn in tasks.iter().flat_map(|task| Turn::new(self, task, host)) {
            turn.early(Timing::ReadingAhead).plan_first_items(self.items_ahead());
        }
    }

    fn guess_ahead(self: &Rc<Self>, current: &Arc<Task>, hosts: &[Host], upcoming: &Upcoming<'_>) {
        let pace = &self.pace;
        pace.guessed.borrow_mut().remove(&Arc::as_ptr(current));
        if pace.reach.get().is_none_or(|reach| reach >= MOST_GUESSED) {
            return;
        }
        let _quiet = tracing::dispatcher::set_default(&SILENCE);
        let tasks: Vec<_> = (upcoming.tasks().take(MOST_GUESSED.min(MOST_PLANS / hosts.len())))
            .filter(|task| can_be_planned_early(task))
            .filter(|task| pace.guessed.borrow_mut().insert(Arc::as_ptr(task)))
            .filter(|task| self.has_wanted_tags(task).unwrap_or(false))
            .collect();
        let turns =
            hosts.iter().flat_map(|host| tasks.iter().map(|task| Turn::new(self, task, host)));
        turns
            .flatten()
            .for_each(|turn| turn.early(Timing::Guessing).plan_first_items(MOST_GUESSED));
    }

    fn tasks_to_read_ahead(
        self: &Rc<Self>,
        current: &Arc<Task>,
        hosts: &[Host],
        upcoming: &Upcoming<'_>,
    ) -> Vec<Arc<Task>> {
        let (pace, period) = (&self.pace, effects::quiet_period());
        if pace.period.replace(period) != period {
            pace.planned.borrow_mut().clear();
        }
        let is_planned = pace.planned.borrow().contains(&Arc::as_ptr(current));
        if is_planned && self.run.was_overtaken(current) {
            pace.planned.borrow_mut().clear();
            pace.reach.update(|reach| reach.min(Some(MOST_TASKS_ONCE_OVERTAKEN)));
        }
        if period.is_none()
            || !only_reads(current)
            || pace.planned.borrow().contains(&Arc::as_ptr(current))
        {
            return Vec::new();
        }
        let reach = pace.reach.get().unwrap_or(0).min(MOST_PLANS / hosts.len());
        let _quiet = tracing::dispatcher::set_default(&SILENCE);
        let tasks: Vec<_> = (upcoming.tasks().take(reach))
            .filter(|task| self.has_wanted_tags(task).unwrap_or(false))
            .take_while(|task| !self.will_surely_act(task, &hosts[0]))
            .filter(|task| can_be_planned_early(task))
            .filter(|task| pace.planned.borrow_mut().insert(Arc::as_ptr(task)))
            .cloned()
            .collect();
        pace.guessed.borrow_mut().extend(tasks.iter().map(Arc::as_ptr));
        tasks
    }

    /// Whether the task would outdate every answer about the tasks after it.
    fn will_surely_act(self: &Rc<Self>, task: &Arc<Task>, host: &Host) -> bool {
        let is_due = || {
            Turn::new(self, task, host)
                .is_ok_and(|turn| matches!(turn.early(Timing::ReadingAhead).skipped(), Ok(None)))
        };
        let acts = matches!(task.action, Action::Module(entry) if entry.acts) && !is_guarded(task);
        (acts || matches!(task.action, Action::Foreign(_))) && is_due()
    }

    fn items_ahead(&self) -> usize {
        (MOST_PLANS / self.hosts.len()).clamp(2, MOST_ITEMS)
    }
}

impl Turn {
    /// Called before each item of a loop.
    pub async fn read_items_ahead(&self, items: &Items, index: usize) {
        if index > 0 && only_reads(&self.task) {
            let_early_plans_begin().await;
        }
        let (pace, stride) = (&self.batch.pace, self.batch.items_ahead());
        let is_planned = index == 0 && pace.planned.borrow().contains(&Arc::as_ptr(&self.task));
        if index.is_multiple_of(stride)
            && !is_planned
            && only_reads(&self.task)
            && pace.reach.get() != Some(0)
        {
            self.clone().early(Timing::ReadingAhead).plan_items(items, index + 1..index + stride);
        }
    }

    /// Called instead if the item before has changed something.
    pub fn guess_item_ahead(&self, items: &Items, index: usize) {
        if can_be_planned_early(&self.task) {
            let next = index + MOST_GUESSED - 1;
            self.clone().early(Timing::Guessing).plan_items(items, next..next + 1);
        }
    }

    fn plan_first_items(self, count: usize) {
        match self.task.looping.as_ref().map(|looping| self.items(looping)) {
            Some(Ok(items)) => self.plan_items(&items, 0..count),
            Some(Err(_)) => {}
            None => self.plan_early(),
        }
    }

    fn plan_items(&self, items: &Items, range: Range<usize>) {
        let turns = range
            .take_while(|index| *index < items.len())
            .filter_map(|index| self.for_item(index, items.variables(index)).ok());
        turns.for_each(Turn::plan_early);
    }

    /// Any error is dropped: the task meets it again in its turn.
    fn plan_early(self) {
        let planning = async move {
            let (Action::Module(entry), Ok(None)) = (self.task.action, self.skipped()) else {
                return None;
            };
            let module = entry.with_arguments(&self.arguments(&[]).ok()?).ok()?;
            let probe = self.probe().ok()?;
            module.plan(&probe).await.map(drop).ok()
        };
        tokio::task::spawn_local(planning.with_subscriber(SILENCE.clone()));
    }
}
