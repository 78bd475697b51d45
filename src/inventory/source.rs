//! Finds out what an `-i` argument is, and hands it to the reader for its format.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::build::Builder;
use super::variable_folder::{FOLDER_DEPTH_LIMIT, sorted_entries, too_deep};
use super::{Inventory, Result, UNGROUPED, document, ini};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::{Origin, SourceFile};
use crate::base::value::{Map, Value};
use crate::input::text;
use crate::input::yaml::{self, Loader};
use crate::map;

const SKIPPED_NAMES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];

/// Returns the folder that may hold the source's `group_vars` and `host_vars`.
pub fn read(inventory: &mut Inventory, source: &str, loader: &Loader) -> Result<Option<PathBuf>> {
    let path = text::expand_home(source);
    if !path.exists() && source.contains(',') {
        return read_list(inventory, source).map(|()| None);
    }
    if let Ok(false) = path.try_exists() {
        let hint = match source.contains('/') {
            true => "check the path; `distgl init` writes a new inventory".to_owned(),
            false => format!("`distgl init` writes one; for a single host, pass `-i {source},`"),
        };
        return Err(Diagnostic::new(format!("the inventory `{source}` does not exist")).hint(hint));
    }
    read_path(inventory, &path, loader, 0)?;
    Ok(if path.is_dir() { Some(path) } else { path.parent().map(Path::to_owned) })
}

fn read_list(inventory: &mut Inventory, list: &str) -> Result<()> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut builder = Builder::new(inventory, source_variables(Path::new(list), &here));
    let origin = Origin::new(&SourceFile::new("-i", list), 1, 1);
    for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        builder.add_hosts(
            &Value::from(entry).with_origin(origin.clone()),
            UNGROUPED,
            Map::default(),
        )?;
    }
    Ok(())
}

fn read_path(inventory: &mut Inventory, path: &Path, loader: &Loader, depth: usize) -> Result<()> {
    if path.is_dir() {
        if depth > FOLDER_DEPTH_LIMIT {
            return Err(too_deep(path));
        }
        for (name, entry) in sorted_entries(path)? {
            let rules = &inventory.rules;
            if !SKIPPED_NAMES.contains(&&*name)
                && !rules.skipped_endings.iter().any(|ending| name.ends_with(ending))
                && !rules.skipped_patterns.iter().any(|it| it.is_match(&name).unwrap_or(false))
            {
                read_path(inventory, &entry, loader, depth + 1)?;
            }
        }
        return Ok(());
    }
    let absolute = text::absolute(path);
    let variables = source_variables(&absolute, absolute.parent().unwrap_or(&absolute));
    let mut builder = Builder::new(inventory, variables);
    if is_script(path) {
        return document::read_script(&mut builder, |arguments| run_script(path, arguments));
    }
    if path.extension().is_some_and(|extension| extension == "toml") {
        let message = format!("{}: TOML inventories are not supported", path.display());
        return Err(Diagnostic::new(message).hint("use INI or YAML"));
    }
    let file = loader.source(path)?;
    match looks_like_yaml(&file.text) {
        true => document::read_file(&mut builder, &yaml::parse(&file)?),
        false => ini::read(&mut builder, &file),
    }
}

fn source_variables(file: &Path, folder: &Path) -> Map {
    map! {
        "inventory_file" => &*file.to_string_lossy(),
        "inventory_dir" => &*folder.to_string_lossy(),
    }
}

/// Judges by the first line and not by the file's name, as Ansible reads INI under any name.
fn looks_like_yaml(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !ini::is_blank_or_comment(line));
    let word = first.and_then(|line| line.split_whitespace().next()).unwrap_or_default();
    let is_key = word.ends_with(':') && !word.ends_with("::");
    is_key || word.starts_with(['{', '%']) || ["---", "-"].contains(&word)
}

/// The execute bit alone does not tell: every file has it on a Windows drive.
fn is_script(path: &Path) -> bool {
    let mut start = [0; 4];
    text::is_executable(path)
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && matches!(&start, [b'#', b'!', ..] | b"\x7fELF" | [0xcf, 0xfa, 0xed, 0xfe])
}

fn run_script(path: &Path, arguments: &[&str]) -> Result<Value> {
    let label = PathBuf::from(format!("{} {}", path.display(), arguments.join(" ")));
    let failed = |cause: &dyn std::fmt::Display| {
        Diagnostic::new(format!("the inventory script `{}` failed: {cause}", label.display()))
    };
    let mut child = Command::new(Path::new(".").join(path))
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| failed(&error))?;
    let mut output = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout
            .take(text::SIZE_LIMIT as u64 + 1)
            .read_to_end(&mut output)
            .map_err(|e| failed(&e))?;
    }
    if output.len() > text::SIZE_LIMIT {
        // It may have ended already; decoding reports the size either way.
        let _ = child.kill();
    }
    let status = child.wait().map_err(|error| failed(&error))?;
    let output = text::decode(&label, output)?;
    if !status.success() {
        return Err(failed(&status));
    }
    yaml::parse(&SourceFile::new(&label, output))
}
