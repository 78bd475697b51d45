//! Each playbook under `tests/cases` is a test: distgl must do what Ansible was recorded doing.

#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use support::{DISTGL, Running, repository};

fn main() -> ExitCode {
    // Ignored unless asked for, like every test that needs the lab.
    let trials = case_names()
        .map(|name| Trial::test(name.clone(), move || compare(&name)).with_ignored_flag(true));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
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

fn compare(name: &str) -> Result<(), Failed> {
    let mut command = Command::new("/usr/bin/python3");
    command.args(["-m", "tests.differential.transcript", "--compare", DISTGL, "--exact", name]);
    let outcome = Running::start(command.current_dir(repository(""))).wait();
    if outcome.code == 0 { Ok(()) } else { Err(outcome.output().into()) }
}
