//! `--push`: the job works in its own copy of a frozen folder. `--local`: each node gets that
//! folder, and its own part of the data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;

use super::Repeat;
use super::parts::Parts;
use super::upload::MakeFolders;
use crate::base::diagnostic::Diagnostic;
use crate::jobs::launchers::{Launcher, Placement};
use crate::jobs::runs::copies::{self, CODE, COPY};
use crate::jobs::runs::origin::Code;
use crate::jobs::spec::{JobSpec, Need, Phase, Process, Text, UserCommand};
use crate::nodes::{Node, Result, join, on_all};
use crate::report::{self, counted};
use crate::transfer::trees::Tree;
use crate::transfer::{FileSet, Project};

/// The copy appears whole or not at all. A restart, or a node that shares the folder, finds it made.
const MAKE_COPY: &str = r#"PATH=/usr/bin:/bin; new=$2.$(uname -n).$$; [ -d "$2" ] || { cp -RP "$1" "$new" && mv -T "$new" "$2"; rm -rf "$new"; [ -d "$2" ]; }"#;

#[derive(Clone, Debug)]
pub enum CodeSource {
    /// On the controller, with the files that hold secrets.
    Folder(PathBuf, FileSet),
    /// What an earlier run had.
    Earlier(Code),
}

pub(super) struct Frozen {
    tree: Tree,
    code: Code,
    parts: Option<Parts>,
    is_local: bool,
}

impl Frozen {
    /// `None` for a job that runs in the workspace itself.
    pub async fn gather(
        repeat: &Repeat,
        first: &Node,
        launcher: &dyn Launcher,
        placement: &mut Placement,
    ) -> Result<Option<Self>> {
        let &Repeat { code: Some(ref source), is_local, .. } = repeat else { return Ok(None) };
        let folder = match source {
            CodeSource::Folder(folder, _) => folder,
            CodeSource::Earlier(code) => Path::new(&code.source),
        };
        let parts = if is_local { Parts::find(launcher, folder, first).await? } else { None };
        let (tree, mut code) = match source {
            CodeSource::Folder(folder, secrets) => {
                let leave_out = parts.as_ref().map(Parts::files_here).unwrap_or_default();
                let Project { tree, commit, is_modified } =
                    Project::freeze(folder.clone(), secrets.clone(), leave_out).await?;
                let source = folder.display().to_string();
                (tree, Code { source, commit, is_modified, tree: String::new(), parts: Vec::new() })
            }
            CodeSource::Earlier(code) => {
                let place = first.path(&code.tree);
                let tree =
                    Tree::stored(first, &place).await?.filter(|it| it.digest == code.digest());
                let gone = || {
                    Diagnostic::new(format!(
                        "{}: the frozen copy {place} is gone or damaged",
                        first.name()
                    ))
                    .hint(format!("it was of {}; launch that again", code.describe()))
                };
                (tree.ok_or_else(gone)?, code.clone())
            }
        };
        code.tree = join(&copies::code_store(first), &tree.digest);
        code.parts = parts.as_ref().map(Parts::digests).unwrap_or_default();
        let frozen = Self { tree, code, parts, is_local };
        frozen.show(placement, launcher).await?;
        Ok(Some(frozen))
    }

    /// Lets the launcher see the frozen files in place of the workspace's.
    async fn show(&self, placement: &mut Placement, launcher: &dyn Launcher) -> Result<()> {
        let commands = launcher.commands();
        let scripts = Vec::from_iter(commands.iter().flat_map(UserCommand::shell_scripts));
        placement.files.retain(|path, _| path.starts_with('/') || !scripts.contains(path));
        let mut moved = BTreeMap::new();
        for path in
            launcher.files_to_read().into_iter().chain(scripts).filter(|it| self.tree.has_file(it))
        {
            placement.files.insert(path.clone(), self.tree.origin().text_of(&path).await?);
            moved.insert(path.clone(), join(&self.code.tree, &path));
        }
        if let Some(parts) = &self.parts {
            placement.files.insert(parts.index.clone(), parts.text.clone());
            moved.remove(&parts.index);
        }
        placement.frozen = Some(moved);
        Ok(())
    }

    /// Moves the launcher's processes into the copy, and sends what the nodes lack.
    pub async fn install(
        &self,
        spec: &mut JobSpec,
        launcher: &dyn Launcher,
        nodes: &[&Node],
        is_dry_run: bool,
    ) -> Result<()> {
        let scripts = launcher.commands().into_iter().filter_map(|command| command.needs(0));
        let programs = spec.processes.iter().filter_map(|process| process.argv.first()?.literal());
        let programs =
            programs.filter(|it| it.contains('/')).map(|it| Need::new(0, it, "the program"));
        let mut own = scripts.chain(programs).filter(|need| !need.path.starts_with('/'));
        if let Some(Need { what, path, .. }) = own.find(|need| !self.tree.may_have(&need.path)) {
            return Err(Diagnostic::new(format!(
                "{what} {path} is not in the frozen copy of {}",
                self.code.source
            ))
            .hint("the command runs in the folder that --push names, without what .gitignore lists")
            .into());
        }
        if let Some(parts) = &self.parts {
            parts.install(spec, nodes, is_dry_run).await?;
        }
        spec.requirements.needs.retain_mut(|need| {
            let is_frozen = self.tree.may_have(&need.path);
            if is_frozen {
                need.path = join(&self.code.tree, &need.path);
            }
            !(is_frozen && is_dry_run)
        });
        (spec.code, spec.is_local) = (Some(self.code.clone()), spec.is_local || self.is_local);
        let keepers = &nodes[..if spec.is_local { nodes.len() } else { 1 }];
        self.add_copying(spec, keepers.len());
        if is_dry_run {
            report::print(&format!(
                "freeze {}: {}",
                self.code.describe(),
                counted(self.tree.files(), "file")
            ));
        } else {
            self.send(keepers).await?;
        }
        Ok(())
    }

    fn add_copying(&self, spec: &mut JobSpec, keepers: usize) {
        let copy = Text::run_folder() + format!("/{COPY}");
        for process in &mut spec.processes {
            let node = process.node;
            process.directory = copy.clone();
            process.environment.insert("PWD".into(), copy.clone().in_workspace_of(node));
        }
        for node in 0..keepers {
            let words = ["/bin/sh", "-c", MAKE_COPY, "sh", &self.code.tree].map(Text::from);
            let argv = words.into_iter().chain([copy.clone()]).collect();
            spec.processes
                .push(Process { phase: Phase::Before, ..Process::new(node, "code", node, argv) });
        }
    }

    async fn send(&self, nodes: &[&Node]) -> Result<()> {
        let store = async |node: &&Node| {
            node.ask(MakeFolders { workspace: node.workspace(), folder: CODE }).await?;
            self.tree.store(node, &node.path(&self.code.tree)).await
        };
        // The others then find it there, if they share the first one's workspace after all.
        let first = store(&nodes[0]).await?;
        let sent = [vec![first], on_all(&nodes[1..], store).await?].concat();
        report::eprint(&format!(
            "froze {}: {}, sent {} ({})",
            self.code.describe(),
            counted(self.tree.files(), "file"),
            sent.iter().map(|it| it.files).max().unwrap_or(0),
            HumanBytes(sent.iter().map(|it| it.bytes).sum()),
        ));
        Ok(())
    }
}
