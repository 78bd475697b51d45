//! `distgl stacks`.

use clap::Args;

use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::runs::history::History;
use crate::jobs::runs::record::Record;
use crate::jobs::runs::stacks;
use crate::jobs::runs::state::State;
use crate::nodes::Result;
use crate::report;

#[derive(Args)]
pub struct Stacks {
    /// The run's number [default: your latest that is running]
    run: Option<u32>,
}

impl Stacks {
    pub async fn run(&self, history: &History) -> Result<Exit> {
        let first = &history.nodes[0];
        let running = history.nodes.iter().flat_map(|node| &node.survey.jobs);
        let mut latest = running.filter(|job| job.is_own).map(|job| job.number).max();
        if self.run.or(latest).is_none() {
            // A scheduler may have put it on nodes that the inventory does not list.
            let is_wanted =
                |it: &Record| it.state == State::Running && it.run.user == first.survey.user;
            latest = history.records().await?.into_iter().rfind(is_wanted).map(|it| it.run.number);
        }
        let Record { run, state, .. } = history.record(self.run.or(latest)).await?;
        let number = run.number;
        let obstacle = if state != State::Running {
            Some(Diagnostic::new(format!(
                "run {number} is not running: its state is `{}`",
                state.word()
            )))
        } else if run.user != first.survey.user {
            let problem = Diagnostic::new(format!("run {number} belongs to {}", run.user));
            Some(problem.hint(format!("log in as {} to see its stacks", run.user)))
        } else if run.policy.is_none() {
            Some(Diagnostic::new(format!(
                "run {number} was started by 0.1.0, which offers no stacks"
            )))
        } else {
            None
        };
        if let Some(obstacle) = obstacle {
            return Err(obstacle.into());
        }
        let (found, refusals) = stacks::collect(&history.nodes, &run).await;
        refusals.iter().flat_map(|refusal| &refusal.causes).for_each(Diagnostic::warn);
        if found.is_empty() {
            let problem = format!("no process of run {number} runs on the nodes that answered");
            let hint = "`distgl logs` shows the stacks that `launch --stall` reported";
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
        report::print(&stacks::fold(&run, &found));
        let is_whole = history.is_complete && refusals.is_empty();
        Ok(if is_whole { Exit::SUCCESS } else { Exit::UNREACHABLE })
    }
}
