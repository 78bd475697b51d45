//! One play on one batch of hosts, and where each of those hosts stands.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::try_join_all;
use tokio::sync::Semaphore;

use super::handlers::Handlers;
use super::read_ahead::{Pace, Upcoming};
use crate::engine::task::turn::setting;
use crate::engine::{Host, Result, Run};
use crate::input::config::{Gathering, Strategy};
use crate::map;
use crate::playbook::{Play, RoleIdentity, Step, Task};
use crate::template::Templar;
use crate::vars::{Layer, Level, Roster};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Active,
    /// Runs nothing more but the `rescue` and `always` of the blocks that it is in.
    Failing,
    Unreachable,
    /// Has left the play without failing.
    Ended,
    /// Is passing over the rest of a role.
    LeavingRole,
}

#[derive(Clone, Copy, Default)]
pub struct Ending {
    pub ends_play: bool,
    pub ends_run: bool,
}

pub struct Batch {
    pub run: Rc<Run>,
    pub hosts: Vec<Host>,
    /// Whether all hosts finish a task before any starts the next.
    pub in_lockstep: bool,
    pub max_fail_percentage: Option<f64>,
    pub handlers: Handlers,
    pub pace: Pace,
    pub ending: Cell<Ending>,
    /// Each host with the identity of a role that it has run.
    pub finished_roles: RefCell<HashSet<(Host, RoleIdentity)>>,
    /// How many tasks each host has not skipped.
    pub tasks_done: RefCell<HashMap<Host, usize>>,
    pub throttles: RefCell<HashMap<*const Task, Rc<Semaphore>>>,
    /// Hosts whose handlers were flushed from a block that has a `rescue`.
    pub rescuable_flushes: RefCell<HashSet<Host>>,
    /// The task that was last said to start.
    pub announced: Cell<Option<*const Task>>,
    pub roster: Arc<Roster>,
    /// Holds `ansible_play_name`.
    pub magic: Layer,
    standings: RefCell<HashMap<Host, Standing>>,
}

impl Batch {
    pub async fn run(
        run: &Rc<Run>,
        play: &Play,
        name: &str,
        roster: &Arc<Roster>,
        hosts: &[Host],
    ) -> Result<Ending> {
        let templar = run.parser.templar(&play.context, None, &[])?;
        let hosts: Vec<_> = hosts.iter().filter(|host| !run.has_dropped(host)).cloned().collect();
        let strategy =
            setting(&play.context, &templar, "strategy")?.unwrap_or(run.site.config.strategy);
        let (pace, ending, finished_roles, tasks_done, throttles) = Default::default();
        roster.begin_batch(&hosts);
        let batch = Rc::new(Self {
            run: Rc::clone(run),
            in_lockstep: strategy == Strategy::Linear,
            max_fail_percentage: setting(&play.context, &templar, "max_fail_percentage")?,
            handlers: Handlers::new(&play.handlers),
            roster: Arc::clone(roster),
            standings: RefCell::new(
                hosts.iter().map(|host| (Arc::clone(host), Standing::Active)).collect(),
            ),
            hosts,
            pace,
            ending,
            finished_roles,
            tasks_done,
            throttles,
            rescuable_flushes: RefCell::default(),
            announced: Cell::default(),
            magic: (Level::Magic, Arc::new(map! { "ansible_play_name" => name })),
        });

        let groups: Vec<_> =
            batch.hosts.chunks(if batch.in_lockstep { usize::MAX } else { 1 }).collect();
        try_join_all(groups.iter().map(|hosts| batch.sections(play, &templar, hosts))).await?;

        run.failed.borrow_mut().extend(batch.with_standing(&batch.hosts, Standing::Failing));
        batch.hosts.iter().for_each(|host| roster.mark(host, !run.has_dropped(host)));
        let mut ending = batch.ending.get();
        ending.ends_run |=
            !batch.hosts.is_empty() && batch.hosts.iter().all(|host| run.has_dropped(host));
        Ok(ending)
    }

    async fn sections(
        self: &Rc<Self>,
        play: &Play,
        templar: &Templar,
        hosts: &[Host],
    ) -> Result<()> {
        let config = &self.run.site.config;
        let forces_handlers = setting(&play.context, templar, "force_handlers")?
            .unwrap_or(self.run.options.force_handlers || config.force_handlers);
        self.gather_facts(play, templar, hosts).await?;
        for section in &play.sections {
            self.steps(section, hosts, &Upcoming::NOTHING).await?;
            match forces_handlers {
                true => self.even_if_failing(hosts, self.flush_handlers(hosts)).await?,
                false => self.flush_handlers(hosts).await?,
            }
        }
        Ok(())
    }

    async fn gather_facts(
        self: &Rc<Self>,
        play: &Play,
        templar: &Templar,
        hosts: &[Host],
    ) -> Result<()> {
        let gathering = self.run.site.config.gathering;
        if !setting(&play.context, templar, "gather_facts")?
            .unwrap_or(gathering != Gathering::Explicit)
        {
            return Ok(());
        }
        let store = &self.run.site.store;
        let is_due = |host: &&Host| gathering != Gathering::Smart || !store.has_gathered(host);
        let hosts: Vec<_> = hosts.iter().filter(is_due).cloned().collect();
        let given = ["gather_subset", "gather_timeout", "fact_path"].into_iter();
        let arguments =
            given.filter_map(|name| Some((name.into(), play.keyword(name)?.clone()))).collect();
        let tags = play.keyword("tags").is_none().then_some("always");
        let keywords = map! { "name" => "Gathering Facts", "tags" => tags };
        let task =
            Task::implied(&self.run.site.catalogue, &play.context, "setup", keywords, arguments)?;
        // Facts are gathered even when the run starts at a later task.
        let start_at = self.run.start_at.take();
        let gathered = self.steps(&[Step::Task(task)], &hosts, &Upcoming::NOTHING).await;
        if start_at.is_some() {
            self.run.start_at.replace(start_at);
        }
        hosts.iter().for_each(|host| store.mark_gathered(host));
        gathered
    }

    pub fn standing(&self, host: &str) -> Option<Standing> {
        self.standings.borrow().get(host).copied()
    }

    pub fn with_standing(&self, hosts: &[Host], standing: Standing) -> Vec<Host> {
        hosts.iter().filter(|host| self.standing(host) == Some(standing)).cloned().collect()
    }

    /// Moves those of `hosts` that stand at `from`, and returns them.
    pub fn shift(&self, hosts: &[Host], from: Standing, to: Standing) -> Vec<Host> {
        let moved = self.with_standing(hosts, from);
        for host in &moved {
            self.standings.borrow_mut().insert(Arc::clone(host), to);
            self.roster.mark(host, matches!(to, Standing::Active | Standing::LeavingRole));
        }
        moved
    }

    /// Lets failing hosts take part in `work`, after which they are failing again.
    pub async fn even_if_failing(
        &self,
        hosts: &[Host],
        work: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let failing = self.shift(hosts, Standing::Failing, Standing::Active);
        work.await?;
        self.shift(&failing, Standing::Active, Standing::Failing);
        Ok(())
    }
}
