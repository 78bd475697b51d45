//! `include_vars`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value, from_value};
use crate::engine::task::turn::Turn;
use crate::engine::{Outcome, Result};
use crate::map;
use crate::template::pattern;
use crate::vars::{self, Level};

#[derive(Default, Deserialize)]
#[serde(default)]
struct IncludeVars {
    file: Option<String>,
    dir: Option<String>,
    name: Option<String>,
    depth: usize,
    files_matching: Option<String>,
    ignore_files: Vec<String>,
    extensions: Option<Vec<String>>,
    ignore_unknown_extensions: bool,
    hash_behaviour: Option<HashBehaviour>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum HashBehaviour {
    Replace,
    Merge,
}

impl Turn {
    pub(super) fn include_vars(&self) -> Result<Outcome> {
        self.read_variables().map_err(|error| error.at(self.task.origin())).or_else(|error| {
            let values = map! { "message" => error.to_string(), "ansible_facts" => Map::default(), "ansible_included_var_files" => Vec::<Value>::new() };
            Ok(Outcome::ok(values).failing(error))
        })
    }

    fn read_variables(&self) -> Result<Outcome> {
        let request: IncludeVars = from_value(&self.arguments(&[])?, "include_vars")?;
        let files = match (&request.file, &request.dir) {
            (Some(file), None) => vec![self.templar.find("vars", file.trim())?],
            (None, Some(folder)) => request.files_in(&self.templar.find("vars", folder)?, 1)?,
            _ => return Err(Diagnostic::new("include_vars needs either `file` or `dir`")),
        };
        let merges = request.hash_behaviour == Some(HashBehaviour::Merge);
        let mut variables = Map::default();
        for file in &files {
            variables.extend(self.batch.run.site.loader.load_vars(file)?);
        }
        if let Some(name) = &request.name {
            variables = map! { name => variables };
        }
        for (name, value) in variables.iter_mut().filter(|_| merges) {
            *value =
                vars::merge(&self.templar.variable(&name.to_string())?.unwrap_or_default(), value);
        }
        let files: Value = files.iter().map(|file| file.display().to_string()).collect();
        let values = map! { "ansible_facts" => variables, "ansible_included_var_files" => files };
        Ok(Outcome { learned_at: Some(Level::IncludeVars), ..Outcome::ok(values) })
    }
}

impl IncludeVars {
    /// A folder's files in name order, then those of its subfolders.
    fn files_in(&self, folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
        let entries = std::fs::read_dir(folder)
            .map_err(|error| Diagnostic::new(format!("{}: {error}", folder.display())))?;
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort_by_key(|path| (path.is_dir(), path.clone()));
        let mut files = Vec::new();
        for path in paths {
            if !path.is_dir() {
                files.extend(self.wants(&path)?.then_some(path));
            } else if self.depth == 0 || depth < self.depth {
                files.extend(self.files_in(&path, depth + 1)?);
            }
        }
        Ok(files)
    }

    fn wants(&self, path: &Path) -> Result<bool> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let matches = |source: &str| -> Result<bool> {
            pattern::compile(source, pattern::Flags::NONE)?.is_match(&name)
        };
        let mut ignored = self
            .ignore_files
            .iter()
            .flat_map(|entry| entry.split_whitespace())
            .map(|entry| matches(&format!("{entry}$")));
        if !self.files_matching.as_deref().map_or(Ok(true), matches)?
            || ignored.try_fold(false, |any, hit| hit.map(|hit| any || hit))?
        {
            return Ok(false);
        }
        let known = self
            .extensions
            .clone()
            .unwrap_or_else(|| ["yaml", "yml", "json"].map(String::from).into());
        let ending = path.extension().unwrap_or_default().to_string_lossy();
        match known.iter().any(|known| *known == ending) {
            false if !self.ignore_unknown_extensions => Err(Diagnostic::new(format!(
                "{} does not have a valid extension: {}",
                path.display(),
                known.join(", ")
            ))),
            is_known => Ok(is_known),
        }
    }
}
