//! `--local`: each node gets its own part of the data on its own disk, and keeps it for the next run.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use indicatif::HumanBytes;

use crate::base::diagnostic::Diagnostic;
use crate::jobs::launchers::Launcher;
use crate::jobs::runs::copies::{in_home, part_store};
use crate::jobs::spec::JobSpec;
use crate::nodes::{Node, Result, join, on_all};
use crate::remote::files::Stat;
use crate::report;
use crate::transfer::trees::{Origin, Tree};

pub(super) struct Parts {
    /// The path of the file that lists the parts, as it was typed.
    pub index: String,
    pub text: String,
    origin: Origin,
    /// For each slot: its files, relative to the index's folder, and their tree.
    parts: Vec<(Vec<String>, Tree)>,
}

impl Parts {
    /// Looks in the pushed `folder`, in the current one, and in the first node's workspace.
    pub async fn find(
        launcher: &dyn Launcher,
        folder: &Path,
        first: &Node,
    ) -> Result<Option<Self>> {
        let Some(index) = launcher.index_of_parts() else { return Ok(None) };
        let (parent, name) = split(&index);
        let here = [folder, Path::new(".")].into_iter().find(|it| it.join(&index).is_file());
        let there = first.path(&index);
        let origin = match here.and_then(|it| it.join(parent).canonicalize().ok()) {
            Some(folder) => Origin::Controller(folder),
            None if first
                .ask(Stat { path: &there, follow: true, checksum: None })
                .await?
                .is_some() =>
            {
                Origin::Node(Box::new(first.clone()), first.path(parent))
            }
            None => {
                let problem = format!(
                    "{index} is neither in {} nor at {}:{there}",
                    folder.display(),
                    first.name()
                );
                return Err(Diagnostic::new(problem).into());
            }
        };
        let (text, mut parts) = (origin.text_of(name).await?, Vec::new());
        for mut files in launcher.files_of_parts(&text)? {
            let is_inside =
                |it: Component<'_>| matches!(it, Component::Normal(_) | Component::CurDir);
            if let Some(file) = files.iter().find(|it| !Path::new(it).components().all(is_inside)) {
                return Err(Diagnostic::new(format!(
                    "{index} names {file}, which is outside its folder"
                ))
                .hint("--local needs paths that are relative to that file")
                .into());
            }
            files.push(name.to_owned());
            let tree = Tree::of_files(&origin, &files).await?;
            parts.push((files, tree));
        }
        Ok(Some(Self { index, text, origin, parts }))
    }

    /// Those on the controller, which the frozen code leaves out.
    pub fn files_here(&self) -> HashSet<PathBuf> {
        let Origin::Controller(folder) = &self.origin else { return HashSet::new() };
        self.parts.iter().flat_map(|(files, _)| files).map(|file| folder.join(file)).collect()
    }

    pub fn digests(&self) -> Vec<String> {
        self.parts.iter().map(|(_, tree)| tree.digest.clone()).collect()
    }

    /// `nodes` are in the order of the slots, and the launcher has seen that each has a part.
    pub async fn install(
        &self,
        spec: &mut JobSpec,
        nodes: &[&Node],
        is_dry_run: bool,
    ) -> Result<()> {
        let (parent, name) = split(&self.index);
        let place = |node, tree: &Tree| in_home(node, &join(&part_store(node), &tree.digest));
        for (slot, (node, (files, tree))) in nodes.iter().zip(&self.parts).enumerate() {
            let folder = place(node, tree)?;
            spec.requirements.needs.retain_mut(|need| {
                let file =
                    files.iter().find(|it| need.node == slot && join(parent, it) == need.path);
                file.inspect(|file| need.path = join(&folder, file)).is_none() || !is_dry_run
            });
            spec.relocate(slot, &self.index, &join(&folder, name).into());
        }
        if is_dry_run {
            return Ok(());
        }
        let sent = on_all(nodes.iter().zip(&self.parts), async |(node, (_, tree))| {
            tree.store(node, &place(node, tree)?).await
        });
        let bytes = HumanBytes(sent.await?.iter().map(|it| it.bytes).sum());
        report::eprint(&format!("each node has its part of {}: sent {bytes}", self.index));
        Ok(())
    }
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
