//! Compares with real Ansible. `scripts/record-templates` writes the answers.

use distgl::internals::Value;
use serde_json::Value as Json;

use crate::{fixture, templar, templar_in};

fn read_json(name: &str) -> Json {
    serde_json::from_str(&std::fs::read_to_string(fixture(name)).unwrap()).unwrap()
}

/// Compares as text, so that the order of keys and the type of a number count.
fn mismatch(
    case: &str,
    expected: Option<&Json>,
    found: Result<Value, impl ToString>,
) -> Option<String> {
    let found = found
        .map(|value| serde_json::to_string(&value).unwrap())
        .map_err(|error| error.to_string());
    let expected = expected.map(Json::to_string);
    (found.as_ref().ok() != expected.as_ref()).then(|| {
        let expected = expected.as_deref().unwrap_or("an error");
        format!(
            "{case}\n  Ansible: {expected}\n  distgl:  {}\n",
            found.unwrap_or_else(|error| error)
        )
    })
}

#[test]
fn every_case_has_ansibles_answer() {
    let (answers, templar) = (read_json("answers.json"), templar());
    let mut report = String::new();
    for file in std::fs::read_dir(fixture("cases")).unwrap() {
        for case in std::fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            let answer = answers.as_array().unwrap().iter().find(|answer| answer["case"] == case);
            let answer =
                answer.unwrap_or_else(|| panic!("run scripts/record-templates for: {case}"));
            let found = match case.strip_prefix("when: ") {
                Some(condition) => templar.condition(&Value::authored(condition)).map(Value::from),
                None => templar.render(&Value::authored(case.replace('⏎', "\n"))),
            };
            report.extend(mismatch(case, answer.get("value"), found));
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn probes_of_jinja_inside_text() {
    let probes = read_json("probes.json");
    let variables = Value::from(probes["vars"].clone()).as_map().unwrap().clone();
    let templar = templar_in(variables, &fixture("playbook"));
    let mut report = String::new();
    for probe in probes["cases"].as_array().unwrap() {
        let template = probe["template"].as_str().unwrap();
        report.extend(mismatch(
            template,
            probe.get("text"),
            templar.render(&Value::authored(template)),
        ));
    }
    assert!(report.is_empty(), "{report}");
}
