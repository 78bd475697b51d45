//! A project's folder as `launch --push` freezes it: without what git ignores, and without secrets.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use indicatif::HumanBytes;

use super::FileSet;
use super::manifest::{Entry, Kind};
use super::scan::Scan;
use super::trees::{Item, Origin, Tree};
use crate::base::diagnostic::Diagnostic;

/// Each run gets a copy, so data does not belong in it.
const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 100_000;
const NEVER_SENT: [&str; 2] = [".git", "__pycache__"];

type Result<T> = std::result::Result<T, Diagnostic>;

pub struct Project {
    pub tree: Tree,
    pub commit: Option<String>,
    /// Whether its files differ from the commit's.
    pub is_modified: bool,
}

impl Project {
    /// `root` and the files to `leave_out` are absolute, and hold no link.
    pub async fn freeze(
        root: PathBuf,
        secrets: FileSet,
        leave_out: HashSet<PathBuf>,
    ) -> Result<Self> {
        let (folder, is_in_git) =
            (root.clone(), root.ancestors().any(|it| it.join(".git").exists()));
        let (items, (commit, is_modified)) = super::off_thread(move || {
            let mut wanted = not_ignored(&folder, is_in_git)?;
            wanted.retain(|path| !leave_out.contains(&folder.join(path)));
            let Scan { entries, left_out, .. } = Scan::among(folder.clone(), wanted, secrets)
                .map_err(|error| Diagnostic::new(error.to_string()))?;
            super::push::warn_of_secrets(&left_out);
            check_size(&folder, &entries)?;
            let items =
                entries.iter().map(|entry| item_of(&folder, entry)).collect::<Result<_>>()?;
            Ok((items, if is_in_git { revision(&folder) } else { (None, false) }))
        })
        .await?;
        Ok(Self { tree: Tree::new(items, Origin::Controller(root)), commit, is_modified })
    }
}

/// Outside a repository, only the folder's own `.gitignore` files count.
fn not_ignored(root: &Path, is_in_git: bool) -> Result<HashSet<PathBuf>> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false)
        .ignore(false)
        .require_git(is_in_git)
        .parents(is_in_git)
        .git_global(is_in_git);
    walk.filter_entry(|entry| NEVER_SENT.iter().all(|name| entry.file_name() != *name));
    let refuse = |why: &dyn std::fmt::Display| {
        Diagnostic::new(format!("cannot push {}: {why}", root.display()))
    };
    let mut paths = HashSet::new();
    for entry in walk.build() {
        let entry = entry.map_err(|error| refuse(&error))?;
        if let Some(error) = entry.error() {
            Diagnostic::new(format!("a rule of .gitignore is left out: {error}")).warn();
        }
        paths.extend(entry.path().strip_prefix(root).map(Path::to_owned));
        if paths.len() > MOST_FILES {
            let problem = refuse(&format!("it has more than {MOST_FILES} files"));
            return Err(problem
                .hint("name the folder with the code, and list data and venvs in its .gitignore"));
        }
    }
    Ok(paths)
}

fn check_size(root: &Path, entries: &[Entry]) -> Result<()> {
    let mut sizes = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.kind == Kind::File) {
        *sizes.entry(entry.path.iter().next().unwrap_or_default()).or_insert(0) += entry.size;
    }
    let total: u64 = sizes.values().sum();
    let Some((name, &size)) =
        sizes.iter().max_by_key(|(_, size)| **size).filter(|_| total > MOST_BYTES)
    else {
        return Ok(());
    };
    let [total, most, size] = [total, MOST_BYTES, size].map(HumanBytes);
    Err(Diagnostic::new(format!(
        "{} has {total}, and a frozen copy may have {most}",
        root.display()
    ))
    .hint(format!(
        "{} has {size}: list data in .gitignore, and copy it with `distgl push`",
        name.display()
    )))
}

fn item_of(root: &Path, entry: &Entry) -> Result<Item> {
    let text = |name: &Path| {
        let problem =
            || format!("cannot push {}: a name is not UTF-8", root.join(&entry.path).display());
        name.to_str().map(str::to_owned).ok_or_else(|| Diagnostic::new(problem()))
    };
    if let Some(problem) = entry.listing_problem() {
        return Err(Diagnostic::new(format!("cannot push {}/{problem}", root.display())));
    }
    let path = text(&entry.path)?;
    if entry.kind == Kind::File {
        return Item::of_file(root, path);
    }
    let ups = entry.target.components().take_while(|part| *part == Component::ParentDir).count();
    if ups >= entry.path.components().count() {
        Diagnostic::new(format!(
            "the link {path} leads out of the pushed folder, so it is broken in the copy"
        ))
        .hint("let it name an absolute path on the nodes")
        .warn();
    }
    Ok(Item { path, mode: entry.mode, size: 0, content: text(&entry.target)? })
}

fn revision(root: &Path) -> (Option<String>, bool) {
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        command.arg("--no-optional-locks").args(arguments).current_dir(root).stdin(Stdio::null());
        let output = command.output().map_err(|error| format!("cannot run git: {error}"))?;
        let first_line =
            |bytes| String::from_utf8_lossy(bytes).lines().next().unwrap_or("").to_owned();
        if output.status.success() {
            Ok(first_line(&output.stdout))
        } else {
            Err(first_line(&output.stderr))
        }
    };
    let found = git(&["status", "--porcelain", "."]).map(|changes| {
        // It fails where nothing is committed yet.
        (git(&["rev-parse", "--verify", "HEAD"]).ok(), !changes.is_empty())
    });
    found.unwrap_or_else(|why: String| {
        Diagnostic::new(format!("the run's record will name no commit: {why}")).warn();
        (None, false)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn frozen(files: &[(&str, &str)]) -> Tree {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        Project::freeze(folder.path().into(), FileSet::default(), HashSet::new())
            .await
            .unwrap()
            .tree
    }

    #[tokio::test]
    async fn gitignore_is_followed_however_it_was_saved() {
        let names = [
            "t.py",
            ".env.sample",
            "keep.log",
            "a.log",
            "data/x",
            "m/own",
            "m/data",
            ".secrets.yml",
        ];
        for rules in ["data/\n*.log\n!keep.log\n", "\u{feff}data/\r\n\r\n*.log  \r\n!keep.log"] {
            let rules = [(".gitignore", rules), ("m/.gitignore", "own")];
            let tree = frozen(&[&names.map(|name| (name, ""))[..], &rules].concat()).await;
            let sent = Vec::from_iter(names.into_iter().filter(|name| tree.has_file(name)));
            assert_eq!(sent, ["t.py", ".env.sample", "keep.log", "m/data"]);
        }
    }

    #[tokio::test]
    async fn the_digest_follows_the_content_alone() {
        let (one, same, other) = ([("a", "1")], [("a", "1"), ("__pycache__/a", "")], [("a", "2")]);
        assert_eq!(frozen(&one).await.digest, frozen(&same).await.digest);
        assert_ne!(frozen(&one).await.digest, frozen(&other).await.digest);
    }
}
