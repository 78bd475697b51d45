//! The facts that a node keeps in files of its own.

use anyhow::Result;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::modules::Probe;
use crate::remote::Command;

pub async fn facts(host: &Probe, folder: &str) -> Result<Map> {
    let folder = host.path(folder).await?;
    let mut facts = Map::default();
    for file in host.list(&folder).await?.unwrap_or_default() {
        let Some(name) = file.strip_suffix(".fact") else { continue };
        let path = format!("{folder}/{file}");
        // As in Ansible, a bad file spoils only its own fact, which then holds the complaint.
        let value = match load(host, &path).await {
            Ok(value) => value,
            Err(error) => {
                host.in_turn()?;
                let complaint = format!("error loading facts from {path}: {error}");
                Diagnostic::new(format!("{}: {complaint}", host.task.host_name)).warn();
                complaint.into()
            }
        };
        facts.insert(name.into(), value);
    }
    Ok(facts)
}

async fn load(host: &Probe, path: &str) -> Result<Value> {
    let text = if host.status(path, true).await?.is_some_and(|file| file.mode & 0o100 != 0) {
        let output = host.inspect_in_turn(Command::new([path])).await?;
        anyhow::ensure!(output.succeeded(), "it exited with {}", output.code);
        output.stdout_text()
    } else {
        host.read_text(path).await?.unwrap_or_default()
    };
    let parsed = serde_json::from_str(&text).ok().or_else(|| sections(&text).map(Value::from));
    parsed.ok_or_else(|| anyhow::anyhow!("it is neither JSON nor INI"))
}

/// Reads INI as Python does, where keys lose their case and an indented line continues a value.
fn sections(text: &str) -> Option<Map> {
    let mut sections: Vec<(&str, Map)> = Vec::new();
    for whole in text.lines() {
        let line = whole.trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            sections.push((name, Map::default()));
            continue;
        }
        let (_, section) = sections.last_mut()?;
        if whole.starts_with([' ', '\t'])
            && let Some((_, value)) = section.last_mut()
        {
            *value = format!("{value}\n{line}").into();
            continue;
        }
        let (key, value) = line.split_once(['=', ':'])?;
        section.insert(key.trim().to_lowercase().into(), value.trim().into());
    }
    Some(sections.into_iter().map(|(name, section)| (name.into(), section.into())).collect())
}
