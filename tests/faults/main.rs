//! Logins, bad networks, bad hosts and secrets. Each test makes the real fault on a lab host.

#[path = "../support/mod.rs"]
mod support;

mod edits;
mod hosts;
mod interruption;
mod login;
mod openssh;
mod output;
mod plugins;
mod read_ahead;
mod secrets;

use support::{DISTGL, Lab, Outcome, Running};

const PLAY: &str = "play -i inventory.ini play.yml";

/// A play on all hosts, as root and without facts. `tasks` is a YAML list at the left margin.
fn as_root(tasks: &str) -> String {
    let tasks: String = tasks.lines().map(|line| format!("  {line}\n")).collect();
    format!("- hosts: all\n  become: true\n  gather_facts: false\n  tasks:\n{tasks}")
}

/// Runs `play.yml` with `input` on standard input.
fn play_with_input(lab: &Lab, flags: &str, input: &str) -> Outcome {
    let mut command = lab.command(DISTGL);
    command.args(PLAY.split(' ').chain(flags.split_whitespace()));
    Running::start_with_input(&mut command, input).wait()
}

/// Runs `play.yml` in a terminal at which `typed` is entered.
fn play_in_terminal(lab: &Lab, flags: &str, typed: &str) -> Outcome {
    in_terminal(lab, &format!("{DISTGL} {PLAY} {flags}"), typed)
}

fn in_terminal(lab: &Lab, line: &str, typed: &str) -> Outcome {
    let mut command = lab.command("script");
    let line = format!("stty rows 40 cols 120; TERM=xterm {line}");
    command.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
    Running::start_with_input(&mut command, typed).wait()
}

fn runs_on(lab: &Lab, host: usize, pattern: &str) -> bool {
    lab.on(host, &format!("pgrep -f '^{pattern}'")).code == 0
}
