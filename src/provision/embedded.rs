//! `playbooks/` and `templates/`, as they were when the binary was built.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use include_dir::{Dir, DirEntry, include_dir};
use tempfile::TempDir;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::input::yaml;

static PLAYBOOKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/playbooks");
static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

const DEFAULTS: &str = "roles/cluster/defaults/main.yml";

/// Each file, by its path in a folder that Ansible can run: `templates/` is beside the playbooks.
pub(super) fn files() -> Vec<(PathBuf, &'static [u8])> {
    fn collect(dir: &Dir<'static>, base: &Path, found: &mut Vec<(PathBuf, &'static [u8])>) {
        for entry in dir.entries() {
            match entry {
                // In a checkout, playbooks/templates is a link to the other folder.
                DirEntry::Dir(dir) if dir.path() == Path::new("templates") => {}
                DirEntry::Dir(dir) if dir.path().ends_with("__pycache__") => {}
                DirEntry::Dir(dir) => collect(dir, base, found),
                DirEntry::File(file) if file.path() == Path::new("templates") => {}
                DirEntry::File(file) => found.push((base.join(file.path()), file.contents())),
            }
        }
    }
    let mut found = Vec::new();
    collect(&PLAYBOOKS, Path::new(""), &mut found);
    collect(&TEMPLATES, Path::new("templates"), &mut found);
    found
}

/// A private copy for the engine to read, removed when the value is dropped.
pub fn unpack() -> anyhow::Result<TempDir> {
    let folder = TempDir::with_prefix("distgl-")
        .context("cannot create a temporary folder; point TMPDIR at one that is writable")?;
    eject(folder.path())?;
    Ok(folder)
}

/// Writes nothing if that would replace a file with other content, such as an edited copy.
pub fn eject(folder: &Path) -> anyhow::Result<()> {
    let files: Vec<_> = files().into_iter().map(|(path, text)| (folder.join(path), text)).collect();
    let differs = |path: &Path, text: &[u8]| fs::read(path).is_ok_and(|there| there != text);
    if let Some((path, _)) = files.iter().find(|(path, text)| differs(path, text)) {
        let message = format!("{} exists, and differs from the built-in one", path.display());
        return Err(Diagnostic::new(message).hint("eject into a new folder").into());
    }
    for (path, text) in files {
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent)
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn parse(text: &[u8]) -> Value {
    yaml::parse_data(&String::from_utf8_lossy(text)).expect("the built-in playbooks are valid YAML")
}

fn keys(value: &Value) -> impl Iterator<Item = String> {
    value.as_map().into_iter().flat_map(|map| map.keys()).map(Value::to_string)
}

/// The variables that a user may set.
pub fn setting_names() -> Vec<String> {
    let defaults = PLAYBOOKS.get_file(DEFAULTS).expect("the cluster role has defaults");
    keys(&parse(defaults.contents())).collect()
}

/// The playbooks' working variables, which `-e` would override like any other.
pub fn internal_names() -> BTreeSet<String> {
    fn collect(value: &Value, names: &mut BTreeSet<String>) {
        for step in value.as_list().unwrap_or_default() {
            let scopes = ["vars", "ansible.builtin.set_fact"].map(|key| step.get(key));
            names.extend(scopes.into_iter().flatten().flat_map(keys));
            names.extend(step.get("register").map(Value::to_string));
            step.get("block").into_iter().for_each(|block| collect(block, names));
        }
    }
    let mut names = BTreeSet::new();
    for (path, text) in files() {
        if path.iter().any(|part| part == "vars") {
            names.extend(keys(&parse(text)));
        } else if path.extension().is_some_and(|extension| extension == "yml") {
            collect(&parse(text), &mut names);
        }
    }
    names
}
