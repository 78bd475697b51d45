//! `--list-tasks`, `--list-hosts`, `--list-tags` and `--syntax-check`, in Ansible's layout.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::play::PlayOptions;
use crate::base::value::Value;
use crate::engine::Site;
use crate::playbook::{Context, Play, Step, Task};
use crate::report;

pub fn print(flags: &PlayOptions, site: &Site, path: &Path, plays: &[Play]) -> Result<()> {
    report::print(&format!("\nplaybook: {}", path.display()));
    let (parser, filter) = (site.parser(), flags.tag_filter(site));
    let tags_of = |context: &Context| context.tags(|| parser.templar(context, None, &[]));
    let joined =
        |tags: &BTreeSet<String>| tags.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    for (number, play) in
        (1..).zip(plays).filter(|_| flags.list_tasks || flags.list_hosts || flags.list_tags)
    {
        let templar = parser.templar(&play.context, None, &[])?;
        let (name, hosts) = site.play_hosts(play, &templar)?;
        let patterns = templar.render(&play.hosts)?;
        let patterns: Vec<_> = patterns.one_or_many().iter().map(Value::to_string).collect();
        report::print(&format!(
            "\n  play #{number} ({}): {name}\tTAGS: [{}]",
            patterns.join(","),
            joined(&tags_of(&play.context)?)
        ));
        if flags.list_hosts {
            report::print(&format!(
                "    pattern: {}\n    hosts ({}):",
                Value::from(patterns),
                hosts.len()
            ));
            hosts.iter().for_each(|host| report::print(&format!("      {host}")));
        }
        if flags.list_tasks {
            report::print("    tasks:");
        }
        let mut all_tags = BTreeSet::new();
        for task in play.sections.iter().flat_map(|section| usual_tasks(section)) {
            let tags = tags_of(&task.context)?;
            if filter.admits(&tags) {
                if flags.list_tasks {
                    report::print(&format!(
                        "      {}\tTAGS: [{}]",
                        task.title(None),
                        joined(&tags)
                    ));
                }
                all_tags.extend(tags);
            }
        }
        if flags.list_tags {
            report::print(&format!("      TASK TAGS: [{}]", joined(&all_tags)));
        }
    }
    Ok(())
}

/// As in Ansible, a listing leaves out `rescue` and `always`.
fn usual_tasks<'a>(steps: &'a [Step]) -> Vec<&'a Task> {
    let of_step = |step: &'a Step| match step {
        Step::Task(task) => vec![&**task],
        Step::Block(block) => usual_tasks(&block.body),
        Step::Role(_, steps) => usual_tasks(steps),
    };
    steps.iter().flat_map(of_step).collect()
}
