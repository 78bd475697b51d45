//! `--json`: one object per line. docs/output.md gives the schema.

use super::console::print_unmasked;
use super::{View, wording};
use crate::base::value::{Map, Value};
use crate::engine::{Event, Finished, Outcome};
use crate::map;

const SCHEMA_VERSION: i64 = 1;

pub struct Json;

fn serialized(value: impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default().into()
}

fn describe(host: &str, outcome: &Outcome) -> Map {
    let mut fields = map! {
        "host" => host,
        "delegate" => outcome.delegate.as_ref(),
        "status" => serialized(outcome.status),
        "changed" => outcome.changed,
        "result" => outcome.visible_values(),
        "diffs" => serialized(&outcome.diffs),
    };
    fields.extend(outcome.through_ansible.then(|| ("through_ansible".into(), true.into())));
    fields
}

impl View for Json {
    fn show(&mut self, event: &Event<'_>) {
        let with = |mut fields: Map, more: Map| {
            fields.extend(more);
            fields
        };
        let (name, mut fields) = match *event {
            Event::PlayStarted { name } => ("play_started", map! { "play" => name }),
            Event::NoHostsMatched => ("no_hosts_matched", Map::default()),
            Event::TaskStarted { name, is_handler, origin } => (
                "task_started",
                map! { "task" => name, "handler" => is_handler, "origin" => origin.map(ToString::to_string) },
            ),
            Event::Retrying { host, task, retries_left } => (
                "retrying",
                map! { "host" => host, "task" => task, "retries_left" => retries_left },
            ),
            Event::ItemFinished { host, label, outcome } => {
                ("item_finished", with(describe(host, outcome), map! { "item" => label }))
            }
            Event::HostFinished(Finished { host, task, outcome, ignored, .. }) => (
                "host_finished",
                with(describe(host, outcome), map! { "task" => task, "ignored" => ignored }),
            ),
            Event::Included { path, hosts, label } => (
                "included",
                map! { "path" => path.display().to_string(), "hosts" => hosts.to_vec(), "item" => label },
            ),
            Event::RunFinished { recap, interrupted } => (
                "run_finished",
                map! { "recap" => serialized(recap), "interrupted" => interrupted },
            ),
            Event::CustomStats(stats) => {
                let hosts = stats.iter().filter_map(|(host, own)| Some((host.as_deref()?, own)));
                let hosts: Map =
                    hosts.map(|(host, own)| (host.into(), own.clone().into())).collect();
                let run = stats.get(&None).cloned().unwrap_or_default();
                ("custom_stats", map! { "run" => run, "hosts" => hosts })
            }
            Event::HostStarted { .. } | Event::Progress { .. } => return,
        };
        fields.values_mut().for_each(|value| *value = wording::masked(value));
        let head = map! { "version" => SCHEMA_VERSION, "event" => name, "time" => jiff::Timestamp::now().to_string() };
        // Everything outside ASCII is escaped, so that no text can drive a terminal.
        print_unmasked(&crate::template::to_json(&with(head, fields).into(), None, false));
    }
}
