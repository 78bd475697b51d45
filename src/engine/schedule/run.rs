//! A whole run: plays in order, each over its hosts in batches.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::batch::Batch;
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::value::{Value, from_value};
use crate::engine::task::background::Background;
use crate::engine::task::conflicts::Queues;
use crate::engine::task::turn::setting;
use crate::engine::{Counts, Event, Host, Observer, Recap, Result, Site, Stats};
use crate::map;
use crate::modules::Readings;
use crate::playbook::{Parser, Play, TagFilter, Task};
use crate::remote::{Connection, Pool};
use crate::template::Templar;
use crate::vars::{Level, Roster};

#[derive(Default)]
pub struct RunOptions {
    pub check: bool,
    pub diff: bool,
    pub verbosity: u8,
    pub tags: TagFilter,
    /// How many hosts work at once. By default, all.
    pub forks: Option<usize>,
    pub start_at_task: Option<String>,
    pub force_handlers: bool,
    /// Ask before each task.
    pub step: bool,
    pub show_custom_stats: bool,
}

pub struct Run {
    pub site: Rc<Site>,
    pub parser: Parser,
    pub options: RunOptions,
    pub observer: Rc<dyn Observer>,
    pub pool: Pool,
    pub forks: Semaphore,
    pub queues: Queues,
    pub background: Background,
    pub stats: RefCell<Stats>,
    /// Until this task is reached, all others are passed over.
    pub start_at: RefCell<Option<String>>,
    pub is_stepping: Cell<bool>,
    /// Hosts that take no part in later plays.
    pub failed: RefCell<HashSet<Host>>,
    pub unreachable: RefCell<HashSet<Host>>,
    readings: RefCell<HashMap<*const Connection, Rc<Readings>>>,
    recap: RefCell<Recap>,
    matched_a_host: Cell<bool>,
}

impl Run {
    pub fn new(
        site: Rc<Site>,
        pool: Pool,
        options: RunOptions,
        observer: Rc<dyn Observer>,
    ) -> Rc<Self> {
        let tags = &options.tags;
        site.store.add(Level::Magic, map! {
            "ansible_check_mode" => options.check,
            "ansible_diff_mode" => options.diff,
            "ansible_verbosity" => u32::from(options.verbosity),
            "ansible_forks" => options.forks.unwrap_or(site.inventory().hosts().len().max(5)),
            "ansible_run_tags" => if tags.only.is_empty() { vec!["all".to_owned()] } else { tags.only.clone() },
            "ansible_skip_tags" => tags.skip.clone(),
        });
        let (failed, unreachable, readings, recap, matched_a_host) = Default::default();
        Rc::new(Self {
            parser: site.parser(),
            queues: Queues::default(),
            forks: Semaphore::new(
                options.forks.unwrap_or(usize::MAX).clamp(1, Semaphore::MAX_PERMITS),
            ),
            start_at: options.start_at_task.clone().into(),
            is_stepping: options.step.into(),
            background: Background::default(),
            stats: RefCell::default(),
            site,
            options,
            observer,
            pool,
            failed,
            unreachable,
            readings,
            recap,
            matched_a_host,
        })
    }

    /// An error is one that stops the whole run. What fails on a host shows in `exit_code`.
    pub async fn plays(self: &Rc<Self>, plays: &[Play]) -> Result<()> {
        for play in plays {
            if !self.play(play).await? {
                break;
            }
        }
        self.background.wait_for_unfinished_changes().await;
        if let Some(name) = self.start_at.take() {
            return Err(Diagnostic::new(format!("--start-at-task: no task is named `{name}`")));
        }
        if !self.matched_a_host.get() {
            return Err(Diagnostic::new("no play matched any host, so nothing was done")
                .hint("check each play's `hosts` against the inventory, and -l"));
        }
        Ok(())
    }

    pub fn finish(&self, interrupted: bool) {
        self.pool.disconnect();
        self.emit(&Event::RunFinished { recap: &self.recap.borrow(), interrupted });
        if self.options.show_custom_stats && !self.stats.borrow().is_empty() {
            self.emit(&Event::CustomStats(&self.stats.borrow()));
        }
    }

