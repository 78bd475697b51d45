//! `distgl doctor`: each test makes a real fault on a host, and wants that diagnosis and no other.

#[path = "../support/mod.rs"]
mod support;

mod faults;
mod gpus;
mod training;

use serde_json::Value;
use support::{Lab, Outcome, WORKSPACE};

/// Three nodes on which every check passes.
fn healthy_lab() -> Lab {
    let lab = Lab::up(&format!("light 3 --share {WORKSPACE} --venv dgl090"));
    for host in 1..=3 {
        let lines = r"printf '127.0.0.1 localhost\n'; printf '10.77.0.%d host%d\n' 1 1 2 2 3 3";
        lab.on(host, &format!("({lines}) >/etc/hosts")).success();
    }
    lab
}

struct Report {
    outcome: Outcome,
    json: Value,
}

fn doctor(lab: &Lab, flags: &str) -> Report {
    let outcome = lab.distgl(&format!("doctor -i inventory.ini --json {flags}"));
    let json: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome}"));
    assert_eq!(json["version"], 1);
    assert_eq!(json["healthy"], outcome.code == 0);
    Report { outcome, json }
}

impl Report {
    fn check(&self, host: usize, check: &str) -> &Value {
        &self.json["nodes"][host - 1]["checks"][check]
    }

    /// These checks fail, each with a fix and a detail that holds the text, and no others do.
    #[track_caller]
    fn finds(self, expected: &[(usize, &str, &str)]) -> Self {
        for (host, node) in (1..).zip(self.json["nodes"].as_array().unwrap()) {
            for (check, found) in node["checks"].as_object().unwrap() {
                let wanted = expected.iter().find(|each| each.0 == host && each.1 == check);
                let is_right = match wanted {
                    Some((.., text)) => {
                        found["status"] == "failed"
                            && found["detail"].as_str().unwrap().contains(text)
                            && found["fix"].is_string()
                    }
                    None => found["status"] != "failed",
                };
                assert!(is_right, "host{host}: expected {wanted:?} of {check}, found {found}");
            }
        }
        assert!(expected.iter().all(|(host, check, _)| self.check(*host, check).is_object()));
        assert_eq!(self.outcome.code == 0, expected.is_empty(), "{}", self.outcome);
        self
    }
}
