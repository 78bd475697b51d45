//! Carries out a module or an action plugin that is not distgl's own. It makes no plan, so check
//! mode and the diff are its own business, as under Ansible.

mod pythons;
mod result;

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

pub use self::result::of_result;
use super::background::{Detachment, Lifetime};
use super::changes::Attempt;
use super::courier::Courier;
use super::turn::Turn;
use crate::base::effects::Effect;
use crate::base::value::{Map, Value};
use crate::engine::{Outcome, Result};
use crate::modules::{Attributes, Change, Content, Probe, Write};
use crate::plugins::{self, Errand, Foreign, ForeignTask, Form, TaskHost};
use crate::remote::{KEPT_OUTPUT, Output, Target};

/// The host as one foreign task reaches it.
struct Link<'a> {
    turn: &'a Turn,
    foreign: &'a Foreign,
    probe: &'a Probe,
    detached: Option<&'a Detachment>,
}

impl Turn {
    pub(super) async fn run_foreign(&self, foreign: &'static Foreign) -> Result<Outcome> {
        let (arguments, probe) = (self.arguments(&[])?, self.probe()?);
        let Some(limit) = self.async_limit()? else {
            return Ok(self.foreign_outcome(foreign, arguments, &probe, None).await);
        };
        let lifetime = match foreign.form {
            Form::Action => Lifetime::NeedsController,
            Form::Module | Form::Standalone(_) => Lifetime::ForeignModule,
        };
        let work = move |turn: Turn, probe: Probe, detached: Rc<Detachment>| {
            let working = async move {
                turn.foreign_outcome(foreign, arguments, &probe, Some(&detached)).await
            };
            Box::pin(working) as _
        };
        self.run_async(lifetime, probe, limit, Box::new(work)).await
    }

    async fn foreign_outcome(
        &self,
        foreign: &Foreign,
        arguments: Value,
        probe: &Probe,
        detached: Option<&Detachment>,
    ) -> Outcome {
        let _effect = Effect::begin();
        let link = Link { turn: self, foreign, probe, detached };
        let mut outcome = match link.result(arguments).await {
            Ok(mut result) => {
                let variables = result.shift_remove("_ansible_set_variables").unwrap_or_default();
                if let Some(variables) = variables.as_map().filter(|it| !it.is_empty()) {
                    self.remember(crate::vars::Level::SetFact, variables);
                }
                of_result(result, self.wants_diffs().unwrap_or(false))
            }
            Err(error) => Outcome::of_error(&error),
        };
        self.show_warnings(&outcome);
        outcome.through_ansible = foreign.needs_worker();
        outcome
    }
}

impl Link<'_> {
    async fn result(&self, arguments: Value) -> anyhow::Result<Map> {
        let (turn, surroundings) = (self.turn, &self.probe.task);
        let (run, runner) = (&turn.batch.run, &surroundings.runner);
        let reached = surroundings.delegate.as_ref().unwrap_or(&turn.host);
        let task = ForeignTask {
            foreign: self.foreign,
            arguments,
            templar: &turn.templar,
            check_mode: surroundings.check_mode,
            diff: turn.wants_diffs()?,
            no_log: turn.hides_output(),
            verbosity: run.options.verbosity,
            delegate: surroundings.delegate.clone(),
            become_user: runner.escalation.as_ref().map(|sudo| sudo.user.clone()),
            uses_ansibles_python: matches!(surroundings.connection.target(), Target::Local)
                && turn.wants_ansibles_python(reached)?,
            is_detached: self.detached.is_some(),
        };
        match &self.foreign.form {
            Form::Standalone(file) => plugins::run_standalone(file, &task, self).await,
            Form::Module | Form::Action => run.site.catalogue.bridge.run(&task, self).await,
        }
    }
}

impl TaskHost for Link<'_> {
    fn python(&self) -> LocalBoxFuture<'_, anyhow::Result<String>> {
        Box::pin(async {
            let (executor, task) = (self.probe.executor().await?, &self.probe.task);
            let identity = executor.identity();
            if self.foreign.needs_worker() {
                let host = task.delegate.as_ref().unwrap_or(&task.host_name);
                let bridge = &self.turn.batch.run.site.catalogue.bridge;
                bridge.check_python(host, identity.python_version)?;
            }
            Ok(task.runner.interpreter.clone().unwrap_or_else(|| identity.python.clone()))
        })
    }

    fn carry_out(&self, errand: Errand) -> LocalBoxFuture<'_, anyhow::Result<Output>> {
        let change = match errand {
            Errand::Run(command) => Change::Try(command),
            Errand::Fetch { from, to } => Change::Fetch { source: from, destination: to },
            Errand::Put { from, to } => Change::Write(Write {
                path: to,
                content: Content::ControllerFile(from),
                attributes: Attributes::default(),
                validate: None,
                backup: None,
                unsafe_writes: false,
            }),
        };
        // A module comes on standard input. What an action does around it is not detached.
        let is_module = matches!(&change, Change::Try(command) if command.stdin.is_some());
        Box::pin(async move {
            let detached = self.detached.filter(|_| is_module);
            match self.turn.make(&change, None, &Courier::plain(self.probe), detached).await? {
                Attempt::Made(output) if output.dropped > 0 => {
                    anyhow::bail!("the module printed more than {} MiB", KEPT_OUTPUT >> 20)
                }
                Attempt::Made(output) => Ok(output),
                Attempt::Refused(_) => anyhow::bail!("the host refused the change"),
            }
        })
    }
}
