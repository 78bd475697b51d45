//! Compares today's JSON with 0.1.0's. Fields may have been added, but none lost.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Outcome, distgl_in, repository};
use crate::{lab_after_setup, read};

#[track_caller]
pub fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// Adds each field's path, and its path with its type. A null tells no type.
fn list_fields(path: &str, value: &Value, fields: &mut BTreeSet<String>) {
    fields.insert(path.to_owned());
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| list_fields(&format!("{path}[]"), item, fields));
            "array"
        }
        Value::Object(map) => {
            map.iter().for_each(|(key, item)| list_fields(&format!("{path}.{key}"), item, fields));
            "object"
        }
    };
    fields.insert(format!("{path}: {kind}"));
}

#[track_caller]
pub fn assert_keeps_fields(released: &Value, today: &Value) {
    let [released, today] = [released, today].map(|value| {
        let mut fields = BTreeSet::new();
        list_fields("", value, &mut fields);
        fields
    });
    let lost: Vec<_> = released.difference(&today).collect();
    assert!(lost.is_empty(), "these fields are gone, or have another type: {lost:#?}");
}

#[track_caller]
pub fn assert_keeps_values(path: &str, released: &Value, today: &Value) {
    match (released, today) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                let kept = new.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone"));
                assert_keeps_values(&format!("{path}.{key}"), value, kept);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                assert_keeps_values(&format!("{path}[{index}]"), old, new);
            }
        }
        _ => assert_eq!(released, today, "{path}"),
    }
}

/// The events by their kind, since each kind has its own fields.
fn events(stream: &str) -> Value {
    let mut kinds = serde_json::Map::default();
    for event in stream.lines().map(parse) {
        assert_eq!(event["version"], 1);
        let kind = kinds.entry(event["event"].as_str().unwrap()).or_insert(Value::Array(vec![]));
        kind.as_array_mut().unwrap().push(event);
    }
    kinds.into()
}

fn printed(outcome: Outcome) -> Value {
    parse(&outcome.stdout)
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn events_findings_and_listings_keep_their_fields() {
    let lab = lab_after_setup("");
    for name in ["events.yml", "included.yml"] {
        lab.write(name, std::fs::read(repository("tests/released").join(name)).unwrap());
    }
    let played = lab.distgl("play events.yml --json --diff").exits(2);
    assert_keeps_fields(&events(&read("events.jsonl")), &events(&played.stdout));

    let findings = printed(lab.distgl("doctor --no-graph --json"));
    assert_keeps_fields(&parse(&read("doctor.json")), &findings);
    // Only the remembered settings lead to these.
    let checks = &findings["nodes"][1]["checks"];
    assert_eq!(checks["workspace"]["detail"], crate::WORKSPACE);
    assert_eq!(checks["packages"]["detail"], "dgl 1.1.3, torch 2.1.1, numpy 1.26.4");

    let listing = printed(distgl_in(&lab.work(""), "inventory --list").success());
    assert_keeps_values("inventory", &parse(&read("inventory.json")), &listing);
}
