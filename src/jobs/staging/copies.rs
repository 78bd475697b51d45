//! Files that a job wants on its nodes' own disks: the steps that put them there, checked by hash.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::diagnostic::Diagnostic;
use crate::jobs::spec::{Fact, File, JobSpec, Need, Phase, Process, Ready, Text, Upload};
use crate::nodes::join;

const PROGRAM: &str = include_str!("node/distgl_copies.py");

/// In the workspace. The controller's files cross its link once, however many nodes want them.
const UPLOADS: &str = ".distgl/uploads";
/// In each node's home folder.
const COPIES: &str = ".cache/distgl";
/// Hashing comes in a late wave, because an earlier step may bring the files into the workspace.
const HASHING_WAVE: u32 = 100;

#[derive(Clone, Debug)]
pub enum Source {
    Controller(PathBuf),
    Workspace(String),
}

/// Makes `folder` hold some of the files of `source`, and no other file.
#[derive(Clone, Debug)]
pub struct LocalCopy {
    /// Such as `the program`.
    pub what: String,
    pub source: Source,
    /// Files that must exist.
    pub names: &'static [&'static str],
    /// Shell patterns for further files, which leave their subfolders behind.
    pub patterns: &'static [&'static str],
    pub nodes: Range<usize>,
    /// For `path`.
    pub folder: String,
}

impl Source {
    /// The controller's folder of this name if there is one, and else the workspace's.
    pub fn find(folder: &str) -> Result<Self, Diagnostic> {
        match Path::new(folder).canonicalize() {
            Ok(path) => Ok(Self::Controller(path)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Ok(Self::Workspace(folder.to_owned()))
            }
            Err(error) => Err(Diagnostic::new(format!("cannot read {folder}: {error}"))),
        }
    }

    pub fn name(&self) -> String {
        let path = match self {
            Self::Controller(path) => path,
            Self::Workspace(path) => Path::new(path),
        };
        path.file_name().map_or("unnamed".into(), |name| name.to_string_lossy().into_owned())
    }

    pub fn join(&self, name: &str) -> Self {
        match self {
            Self::Controller(path) => Self::Controller(path.join(name)),
            Self::Workspace(path) => Self::Workspace(join(path, name)),
        }
    }
}

/// Where a `LocalCopy::folder` is on a node.
pub fn path(node: usize, folder: &str) -> Text {
    Text::of(node, Fact::Home) + format!("/{COPIES}/{folder}")
}

/// Adds the steps to `job`: the first node hashes the originals, then each node mends its copies.
pub fn plan(job: &mut JobSpec, machines: usize, copies: &[LocalCopy]) -> Result<(), Diagnostic> {
    let mut orders = Vec::new();
    for copy in copies {
        let (source, names, patterns) = match &copy.source {
            Source::Workspace(folder) => {
                let need = |name: &&str| Need::new(0, join(folder, name), &copy.what);
                job.requirements.needs.extend(copy.names.iter().map(need));
                (folder.clone(), json!(copy.names), copy.patterns)
            }
            Source::Controller(folder) => {
                let (target, names) = (join(UPLOADS, &copy.folder), select(copy, folder)?);
                let upload =
                    |name: &String| Upload { from: folder.join(name), to: join(&target, name) };
                job.requirements.uploads.extend(names.iter().map(upload));
                (target, json!(names), &[][..])
            }
        };
        let mut folders = serde_json::Map::new();
        for node in copy.nodes.clone() {
            folders.insert(node.to_string(), json!(path(node, &copy.folder)));
        }
        orders.push(json!({"source": source, "names": names, "patterns": patterns, "to": folders}));
    }
    job.requirements.needs_home = true;
    job.requirements.uploads.sort();
    job.requirements.uploads.dedup();

    let in_run = |name: &str| Text::run_folder() + "/copies/" + name;
    let program = in_run("distgl_copies.py");
    job.files.push(File { path: program.clone(), content: PROGRAM.into() });
    let content = Text::json(orders.into(), true) + "\n";
    job.files.push(File { path: in_run("orders.json"), content });
    let step = |node: usize, role: &'static str, wave: u32| {
        let argv = vec![Text::of(node, Fact::Python), program.clone(), role.into(), node.into()];
        let process = Process::new(node, role, node, argv);
        Process { phase: Phase::Before, wave, ready: Ready::Finished, ..process }
    };
    job.processes.push(step(0, "hash", HASHING_WAVE));
    job.processes.extend((0..machines).map(|node| step(node, "copy", HASHING_WAVE + 1)));
    Ok(())
}

/// The files that `copy` takes from a folder of the controller, relative to it.
fn select(copy: &LocalCopy, folder: &Path) -> Result<Vec<String>, Diagnostic> {
    if let Some(path) = copy.names.iter().map(|name| folder.join(name)).find(|p| !p.is_file()) {
        let problem = format!("{} {} is missing on this machine", copy.what, path.display());
        return Err(Diagnostic::new(problem));
    }
    let unreadable = |error: &dyn std::fmt::Display| {
        Diagnostic::new(format!("cannot list {}: {error}", folder.display()))
    };
    let mut names: Vec<_> = copy.names.iter().map(|&name| name.to_owned()).collect();
    let root = glob::Pattern::escape(&folder.to_string_lossy());
    for pattern in copy.patterns {
        for path in glob::glob(&format!("{root}/{pattern}")).map_err(|error| unreadable(&error))? {
            let path = path.map_err(|error| unreadable(&error))?;
            if let (true, Ok(name)) = (path.is_file(), path.strip_prefix(folder)) {
                names.push(name.to_string_lossy().into_owned());
            }
        }
    }
    Ok(names)
}
