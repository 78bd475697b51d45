//! distgl's answers against those that real Ansible gave.

use distgl::internals::{Diagnostic, Inventory, Loader, Value, parse_key_values};
use serde_json::Value as Json;

use crate::{Folder, fixture, variables, yaml};

fn compare(name: &str, read: impl Fn(&str) -> Result<Value, Diagnostic>) {
    let cases = std::fs::read_to_string(fixture(&format!("cases/{name}.jsonl"))).unwrap();
    let mut differences = Vec::new();
    for line in cases.lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let ours = read(case["text"].as_str().unwrap()).map(|value| format!("{value:?}"));
        if ours.as_deref().ok() != case["ansible"].as_str() {
            differences.push(format!("{line} but distgl: {:?}", ours.map_err(|e| e.message)));
        }
    }
    assert!(!cases.is_empty() && differences.is_empty(), "{}", differences.join("\n"));
}

fn arguments(text: &str, is_argument: fn(&str) -> bool) -> Result<Value, Diagnostic> {
    let (pairs, free_form) = parse_key_values(&text.into(), is_argument)?;
    Ok(vec![Value::from(pairs), free_form.into()].into())
}

#[test]
fn yaml_documents() {
    compare("yaml", yaml);
}

#[test]
fn key_value_arguments() {
    compare("arguments", |text| arguments(text, |_| true));
}

#[test]
fn free_form_commands() {
    let is_argument = |key: &str| ["chdir", "creates", "removes", "executable"].contains(&key);
    compare("commands", |text| arguments(text, is_argument));
}

#[test]
fn ini_values() {
    let folder = Folder::new();
    compare("ini_values", |text| {
        let inventory = folder.inventory(format!("[all:vars]\nvalue={text}"))?;
        Ok(variables(&inventory, "any")["value"].clone())
    });
}

#[test]
fn inventories() {
    for folder in fixture("inventories").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
        let expected: Json = serde_json::from_str(&read("expected.json")).unwrap();
        let locate = |source: &str| match source.contains(',') {
            true => source.to_owned(),
            false => folder.join(source).display().to_string(),
        };
        let sources: Vec<_> = read("sources").lines().map(locate).collect();
        let mut inventory = Inventory::load(&sources, &Loader::default()).unwrap();
        inventory.add_variable_folder(&folder.join("play"), &Loader::default()).unwrap();

        let listing = inventory.listing(inventory.hosts(), |host| variables(&inventory, host));
        assert_eq!(serde_json::to_value(listing).unwrap(), expected["list"], "{folder:?}");
        let graph = inventory.graph("all", inventory.hosts(), |_| Default::default()).unwrap();
        assert_eq!(Json::from_iter(graph.lines()), expected["graph"], "{folder:?}");
        assert_eq!(inventory.groups().to_string(), expected["groups"], "{folder:?}");
        for (pattern, hosts) in expected["patterns"].as_object().unwrap() {
            let ours = inventory.select(pattern).map(|hosts| format!("[{}]", hosts.join(", ")));
            assert_eq!(ours.as_deref().ok(), hosts.as_str(), "{pattern} in {folder:?}");
        }
    }
}
