//! Each playbook under `tests/cases` is a test: distgl must do what Ansible was recorded doing.

#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use support::{DISTGL, Running, repository, tools};

type Ansible = fn() -> PathBuf;

/// Each case in `plugins/` runs through both. The others find no Ansible.
const ANSIBLES: [(&str, Ansible); 2] =
    [("newest", tools::newest_ansible), ("oldest", tools::oldest_ansible)];

fn main() -> ExitCode {
    // Ignored unless asked for, like every test that needs the lab.
    let trials = case_names().flat_map(trials_of).map(|trial| trial.with_ignored_flag(true));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn trials_of(name: String) -> Vec<Trial> {
    let trial = |title: String, ansible: Option<Ansible>| {
        let name = name.clone();
        Trial::test(title, move || compare(&name, ansible))
    };
    match name.starts_with("plugins/") {
        true => ANSIBLES.map(|(age, ansible)| trial(format!("{name}@{age}"), Some(ansible))).into(),
        false => vec![trial(name.clone(), None)],
    }
}

/// `AREA/NAME`, for `AREA/NAME.yml` and `AREA/NAME/main.yml`.
fn case_names() -> impl Iterator<Item = String> {
    let cases = repository("tests/cases");
    let folder = glob::Pattern::escape(cases.to_str().unwrap());
    let find =
        |pattern: &str| glob::glob(&format!("{folder}/{pattern}")).unwrap().map(Result::unwrap);
    let files = find("*/*.yml").map(|file| file.with_extension(""));
    let folders = find("*/*/main.yml").map(|file| file.parent().unwrap().to_owned());
    files.chain(folders).map(move |case| case.strip_prefix(&cases).unwrap().display().to_string())
}

fn compare(name: &str, ansible: Option<Ansible>) -> Result<(), Failed> {
    let mut command = Command::new("/usr/bin/python3");
    command.args(["-m", "tests.differential.transcript", "--compare", DISTGL, "--exact", name]);
    command.envs(ansible.map(|folder| ("DISTGL_ANSIBLE", folder())));
    let outcome = Running::start(command.current_dir(repository(""))).wait();
    if outcome.code == 0 { Ok(()) } else { Err(outcome.output().into()) }
}
