//! Dynamic includes: each host says what it includes, then hosts that agree go on together.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use serde::Deserialize;

use super::batch::Batch;
use super::read_ahead::Upcoming;
use crate::base::value::{Map, Value, from_value};
use crate::engine::task::turn::Turn;
use crate::engine::{Event, Host, Outcome, Result};
use crate::map;
use crate::playbook::{Control, Parsed, RoleRequest, Task};

#[derive(Clone, PartialEq)]
pub struct Inclusion {
    /// The file of tasks, or the role's name.
    subject: PathBuf,
    arguments: Value,
    /// The loop's variables.
    pub variables: Map,
    pub label: Option<String>,
}

#[derive(Deserialize)]
struct TasksInclude {
    file: String,
}

impl Turn {
    pub fn choose_inclusion(&self) -> Result<Outcome> {
        let arguments = self.arguments(&["apply"])?;
        let subject = if self.task.action.is(Control::IncludeRole) {
            RoleRequest::read(&arguments, false)?.name.to_string().into()
        } else {
            let TasksInclude { file } = from_value(&arguments, "include_tasks")?;
            self.batch
                .run
                .parser
                .find_tasks(&file, &self.task.context)
                .map_err(|error| error.at(self.task.origin()))?
        };
        let inclusion = Inclusion { subject, arguments, variables: Map::default(), label: None };
        Ok(Outcome { inclusions: vec![inclusion], ..Outcome::ok(map! {}) })
    }
}

impl Batch {
    pub async fn include(
        self: &Rc<Self>,
        task: &std::sync::Arc<Task>,
        title: &str,
        chosen: Vec<(Host, Inclusion)>,
        upcoming: &Upcoming<'_>,
    ) -> Result<()> {
        let mut loaded = Vec::new();
        for (inclusion, hosts) in group(chosen) {
            match self.load(task, &inclusion) {
                Ok(Parsed { steps, handlers, .. }) => {
                    let label = inclusion.label.as_deref();
                    self.run.emit(&Event::Included {
                        path: &inclusion.subject,
                        hosts: &hosts,
                        label,
                    });
                    hosts.iter().for_each(|host| self.run.count(host, |counts| counts.ok += 1));
                    self.handlers.add(handlers);
                    loaded.push((steps, hosts));
                }
                Err(error) => {
                    for host in &hosts {
                        self.conclude(&Turn::new(self, task, host)?, title, &error.clone().into())?;
                    }
                }
            }
        }
        for (steps, hosts) in &loaded {
            self.steps(steps, hosts, upcoming).await?;
        }
        Ok(())
    }

    fn load(&self, task: &Task, inclusion: &Inclusion) -> Result<Parsed> {
        let parser = &self.run.parser;
        parser.renew_allowance();
        let context = parser.included_context(
            task,
            task.arguments.written.get("apply"),
            inclusion.variables.clone(),
        )?;
        match task.action.is(Control::IncludeRole) {
            true => parser.include_role(&RoleRequest::read(&inclusion.arguments, false)?, &context),
            false => parser.include_tasks(&inclusion.subject, &context),
        }
    }
}

/// Keeps each host's order, and a host that includes one thing twice does run it twice.
fn group(chosen: Vec<(Host, Inclusion)>) -> Vec<(Inclusion, Vec<Host>)> {
    let mut groups: Vec<(Inclusion, Vec<Host>)> = Vec::new();
    let mut alike: HashMap<_, Vec<usize>> = HashMap::new();
    let (mut previous_host, mut from) = (None, 0);
    for (host, inclusion) in chosen {
        if previous_host.replace(host.clone()).as_ref() != Some(&host) {
            from = 0;
        }
        let alike = alike.entry((inclusion.subject.clone(), inclusion.label.clone())).or_default();
        let mut later = alike[alike.partition_point(|index| *index < from)..].iter().copied();
        let index = later.find(|index| groups[*index].0 == inclusion).unwrap_or(groups.len());
        if index == groups.len() {
            alike.push(index);
            groups.push((inclusion, Vec::new()));
        }
        groups[index].1.push(host);
        from = index + 1;
    }
    groups
}
