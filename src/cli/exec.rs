//! `distgl exec`: one command on every host, with equal outputs folded.

use std::time::Duration;

use clap::Args;
use indexmap::IndexMap;
use indicatif::{HumanBytes, ProgressBar};

use super::nodes::{VenvOption, access, assign_users};
use super::options::{HostOptions, pool};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::sync::join_all;
use crate::engine::Access;
use crate::jobs::spec::UserCommand;
use crate::nodes::activation::{Activate, VenvName};
use crate::remote::{Command, Output, Pool, RemoteError};
use crate::report;

#[derive(Args)]
pub struct Exec {
    /// The command. A single argument with spaces is run by bash
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    venv: VenvOption,
    #[command(flatten)]
    hosts: HostOptions,
}

/// What a host has printed so far, and how its command ended.
#[derive(Default)]
struct Attempt {
    output: Output,
    ending: Option<Result<i32, RemoteError>>,
}

impl Exec {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let site = self.hosts.load_cluster()?;
        let hosts = site.hosts("all")?;
        let none = Diagnostic::new("the inventory has no host").hint("name one with -i");
        anyhow::ensure!(!hosts.is_empty(), none);
        assign_users(&site, &hosts)?;
        let ways = hosts.iter().map(|host| access(&site, host, &self.hosts));
        let ways = ways.collect::<anyhow::Result<Vec<_>>>()?;

        let (pool, command) = (pool(false)?, Command::new(UserCommand::new(&self.command).argv()));
        let mut attempts: Vec<_> = hosts.iter().map(|_| Attempt::default()).collect();
        let bar = report::bars().add(ProgressBar::new(hosts.len() as u64));
        bar.enable_steady_tick(Duration::from_secs(1));
        let running = join_all(attempts.iter_mut().zip(&ways).map(async |(attempt, way)| {
            let venv = self.venv.venv.as_ref();
            attempt.ending =
                Some(run_on(&pool, way, venv, command.clone(), &mut attempt.output).await);
            bar.inc(1);
        }));
        tokio::select! {
            biased;
            () = super::interrupted() => {}
            _ = running => {}
        }
        bar.finish_and_clear();

        let mut folded: IndexMap<_, Vec<String>> = IndexMap::new();
        for (host, attempt) in hosts.iter().zip(&attempts) {
            let Output { stdout, stderr, dropped, .. } = &attempt.output;
            let key = (attempt.verdict(), stdout, stderr, *dropped);
            folded.entry(key).or_default().push(host.to_string());
        }
        for (((_, verdict), stdout, stderr, dropped), names) in &folded {
            report::print(&format!("== {}: {verdict}", names.join(", ")));
            if *dropped > 0 {
                report::print(&format!("[the first {} are left out]", HumanBytes(*dropped as u64)));
            }
            show(stdout, report::print);
            show(stderr, report::eprint);
        }
        Ok(folded.keys().map(|((code, _), ..)| *code).fold(Exit::SUCCESS, Exit::max))
    }
}

async fn run_on(
    pool: &Pool,
    way: &Access,
    venv: Option<&VenvName>,
    mut command: Command,
    output: &mut Output,
) -> Result<i32, RemoteError> {
    let executor = pool.connection(&way.target).executor(&way.runner).await?;
    if let Some(VenvName { path, .. }) = venv {
        let missing = || RemoteError::failed(format!("the venv {path} has no bin/python"));
        command = executor.ask(Activate { path }).await?.ok_or_else(missing)?.apply(command);
    }
    *output = executor.run(&command, |stream, data| output.append(stream, data)).await?;
    Ok(output.code)
}

impl Attempt {
    /// distgl's exit code, and the words for it.
    fn verdict(&self) -> (Exit, String) {
        match &self.ending {
            Some(Ok(0)) => (Exit::SUCCESS, "ok".to_owned()),
            Some(Ok(code @ 1..)) => (Exit::FAILED, format!("exit code {code}")),
            Some(Ok(code)) => (Exit::FAILED, format!("ended by signal {}", code.unsigned_abs())),
            Some(Err(RemoteError::Unreachable(why))) => {
                (Exit::UNREACHABLE, format!("unreachable: {why}"))
            }
            Some(Err(error)) => (Exit::FAILED, format!("failed: {error}")),
            None => (Exit::INTERRUPTED, "interrupted".to_owned()),
        }
    }
}

fn show(bytes: &[u8], print: fn(&str)) {
    if !bytes.is_empty() {
        let text = String::from_utf8_lossy(bytes);
        print(&text.lines().collect::<Vec<_>>().join("\n"));
    }
}
