//! docs/modules.md is made from the modules' argument structs, so the two cannot drift apart.
//! `DISTGL_UPDATE_DOCS=1 cargo test --test reference` writes it anew.

mod source;

use std::collections::BTreeSet;
use std::fmt::Write;

use distgl::internals::{Entry, MODULES};
use source::{Argument, Source};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/modules.md");
const INTRODUCTION: &str = "# Modules

<!-- Generated from src/modules. To refresh: DISTGL_UPDATE_DOCS=1 cargo test --test reference -->

Each module takes Ansible's arguments, under its short or its full name, and supports `--check` and `--diff`.
An argument that is not listed is an error. `debug`, `set_fact` and the other actions that need no host are in
[playbooks.md](playbooks.md); [differences.md](differences.md) says what else differs from Ansible.
";

fn row(argument: &Argument) -> String {
    let names: Vec<_> = argument.names.iter().map(|name| format!("`{name}`")).collect();
    let required = if argument.is_required { ", required" } else { "" };
    let meaning = argument.meaning.replace('|', "\\|");
    format!("| {} | {}{required} | {meaning} |\n", names.join(", "), argument.kind)
}

fn section(entry: &Entry, source: &Source) -> String {
    let (summary, arguments) = source.module((entry.type_name)());
    let documented: BTreeSet<_> =
        arguments.iter().flat_map(|it| &it.names).map(String::as_str).collect();
    assert_eq!(documented, (entry.argument_names)().into_iter().collect(), "{}", entry.name());

    let names: Vec<_> =
        entry.names.iter().map(|name| format!("`{}.{name}`", entry.collection)).collect();
    let mut text = format!("\n## {}\n\n{}. {summary}\n", entry.name(), names.join(", "));
    if !arguments.is_empty() {
        text += "\n| argument | type | meaning |\n|---|---|---|\n";
    }
    text.extend(arguments.iter().map(row));
    text
}

fn page() -> String {
    let source = Source::read();
    let mut entries: Vec<_> = MODULES.iter().collect();
    entries.sort_by_key(|entry| entry.name());
    let links: Vec<_> = entries.iter().map(|entry| format!("[{0}](#{0})", entry.name())).collect();
    let mut page = INTRODUCTION.to_owned();
    writeln!(page, "\n{}", links.join(",\n")).unwrap();
    page.extend(entries.iter().map(|entry| section(entry, &source)));
    page
}

#[test]
fn the_module_reference_is_current() {
    if std::env::var_os("DISTGL_UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, page()).unwrap();
    }
    let is_current = std::fs::read_to_string(PAGE).is_ok_and(|stored| stored == page());
    assert!(
        is_current,
        "docs/modules.md is out of date: DISTGL_UPDATE_DOCS=1 cargo test --test reference"
    );
}

#[test]
fn every_module_has_a_differential_case() {
    let files = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/**/*.yml")).unwrap();
    let cases: String =
        files.map(|path| std::fs::read_to_string(path.unwrap()).unwrap_or_default()).collect();
    let is_used = |name: &str| {
        regex::Regex::new(&format!(r"(?m)(^ *(- \{{?)?|\.){name}:")).unwrap().is_match(&cases)
    };
    let missing: Vec<_> = MODULES.iter().map(Entry::name).filter(|name| !is_used(name)).collect();
    assert_eq!(missing, [""; 0]);
}
