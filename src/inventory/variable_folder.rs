//! The `group_vars` and `host_vars` beside an inventory or a playbook.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Result, address};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Map;
use crate::input::text;
use crate::input::yaml::Loader;

/// Ends a loop of links.
pub const FOLDER_DEPTH_LIMIT: usize = 16;

/// For each name, the first of these that exists is read.
const ENDINGS: [&str; 4] = ["", ".yml", ".yaml", ".json"];

pub struct VariableFolder {
    pub path: PathBuf,
    pub groups: Files,
    pub hosts: Files,
}

/// By group or host. A file that cannot be read matters only once its group or host exists.
#[derive(Default)]
pub struct Files(HashMap<String, Entry>);

struct Entry {
    path: PathBuf,
    layers: Result<Vec<Arc<Map>>>,
    hidden: Option<PathBuf>,
}

impl VariableFolder {
    pub fn read(path: &Path, loader: &Loader) -> Result<Self> {
        Ok(Self {
            path: text::absolute(path),
            groups: Files::read(&path.join("group_vars"), loader)?,
            hosts: Files::read(&path.join("host_vars"), loader)?,
        })
    }
}

impl Files {
    fn read(folder: &Path, loader: &Loader) -> Result<Self> {
        let mut files = Self::default();
        if !folder.is_dir() {
            if folder.exists() {
                Diagnostic::new(format!("{} is skipped: it must be a folder", folder.display()))
                    .warn();
            }
            return Ok(files);
        }
        let entries = sorted_entries(folder)?;
        let ending_of = |name: &str| ENDINGS.into_iter().rfind(|ending| name.ends_with(ending));
        for ending in ENDINGS {
            for (name, path) in entries.iter().filter(|(name, _)| ending_of(name) == Some(ending)) {
                let known = files.0.entry(name[..name.len() - ending.len()].to_owned());
                known.and_modify(|entry| entry.hidden = Some(path.clone())).or_insert_with(|| {
                    Entry { path: path.clone(), layers: read_layers(path, loader, 0), hidden: None }
                });
            }
        }
        Ok(files)
    }

    /// Reports what is wrong with the files for `name`, now that they are needed.
    pub fn check(&self, name: &str) -> Result<()> {
        let Some(entry) = self.0.get(name) else { return Ok(()) };
        if let Some(hidden) = &entry.hidden {
            let (hidden, read) = (hidden.display(), entry.path.display());
            Diagnostic::new(format!("{hidden} is skipped, because {read} exists")).warn();
        }
        let layers = entry.layers.as_ref().map_err(Clone::clone)?;
        let mut variables = layers.iter().flat_map(|layer| layer.iter());
        variables.try_for_each(|(name, value)| address::check_variable(name, value))
    }

    pub fn layers(&self, name: &str) -> &[Arc<Map>] {
        self.0.get(name).and_then(|entry| entry.layers.as_deref().ok()).unwrap_or_default()
    }
}

fn read_layers(path: &Path, loader: &Loader, depth: usize) -> Result<Vec<Arc<Map>>> {
    if !path.is_dir() {
        return Ok(vec![Arc::new(loader.load_vars(path)?)]);
    }
    if depth > FOLDER_DEPTH_LIMIT {
        return Err(too_deep(path));
    }
    let mut layers = Vec::new();
    for (name, entry) in sorted_entries(path)? {
        let ending = name.rfind('.').map_or("", |dot| &name[dot..]);
        if ending.is_empty() || (ENDINGS.contains(&ending) && entry.is_file()) {
            layers.extend(read_layers(&entry, loader, depth + 1)?);
        }
    }
    Ok(layers)
}

/// Names and paths, without hidden files and editors' backups.
pub fn sorted_entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let listing = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries: Vec<_> = (listing.map_err(|error| text::unreadable(folder, &error))?.iter())
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
        .filter(|(name, _)| !name.starts_with('.') && !name.ends_with('~'))
        .collect();
    entries.sort();
    Ok(entries)
}

pub fn too_deep(folder: &Path) -> Diagnostic {
    let name = folder.display();
    Diagnostic::new(format!("{name} nests deeper than the limit of {FOLDER_DEPTH_LIMIT} folders"))
}
