//! `set_stats`.

use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Kind, Value, from_value};
use crate::engine::task::turn::Turn;
use crate::engine::{Outcome, Result};
use crate::{map, vars};

#[derive(Deserialize)]
struct SetStats {
    data: Value,
    #[serde(default)]
    per_host: bool,
    aggregate: Option<bool>,
}

impl Turn {
    pub(super) fn set_stats(&self) -> Result<Outcome> {
        let SetStats { data, per_host, aggregate } =
            from_value(&self.arguments(&[])?, "set_stats")?;
        let aggregate = aggregate.unwrap_or(true);
        let Some(entries) = data.as_map() else {
            return Err(Diagnostic::about(&self.task.action_name, "`data` must be a mapping"));
        };
        entries.keys().try_for_each(|name| vars::check_name(name).map(drop))?;
        let owners = match (per_host, self.shares_result) {
            (false, _) => vec![None],
            (true, false) => vec![Some(self.host.clone())],
            (true, true) => self.batch.hosts.iter().cloned().map(Some).collect(),
        };
        let mut all = self.batch.run.stats.borrow_mut();
        for owner in owners {
            let stats = all.entry(owner).or_default();
            for (name, new) in entries {
                let old = stats.get(name).filter(|_| aggregate);
                stats.insert(name.clone(), old.map_or_else(|| new.clone(), |old| sum(old, new)));
            }
        }
        let stats = map! { "data" => data, "per_host" => per_host, "aggregate" => aggregate };
        Ok(Outcome::ok(map! { "ansible_stats" => stats }))
    }
}

fn sum(old: &Value, new: &Value) -> Value {
    match (old.kind(), new.kind()) {
        (Kind::Int(old), Kind::Int(new)) => old.saturating_add(*new).into(),
        (Kind::Float(old), Kind::Float(new)) => (old + new).into(),
        (Kind::Bool(old), Kind::Bool(new)) => (i64::from(*old) + i64::from(*new)).into(),
        (Kind::Text(old), Kind::Text(new)) => format!("{old}{new}").into(),
        (Kind::List(old), Kind::List(new)) => old.iter().chain(new.iter()).cloned().collect(),
        (Kind::Map(_), Kind::Map(_)) => vars::merge(old, new),
        _ => {
            let (kept, given) = (old.describe_type(), new.describe_type());
            Diagnostic::new(format!("set_stats cannot add {given} to {kept}, and leaves it out"))
                .warn();
            old.clone()
        }
    }
}
