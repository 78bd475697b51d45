//! Plays a file of `cases/`, whose steps docs/testing.md lists, and writes down what was printed.

use std::fs;

use crate::support::{Outcome, repository};
use crate::terminal::Terminal;

/// One command's part of a transcript.
pub fn entry(line: &str, outcome: &Outcome) -> String {
    let mut text = format!("$ {line}\nexit code {}\n", outcome.code);
    for (name, stream) in [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)] {
        if !stream.is_empty() {
            let end = if stream.ends_with('\n') { "" } else { "\n(no newline at the end)\n" };
            text += &format!("----- {name}\n{stream}{end}");
        }
    }
    text + "\n"
}

/// The transcript, and the patterns in it to replace.
pub fn play(name: &str) -> (String, Vec<(String, String)>) {
    let read = |name| fs::read_to_string(repository(&format!("tests/snapshots/cases/{name}.txt")));
    let steps = steps(&(read(name).unwrap() + &read("common").unwrap()));
    let terminal = match steps.first() {
        Some((kind, arguments)) if kind == "lab" => Terminal::in_lab(arguments),
        _ => Terminal::without_hosts(),
    };
    let (mut transcript, mut filters) = (String::new(), Vec::new());
    for (kind, text) in &steps {
        match kind.split_once(' ').unwrap_or((kind, "")) {
            ("lab", "") => {}
            ("run", "") => transcript += &entry(text, &terminal.run(text)),
            ("run", "unordered") => {
                let mut outcome = terminal.run(text);
                outcome.stdout = sort_hosts_lines(&outcome.stdout);
                transcript += &entry(text, &outcome);
            }
            ("prepare", "") => drop(terminal.run(text).success()),
            ("on", host) => drop(terminal.lab().on(host.parse().unwrap(), text).success()),
            ("file", path) => {
                let write = format!("mkdir -p $(dirname {path}); cat >{path} <<'END'\n{text}\nEND");
                terminal.run(&write).success();
            }
            ("filter", "") => {
                let (pattern, replacement) = text.split_once(" => ").unwrap();
                filters.push((pattern.to_owned(), replacement.to_owned()));
            }
            _ => panic!("{name}.txt has an unknown step, `{kind}`"),
        }
    }
    (transcript.replace(terminal.root().to_str().unwrap(), "[TEMP]"), filters)
}

/// Each `KIND: TEXT`. The text goes on in lines that are indented by four spaces.
fn steps(case: &str) -> Vec<(String, String)> {
    let mut steps: Vec<(String, Vec<&str>)> = Vec::new();
    for line in case.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(more) = line.strip_prefix("    ") {
            steps.last_mut().unwrap().1.push(more);
        } else {
            let (kind, text) = line.split_once(':').unwrap_or_else(|| panic!("no colon: {line}"));
            steps.push((kind.to_owned(), text.strip_prefix(' ').into_iter().collect()));
        }
    }
    steps.into_iter().map(|(kind, lines)| (kind, lines.join("\n"))).collect()
}

/// Hosts print at the same time. This puts their lines in the hosts' order, and keeps each one's own.
fn sort_hosts_lines(output: &str) -> String {
    let label = |line: &str| Some(line.strip_prefix('[')?.split_once(']')?.0.to_owned());
    let mut lines: Vec<_> = output.split_inclusive('\n').collect();
    for block in lines.chunk_by_mut(|a, b| label(a).is_some() && label(b).is_some()) {
        block.sort_by_key(|line| label(line));
    }
    lines.concat()
}
