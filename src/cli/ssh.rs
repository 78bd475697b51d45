//! `distgl ssh`: a shell on a node, as a job would find it, and ports forwarded from there.

use std::process::Stdio;
use std::time::Duration;

use clap::Args;
use tokio::process::Command;

use super::nodes::{ClusterOptions, VenvOption, conclude};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::spec::UserCommand;
use crate::nodes::{Login, Node, Result, shell};
use crate::remote::{Pool, RemoteError, quote};
use crate::report;

/// How ssh ends when the fault is its own or the link's.
const SSH_FAILED: i32 = 255;

#[derive(Args)]
pub struct Ssh {
    /// The node's name in the inventory [default: the first node]
    node: Option<String>,
    /// Open no shell, but make the node's PORT one of this machine until Ctrl-C
    #[arg(short = 'L', long, value_name = "[LOCAL:]PORT", value_parser = parse_forward)]
    forward: Vec<Forward>,
    /// Run this in place of a shell. A single argument with spaces is run by bash
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    venv: VenvOption,
    #[command(flatten)]
    cluster: ClusterOptions,
}

#[derive(Clone, Debug, PartialEq)]
struct Forward {
    local: u16,
    /// As the node sees it.
    host: String,
    port: u16,
}

impl Ssh {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let as_root =
            Diagnostic::new("`distgl ssh` opens the login user's shell, so it takes no -b");
        anyhow::ensure!(!self.cluster.hosts.login.escalate, as_root.hint("run sudo in that shell"));
        let (pool, mut logins) = self.cluster.load()?;
        self.venv.apply(&mut logins);
        Ok(conclude(self.open(&pool, &logins).await))
    }

    async fn open(&self, pool: &Pool, logins: &[Login]) -> Result<Exit> {
        let is_wanted = |login: &&Login| self.node.as_ref().is_none_or(|it| *it == login.name);
        let login = logins.iter().find(is_wanted).ok_or_else(|| {
            let names = Vec::from_iter(logins.iter().map(|login| login.name.as_str())).join(", ");
            Diagnostic::new(format!("there is no node {}", self.node.as_deref().unwrap_or("")))
                .hint(format!("the nodes are {names}; a command goes behind `--`"))
        })?;
        let node = login.reach(pool).await?;
        // It shares the login, so no password is asked twice, and the forwards end with distgl.
        let ssh = pool.connection(&login.target).ssh_command(true);
        for forward in &self.forward {
            forward.open(&node, ssh.as_ref()).await?;
        }
        if !self.forward.is_empty() && self.command.is_empty() {
            return hold(&node).await;
        }
        let argv = (!self.command.is_empty()).then(|| UserCommand::new(&self.command).argv());
        let has_terminal = std::io::IsTerminal::is_terminal(&std::io::stdin());
        let line = shell::prepare(&node, argv.as_deref(), has_terminal).await?;
        let mut command = match &ssh {
            Some((words, address)) => {
                let mut command = client(words);
                command.args(has_terminal.then_some("-t")).args(["-q", "--", address]);
                command.arg(format!("exec /bin/sh -c {}", quote(&line)));
                command
            }
            None => client(&["/bin/sh".into(), "-c".into(), line]),
        };
        let status = tokio::select! {
            status = command.kill_on_drop(true).status() => status.map_err(cannot_start)?,
            () = super::interrupted(), if ssh.is_some() => return Ok(Exit::INTERRUPTED),
        };
        match status.code() {
            Some(SSH_FAILED) if !node.executor.is_alive() => Err(lost(&node)),
            code => Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(Exit::ERROR, Exit)),
        }
    }
}

impl Forward {
    async fn open(&self, node: &Node, ssh: Option<&(Vec<String>, String)>) -> Result<()> {
        let (Self { local, host, port }, name) = (self, node.name());
        let (words, address) = ssh.ok_or_else(|| {
            Diagnostic::new(format!("{name} is this machine, so its ports need no forwarding"))
        })?;
        let refuse = |why: &dyn std::fmt::Display| {
            Diagnostic::new(format!("cannot forward from port {local} of this machine: {why}"))
                .hint(format!(
                    "choose another, as in -L {}:{port}",
                    local.max(&1024).wrapping_add(1)
                ))
        };
        // ssh would only say that the request failed.
        drop(std::net::TcpListener::bind(("127.0.0.1", *local)).map_err(|error| refuse(&error))?);
        let route = format!("127.0.0.1:{local}:{host}:{port}");
        let mut command = client(words);
        command.args(["-O", "forward", "-L", &route, "--", address]).stdin(Stdio::null());
        let output = command.output().await.map_err(cannot_start)?;
        if !output.status.success() {
            return Err(refuse(&String::from_utf8_lossy(&output.stderr).trim()).into());
        }
        report::eprint(&format!("http://localhost:{local} leads to {host}:{port} on {name}"));
        Ok(())
    }
}

fn client(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn cannot_start(error: std::io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot start ssh: {error}"))
}

fn lost(node: &Node) -> crate::nodes::Refusal {
    node.login.blame(&RemoteError::Unreachable("the connection was lost".into()))
}

/// Keeps the login, and so its forwards, until Ctrl-C.
async fn hold(node: &Node) -> Result<Exit> {
    let mut interrupted = std::pin::pin!(super::interrupted());
    report::eprint("Ctrl-C ends the forwarding");
    while node.executor.is_alive() {
        if tokio::time::timeout(Duration::from_secs(1), &mut interrupted).await.is_ok() {
            return Ok(Exit::INTERRUPTED);
        }
    }
    Err(lost(node))
}

fn parse_forward(text: &str) -> std::result::Result<Forward, &'static str> {
    let expected = "expected PORT, LOCAL:PORT or LOCAL:HOST:PORT, with ports from 1 to 65535";
    let (local, host, port) = match text.split(':').collect::<Vec<_>>()[..] {
        [port] => (port, "localhost", port),
        [local, port] => (local, "localhost", port),
        [local, host, port] if !host.is_empty() => (local, host, port),
        _ => return Err(expected),
    };
    let number = |text: &str| text.parse().ok().filter(|&port| port > 0).ok_or(expected);
    Ok(Forward { local: number(local)?, host: host.to_owned(), port: number(port)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forward_is_written_as_for_ssh_or_shorter() {
        let to = |local, host: &str, port| Ok(Forward { local, host: host.into(), port });
        assert_eq!(parse_forward("6006"), to(6006, "localhost", 6006));
        assert_eq!(parse_forward("7000:6006"), to(7000, "localhost", 6006));
        assert_eq!(parse_forward("80:db:81"), to(80, "db", 81));
        for refused in ["", "0", "65536", "a:1", "1::2", "1:a:b:2"] {
            assert!(parse_forward(refused).is_err(), "{refused}");
        }
    }
}
