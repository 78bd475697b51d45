//! Arguments in, exit code out.

mod cluster;
mod dismantle;
mod doctor;
mod env;
mod exec;
mod init;
mod inventory;
mod jobs;
mod launch;
mod listing;
mod manual;
mod nodes;
mod options;
mod play;
mod ssh;
mod stacks;
mod status;
mod stop;
mod top;
mod transfer;
mod vars;
mod vault;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};

use crate::base::exit::Exit;
use crate::{remote, report};

/// Each level of nested includes and templates takes some, and there are limits on both.
const STACK_SIZE: usize = 256 << 20;

/// From bare Ubuntu machines to a running distributed graph-learning job
#[derive(Parser)]
#[command(name = "distgl", version, propagate_version = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show more: -v results, -vv where tasks are, -vvv logins and commands
    #[arg(short, long, action = ArgAction::Count, global = true)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Turn the inventory's machines into a cluster that trains
    Setup(cluster::Converge),
    /// Upgrade a cluster's packages, change its versions, or restore its mount
    Update(cluster::Converge),
    /// Reboot a cluster, and wait until its workspace is back
    Restart(cluster::Provision),
    /// Show what a cluster is, and where it differs from the inventory
    Status(status::Status),
    /// Retire workers, also ones that are dead
    Remove(dismantle::Remove),
    /// Undo setup, and keep the workspace and everyone's files
    Teardown(dismantle::Teardown),
    /// Download the wheels for nodes that have no internet
    Wheelhouse(cluster::Wheelhouse),
    /// Write out the playbooks behind setup, update and restart
    Eject(cluster::Eject),
    /// Give a project its own Python environment on all nodes
    #[command(subcommand)]
    Env(env::Env),
    /// Run Ansible playbooks
    Play(play::Play),
    /// Show a host's variables, where each was set and what it overrode
    Vars(vars::Vars),
    /// Find what keeps a cluster from training, and say how to fix it
    Doctor(doctor::Doctor),
    /// Copy a folder's contents to the workspace, or to every node
    Push(transfer::Push),
    /// Copy a folder's contents from the workspace, or from every node
    Pull(transfer::Pull),
    /// Run one command on every host
    Exec(exec::Exec),
    /// Open a shell on a node, in the workspace and the venv, or forward a port from there
    Ssh(ssh::Ssh),
    /// Cut a graph into one part for each node, for `launch dgl`
    #[command(mut_args(launch::hide_idle_flag))]
    Partition(Box<launch::Options<launch::Partition>>),
    /// Start a distributed job, and supervise it on the nodes
    #[command(subcommand)]
    Launch(Box<launch::Launch>),
    /// Launch a run again, with the same code, flags and variables
    Rerun(launch::Rerun),
    #[command(flatten)]
    Job(jobs::JobCommand),
    /// Show the hosts, groups and variables of an inventory
    Inventory(inventory::Inventory),
    /// Encrypt and decrypt files and values
    Vault(vault::Vault),
    /// Write an inventory and a secrets file to start from
    Init(init::Init),
    /// Print a completion script for a shell
    Completions(manual::Completions),
    /// Print the manual page
    Man(manual::Man),
}

impl Cli {
    /// Each command gives its exit code. An error is printed, and exits with 1.
    async fn run(self) -> anyhow::Result<Exit> {
        match self.command {
            Command::Setup(setup) => setup.run("setup", self.verbose).await,
            Command::Update(update) => update.run("update", self.verbose).await,
            Command::Restart(restart) => restart.run("restart", &[], self.verbose).await,
            Command::Status(status) => status.run().await,
            Command::Remove(remove) => remove.run(self.verbose).await,
            Command::Teardown(teardown) => teardown.run(self.verbose).await,
            Command::Wheelhouse(wheelhouse) => wheelhouse.run(self.verbose).await,
            Command::Eject(eject) => eject.run(),
            Command::Env(env) => env.run().await,
            Command::Play(play) => play.run(self.verbose).await,
            Command::Vars(vars) => vars.run(),
            Command::Doctor(doctor) => doctor.run().await,
            Command::Push(push) => push.run(self.verbose).await,
            Command::Pull(pull) => pull.run(self.verbose).await,
            Command::Exec(exec) => exec.run().await,
            Command::Ssh(ssh) => ssh.run().await,
            Command::Partition(partition) => partition.run().await,
            Command::Launch(launch) => launch.run().await,
            Command::Rerun(rerun) => rerun.run().await,
            Command::Job(command) => command.run().await,
            Command::Inventory(inventory) => inventory.run(),
            Command::Vault(vault) => vault.run(),
            Command::Init(init) => init.run(),
            Command::Completions(completions) => completions.run(),
            Command::Man(man) => man.run(),
        }
    }
}

pub fn main() -> ExitCode {
    if let Some(code) = remote::run_as_askpass_helper() {
        return code;
    }
    if cfg!(panic = "abort") {
        std::panic::set_hook(Box::new(exit_on_panic));
    }
    let cli = Cli::parse_from(arguments());
    report::init(cli.verbose);
    let code = match std::thread::Builder::new().stack_size(STACK_SIZE).spawn(|| on_runtime(cli)) {
        Ok(thread) => thread.join().unwrap_or(Ok(Exit::ERROR)),
        Err(error) => Err(error.into()),
    };
    ExitCode::from(code.inspect_err(report::error).unwrap_or(Exit::ERROR).0)
}

/// Gives an exit code in place of SIGABRT. The message is left out, since it may quote a secret.
fn exit_on_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    let _ = writeln!(std::io::stderr(), "error: a bug in distgl ended the run, at {place}");
    std::process::exit(Exit::ERROR.0.into());
}

/// Called through a link named `ansible-playbook`, distgl is `distgl play`.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if arguments.first().is_some_and(|program| Path::new(program).ends_with("ansible-playbook")) {
        arguments.insert(1, "play".into());
    }
    arguments
}

fn on_runtime(cli: Cli) -> anyhow::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = tokio::task::LocalSet::new().block_on(&runtime, cli.run());
    // A prompt that is still waiting for the user must not keep the process alive.
    runtime.shutdown_background();
    code
}

/// Resolves when the user, or whatever started distgl, wants it to stop.
async fn interrupted() {
    use tokio::signal::unix::{SignalKind, signal};
    match (signal(SignalKind::interrupt()), signal(SignalKind::terminate())) {
        (Ok(mut interrupt), Ok(mut terminate)) => {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        }
        _ => std::future::pending().await,
    }
}