    pub fn exit_code(&self) -> Exit {
        match (self.unreachable.borrow().is_empty(), self.failed.borrow().is_empty()) {
            (false, _) => Exit::UNREACHABLE,
            (_, false) => Exit::FAILED,
            _ => Exit::SUCCESS,
        }
    }

    /// Returns whether the run goes on.
    async fn play(self: &Rc<Self>, play: &Play) -> Result<bool> {
        self.ask_for_variables(play).await?;
        let templar = self.parser.templar(&play.context, None, &[])?;
        let (name, hosts) = self.site.play_hosts(play, &templar)?;
        if hosts.is_empty() {
            self.emit(&Event::PlayStarted { name: &name });
            self.emit(&Event::NoHostsMatched);
            return Ok(true);
        }
        self.matched_a_host.set(true);
        let sizes = play
            .keyword("serial")
            .map(|serial| templar.render(serial))
            .transpose()?
            .unwrap_or_default();
        let (mut sizes, mut size, mut waiting) =
            (sizes.one_or_many().iter(), hosts.len(), &hosts[..]);
        let roster = Arc::new(Roster::new(&hosts));
        hosts.iter().for_each(|host| roster.mark(host, !self.has_dropped(host)));
        while !waiting.is_empty() {
            size = sizes.next().map_or(Ok(size), |size| batch_size(size, hosts.len()))?;
            let batch;
            (batch, waiting) = waiting.split_at(size.min(waiting.len()));
            self.emit(&Event::PlayStarted { name: &name });
            let ending = Batch::run(self, play, &name, &roster, batch).await?;
            if ending.ends_run || ending.ends_play {
                return Ok(!ending.ends_run);
            }
        }
        Ok(true)
    }

    pub fn emit(&self, event: &Event<'_>) {
        self.observer.observe(event);
    }

    pub fn count(&self, host: &Host, update: impl FnOnce(&mut Counts)) {
        update(self.recap.borrow_mut().entry(Arc::clone(host)).or_default());
    }

    pub fn has_dropped(&self, host: &str) -> bool {
        self.failed.borrow().contains(host) || self.unreachable.borrow().contains(host)
    }

    /// Whether a fresh reading on any host has dropped what was read ahead for `task`.
    pub fn was_overtaken(&self, task: &Arc<Task>) -> bool {
        self.readings.borrow().values().any(|it| it.was_overtaken(Arc::as_ptr(task).addr()))
    }

    pub fn readings(&self, connection: &Arc<Connection>) -> Rc<Readings> {
        Rc::clone(self.readings.borrow_mut().entry(Arc::as_ptr(connection)).or_default())
    }
}

impl Site {
    /// A play's name, and its hosts in the order that it asks for.
    pub fn play_hosts(&self, play: &Play, templar: &Templar) -> Result<(String, Vec<Host>)> {
        let patterns: Vec<_> =
            templar.render(&play.hosts)?.one_or_many().iter().map(Value::to_string).collect();
        let pattern = patterns.join(",");
        let mut hosts = self.hosts(&pattern).map_err(|error| error.at(play.hosts.origin()))?;
        match setting::<String>(&play.context, templar, "order")?.as_deref() {
            Some("reverse_inventory") => hosts.reverse(),
            Some("sorted") => hosts.sort(),
            Some("reverse_sorted") => hosts.sort_by(|a, b| b.cmp(a)),
            Some("shuffle") => hosts.sort_by_cached_key(|_| getrandom::u64().unwrap_or(0)),
            _ => {}
        }
        let name = play
            .keyword("name")
            .map(|name| templar.render(name).unwrap_or_else(|_| name.clone()).to_string());
        Ok((name.unwrap_or(pattern), hosts))
    }
}

/// One entry of `serial`: a number of hosts or a percentage. Zero or less means all.
fn batch_size(entry: &Value, total: usize) -> Result<usize> {
    if let Some(percent) = entry.as_str().and_then(|text| text.strip_suffix('%')) {
        let percent: f64 = from_value(&Value::from(percent).placed_like(entry), "serial")?;
        return Ok(((percent / 100.0 * total as f64) as usize).max(1));
    }
    Ok(usize::try_from(from_value::<i64>(entry, "serial")?)
        .ok()
        .filter(|size| *size > 0)
        .unwrap_or(total))
}
