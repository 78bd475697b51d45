//! A `launch` that stays with its job: it shows the output, and turns Ctrl-C into a stop.

use tokio::signal::unix::Signal;

use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::runs::record::Run;
use crate::jobs::runs::{Stop, stopping, view, watch};
use crate::nodes::{Node, Result};
use crate::report;

/// Returns the job's exit code. The first Ctrl-C stops it, the second kills it, and the third leaves.
pub async fn attend(nodes: &[Node], run: &Run, interrupts: &mut Signal) -> Result<Exit> {
    let (number, grace) = (run.number, run.policy.unwrap_or_default().stop_grace);
    let stop = Stop { code: Exit::INTERRUPTED, reason: "interrupted by Ctrl-C".into() };
    let steps = [
        (
            false,
            format!("stopping run {number}, which has {grace} s to save; Ctrl-C again kills it"),
        ),
        (true, format!("killing run {number}; Ctrl-C again leaves without waiting")),
    ];
    let interruption = async {
        interrupts.recv().await;
        for (at_once, words) in steps {
            report::eprint(&words);
            let unheard = async {
                let answers = stopping::stop_each(nodes, number, &run.id, &stop, at_once).await;
                if answers.iter().any(Result::is_ok) {
                    // That node tells the others, and `follow` reports the outcome.
                    std::future::pending::<()>().await;
                }
            };
            tokio::select! {
                () = unheard => break,
                _ = interrupts.recv() => {}
            }
        }
        Diagnostic::new(format!("run {number} may go on"))
            .hint(format!("`distgl jobs` tells, and `distgl stop {number}` ends it"))
            .warn();
    };
    let all = Vec::from_iter(0..run.processes.len());
    tokio::select! {
        record = watch::follow(nodes, run, &all) => Ok(view::print_ending(&record?)),
        () = interruption => Ok(Exit::INTERRUPTED),
    }
}
