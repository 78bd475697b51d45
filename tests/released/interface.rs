//! The commands, flags, variables and exit codes of 0.1.0. Those that need a job are in records.rs.

use std::fs;
use std::process::Command;

use crate::read;
use crate::support::{DISTGL, Running, distgl_in};

/// The paragraphs of a list, each as its heading and its words.
fn paragraphs(list: &str) -> Vec<(String, Vec<String>)> {
    let text = read(list);
    let parts = text.split("\n\n").filter(|paragraph| !paragraph.starts_with('#'));
    parts
        .map(|paragraph| paragraph.split_once(":\n").unwrap())
        .map(|(heading, words)| {
            (heading.into(), words.split_whitespace().map(Into::into).collect())
        })
        .collect()
}

fn variables(kind: &str) -> Vec<String> {
    paragraphs("variables.txt").into_iter().find(|(heading, _)| heading == kind).unwrap().1
}

/// Arguments are read in order, so a flag that is not understood is refused before `--help` is seen.
fn parses(command: &str, flag: &str) -> bool {
    let mut distgl = Command::new(DISTGL);
    let output = distgl.args(command.split(' ')).args([flag, "--help"]).output().unwrap();
    output.status.success() && String::from_utf8_lossy(&output.stdout).contains("Usage:")
}

#[test]
fn every_command_takes_its_flags() {
    let mut refused = Vec::new();
    for (commands, flags) in paragraphs("flags.txt") {
        for command in commands.split(',').map(str::trim) {
            assert!(!parses(command, "--never-offered"), "{command} takes any flag");
            let lost = flags.iter().filter(|flag| !parses(command, flag));
            refused.extend(lost.map(|flag| format!("{command} {flag}")));
        }
    }
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn every_environment_variable_is_read() {
    let folder = tempfile::tempdir().unwrap();
    for name in variables("environment") {
        // Each setting that is read objects to this value, if only to its comment, and names itself.
        let mut command = Command::new(DISTGL);
        command.args(["inventory", "--graph", "-i", "a,"]).current_dir(folder.path());
        Running::start(command.env(&name, "odd #value")).wait().says(&name);
    }
}

#[test]
fn every_cluster_variable_has_its_default() {
    let folder = tempfile::tempdir().unwrap();
    distgl_in(folder.path(), "eject ejected").success();
    let pattern = folder.path().join("ejected/**/defaults/*.yml");
    let files = glob::glob(pattern.to_str().unwrap()).unwrap();
    let defaults: String = files.map(|file| fs::read_to_string(file.unwrap()).unwrap()).collect();
    for name in variables("cluster") {
        assert!(defaults.lines().any(|line| line.starts_with(&format!("{name}:"))), "{name}");
    }
}

#[test]
fn exit_codes_keep_their_meanings() {
    let folder = tempfile::tempdir().unwrap();
    for (name, task) in [("good", "debug:"), ("failing", "fail:"), ("broken", "[")] {
        let playbook = format!("- hosts: all\n  gather_facts: false\n  tasks:\n  - {task}\n");
        fs::write(folder.path().join(format!("{name}.yml")), playbook).unwrap();
    }
    for (arguments, code) in [
        ("--version", 0),
        ("-V", 0),
        ("help play", 0),
        ("play -i a, good.yml", 0),
        ("play -i a, absent.yml", 1),
        ("play -i a, good.yml -l nobody", 1),
        ("play -i a, failing.yml", 2),
        ("play -i a, good.yml --never-offered", 2),
        ("play -i a, broken.yml", 4),
    ] {
        distgl_in(folder.path(), arguments).exits(code);
    }
}
