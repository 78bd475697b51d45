//! `distgl top`.

use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::readings::table;
use crate::jobs::readings::top::{self, Entry};
use crate::jobs::runs::history::History;
use crate::nodes::{Refusal, Result};
use crate::report;

const PAUSE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Top {
    /// Show only this run [default: all running jobs, and the nodes that run none]
    run: Option<u32>,
    /// Print the latest readings once, as JSON
    #[arg(long)]
    json: bool,
}

impl Top {
    pub async fn run(&self, history: &History) -> Result<Exit> {
        let mut top = top::Top::new(history, self.run);
        if report::is_terminal() && !self.json {
            return show_live(&mut top, history).await;
        }
        let entries = top.first_look().await?;
        if self.json {
            report::print(&format!(
                "{:#}",
                json!(Vec::from_iter(entries.iter().map(Entry::to_json)))
            ));
        } else {
            report::print(&table::plain(&entries).join("\n"));
        }
        Ok(Exit::SUCCESS)
    }
}

/// Goes on until Ctrl-C, or until the one run that is shown has ended.
async fn show_live(top: &mut top::Top<'_>, history: &History) -> Result<Exit> {
    let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
    let screen = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::Abandon);
    let screen = report::bars().add(screen);
    loop {
        let (height, width) = console::Term::stdout().size();
        let lines = table::fitted(&top.look().await?, (height.into(), width.into()));
        if top.is_over() {
            report::print("the run has ended");
            return Ok(Exit::SUCCESS);
        }
        if !history.nodes.iter().any(|node| node.executor.is_alive()) {
            let causes = vec![Diagnostic::new("the connections to all nodes were lost")];
            return Err(Refusal { causes, code: Exit::UNREACHABLE });
        }
        screen.set_message(lines.join("\n"));
        tokio::time::sleep(PAUSE).await;
    }
}
