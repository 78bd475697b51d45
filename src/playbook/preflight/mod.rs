//! Looks at all that a run can reach, before any host is touched.
//!
//! What is missing or wrong is an error if a host is sure to reach it. The rest goes into one
//! warning, and fails only a host that gets there.

mod findings;
mod includes;
mod needs;
mod platform;
mod task;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use self::findings::Findings;
pub use self::needs::{AnsibleNeed, Likelihood};
use super::{Control, MetaAction, Parser, Play, Result, Step, TagFilter, Task};
use crate::base::diagnostic::quietly;
use crate::base::value::{Value, from_value};
use crate::template::{Review, Templar};

/// What the flags say about which tasks will run.
#[derive(Default)]
pub struct Intent {
    pub tags: TagFilter,
    /// The pattern of `-l`.
    pub limit: Option<String>,
    /// With `--step` or `--start-at-task`, any task may be passed over.
    pub may_pass_over: bool,
    /// Otherwise the playbook is only checked, and with no inventory every play counts as having hosts.
    pub will_run: bool,
    /// Makes the warning an error.
    pub is_strict: bool,
}

struct Preflight<'a> {
    parser: &'a Parser,
    intent: &'a Intent,
    review: Review,
    findings: Findings,
    /// The present play's first host, whose variables stand for those of all.
    host: Option<Arc<str>>,
    /// Whether a `meta` task may have ended the play or the role.
    may_have_ended: (bool, bool),
    /// After a role that could not be read, whose plugins serve all that follows.
    may_have_more_plugins: bool,
    /// Each included file or role, with how surely it was reached.
    followed: HashSet<(PathBuf, [bool; 2])>,
    /// For each play so far.
    needs: Vec<AnsibleNeed>,
    /// After a task that may have chosen another Python for a host.
    may_change_python: bool,
}

impl Parser {
    /// Returns what each play needs of Ansible.
    pub fn preflight(&self, plays: &[&Play], intent: &Intent) -> Result<Vec<AnsibleNeed>> {
        let mut preflight = Preflight {
            parser: self,
            intent,
            review: Review::default(),
            findings: Findings::default(),
            host: None,
            may_have_ended: (false, false),
            may_have_more_plugins: false,
            followed: HashSet::new(),
            needs: Vec::new(),
            may_change_python: false,
        };
        let inventory = self.store.inventory();
        let mut seen = HashSet::new();
        let layers = inventory.hosts().iter().flat_map(|host| inventory.layers(host));
        for layer in layers.filter(|layer| seen.insert(Arc::as_ptr(layer))) {
            preflight.review.add_variables(&layer);
        }
        // An included role's plugins must not serve the run before a host includes it.
        self.catalogue
            .bridge
            .tentatively(&mut || plays.iter().try_for_each(|it| preflight.play(it)))?;
        preflight.findings.conclude(intent.is_strict)?;
        Ok(preflight.needs)
    }
}

impl Preflight<'_> {
    fn play(&mut self, play: &Play) -> Result<()> {
        let templar = self.parser.templar(&play.context, None, &[])?.without_effects();
        self.host = quietly(|| self.first_host(play, &templar));
        self.may_have_ended = (false, false);
        self.needs.push(AnsibleNeed::default());
        let assumes_hosts =
            !self.intent.will_run && self.parser.store.inventory().hosts().is_empty();
        let is_sure = !self.intent.may_pass_over && (self.host.is_some() || assumes_hosts);
        play.sections.iter().try_for_each(|section| self.steps(section, is_sure))?;
        play.handlers.iter().try_for_each(|handler| self.task(handler, false))
    }

    fn first_host(&self, play: &Play, templar: &Templar) -> Option<Arc<str>> {
        let patterns = templar.render(&play.hosts).ok()?;
        let patterns: Vec<_> = patterns.one_or_many().iter().map(Value::to_string).collect();
        let inventory = self.parser.store.inventory();
        let allowed = self.intent.limit.as_ref().and_then(|limit| inventory.select(limit).ok());
        let allowed = allowed.map(HashSet::<_>::from_iter);
        let mut hosts = inventory.select(&patterns.join(",")).ok()?.into_iter();
        hosts.find(|host| allowed.as_ref().is_none_or(|allowed| allowed.contains(host)))
    }

    fn steps(&mut self, steps: &[Step], is_sure: bool) -> Result<()> {
        steps.iter().try_for_each(|step| match step {
            Step::Task(task) => self.task(task, is_sure),
            Step::Block(block) => {
                self.steps(&block.body, is_sure)?;
                self.steps(&block.rescue, false)?;
                self.steps(&block.always, is_sure)
            }
            Step::Role(_, steps) => {
                let outer = self.may_have_ended.1;
                self.steps(steps, is_sure)?;
                self.may_have_ended.1 = outer;
                Ok(())
            }
        })
    }

    fn task(&mut self, task: &Task, is_sure: bool) -> Result<()> {
        let context = &task.context;
        let templar = self.parser.templar(context, None, &[])?.without_effects();
        let conditions = context.entries("when");
        if conditions.iter().any(|condition| platform::rules_out(self.parser, context, condition)) {
            return Ok(());
        }
        let tags = quietly(|| context.tags(|| Ok(templar.clone())));
        let is_selected = tags.is_ok_and(|tags| self.intent.tags.admits(&tags));
        let is_seen = is_sure && is_selected && self.may_have_ended == (false, false);
        let reach = Reach::of(task, is_seen, &conditions);
        self.check(task, &templar, reach)?;
        if is_selected || context.in_handlers {
            self.note_needs(task, reach);
        }
        if task.action.is(Control::Meta) {
            let action = task.arguments.written.get("action");
            match action.and_then(|action| from_value(action, "meta").ok()) {
                Some(MetaAction::EndRole) => self.may_have_ended.1 = true,
                Some(MetaAction::EndHost | MetaAction::EndBatch | MetaAction::EndPlay) | None => {
                    self.may_have_ended.0 = true
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

/// How surely a host comes to the parts of one task.
#[derive(Clone, Copy)]
struct Reach {
    /// Its first condition is evaluated.
    condition: bool,
    /// Its loop is evaluated.
    items: bool,
    /// It is carried out.
    action: bool,
    /// If it fails, the play goes on: it has `ignore_errors`, or a `rescue`.
    is_caught: bool,
}

impl Reach {
    fn of(task: &Task, is_seen: bool, conditions: &[&Value]) -> Self {
        let has_items = task.looping.as_ref().is_none_or(|looping| {
            let is_plain = |item: &Value| item.as_list().is_none() && !item.has_template();
            let is_item = |item: &Value| looping.lookup.is_none() || is_plain(item);
            matches!(looping.lookup.as_deref(), None | Some("items" | "list"))
                && looping.items.as_list().is_some_and(|items| items.iter().any(is_item))
        });
        let always = conditions.iter().all(|condition| **condition == Value::from(true));
        let ignores = task.context.values("ignore_errors").next();
        Self {
            condition: is_seen && has_items,
            items: is_seen && always,
            action: is_seen && has_items && always,
            is_caught: task.context.rescuable
                || ignores.is_some_and(|it| it.to_flag() != Some(false)),
        }
    }
}
